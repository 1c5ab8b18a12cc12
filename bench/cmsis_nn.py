"""`full` on TFLM with CMSIS-NN must pass under the shipped known failures, and each must be tight.

KERNELRIG_TFLM_M4 and KERNELRIG_TFLM_M55 name the target files: see docs/tflm.md. Two arguments
give other seeds for those two cores.
"""

import json
import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from timed import start, verdicts

from kernelrig import shipped
from kernelrig.judge.known import read_known

CORES = {"cortex-m4": "KERNELRIG_TFLM_M4", "cortex-m55": "KERNELRIG_TFLM_M55"}
SEEDS = [int(seed) for seed in sys.argv[1:]] or [2, 3]
KNOWN = "--known", "shipped", "--known", "cmsis-nn"
ENTRIES = [entry for path in shipped.KNOWN_FAILURES.values() for entry in read_known(path)]


def main() -> None:
    covered, failed, statuses = Counter(), Counter(), []
    for (cpu, variable), seed in zip(CORES.items(), SEEDS, strict=True):
        target = os.environ.get(variable) or sys.exit(f"{variable} names no target file")
        with tempfile.TemporaryDirectory() as folder:
            run = "run", "-t", target, "--suite", "full", "--seed", seed, *KNOWN
            begun = time.monotonic()
            status = start(*run, "--shrink", 0, "--out", folder).wait()
            seconds = time.monotonic() - begun
            counts = dict(verdicts(Path(folder)))
            cases = json.loads(Path(folder, "results.json").read_bytes())["cases"]
        print(f"{cpu}, seed {seed}: exit status {status} in {seconds:.0f} s: {counts}")
        for case in (case for case in cases if case["failed"]):
            print(f"  {case['id']}: {case['explanation']}; {case['params']}")
        statuses.append(status)
        sys.stdout.flush()
        # An entry whose witness passes on this core excuses nothing there.
        reasons = {case.get("known") for case in cases}
        for entry in (each for each in ENTRIES if each.reason in reasons):
            for case in (c for c in cases if c["op"] == entry.op and c["verdict"] != "skipped"):
                if entry.covers(case["params"]):
                    covered[entry.label] += 1
                    failed[entry.label] += case["verdict"] not in ("exact", "close")
    loose = [label for label, count in covered.items() if failed[label] < 0.9 * count]
    print(f"{failed.total()} of {covered.total()} cases under {len(covered)} entries fail")
    print(f"entries of which under 90% fail: {len(loose)} (goal 0)")
    for label in loose:
        print(f"  {label}: {failed[label]} of {covered[label]}")
    sys.exit(max(statuses))


if __name__ == "__main__":
    main()
