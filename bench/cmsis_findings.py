"""The findings of `full` on stock TFLM with CMSIS-NN, against the entries of `--known cmsis-nn`.

KERNELRIG_TFLM_M55 names the target file: see docs/tflm.md.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from timed import timed

from kernelrig import shipped
from kernelrig.history.members import concerns, finding_of
from kernelrig.judge.known import read_known
from kernelrig.results.record import StoredRun
from kernelrig.results.stored import read_run

ENTRIES = [
    entry for entry in read_known(shipped.KNOWN_FAILURES["cmsis-nn"]) if not entry.reads_past
]


def shared_cases(run: StoredRun) -> dict[str, Counter[str]]:
    """For each entry, by its label, how many of its failing cases each finding has."""
    shared, seen = defaultdict(Counter), set()
    for case in (each for each in run.cases if each.failed):
        labels = [
            entry.label
            for entry in ENTRIES
            if entry.op == case.op and entry.covers(case.params) and case.verdict in entry.verdicts
        ]
        finding = finding_of(case, (f for f in run.findings if concerns(f, case.target, case.op)))
        seen.update(labels)
        # A case under two entries does not say which of them its finding stands for.
        if len(labels) == 1 and finding:
            shared[labels[0]][finding.summary] += 1
    return {label: shared[label] for label in sorted(seen)}


def report(run: StoredRun, is_verbose: bool) -> None:
    shared, by_finding = shared_cases(run), defaultdict(Counter)
    for label, counts in shared.items():
        for summary, count in counts.items():
            by_finding[summary][label] = count

    def holder(counts: Counter[str]) -> str | None:
        return next((name for name, count in counts.items() if 2 * count > counts.total()), None)

    matched = {p for p, counts in shared.items() if holder(by_finding[holder(counts)]) == p}
    for finding in run.findings if is_verbose else ():
        counts = by_finding[finding.summary]
        labels = (f"{label.split()[1]}: {count}" for label, count in counts.items())
        print(f"  {finding.summary}\n    {finding.failed} cases; by entry, {', '.join(labels)}")
    confirmed = sum(finding.is_confirmed for finding in run.findings)
    print(
        f"{len(run.findings)} findings, {confirmed} of them confirmed, for {len(shared)} entries "
        f"with failing cases. {len(matched)} findings match one entry each."
    )
    print(*(note for target in run.targets for note in target.notes), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", default="0")
    parser.add_argument("--shrink", default="2m", help="the time for experiments")
    parser.add_argument("--out", type=Path, help="keep the run here, and go on with it next time")
    parser.add_argument("--verbose", action="store_true", help="list each finding's entries")
    options = parser.parse_args()
    target = os.environ.get("KERNELRIG_TFLM_M55") or sys.exit("set KERNELRIG_TFLM_M55")
    with tempfile.TemporaryDirectory() as scratch:
        out = options.out or Path(scratch)
        run = "run", "-t", target, "--suite", "full", "--seed", options.seed, "--known", "shipped"
        # Nearly every Helium kernel reads past its buffers, which would hide the other causes.
        run += ("--no-sanitize",)
        took = timed(*run, "--out", out, "--resume", "--shrink", options.shrink, expect=1)
        print(f"The run, with {options.shrink} for experiments, took {took.seconds:.0f} s.")
        report(read_run(out), options.verbose)


if __name__ == "__main__":
    main()
