"""Which faults of tests/optimiser-faults.yaml the default run finds on `qemu-m4`, and how soon.

With the argument `aside`, it plants only the third that is held aside.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from timed import start

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from optimiser_faults import FAULTS, HELD_ASIDE, Fault
from rig import write_yaml


def run(fault: Fault) -> tuple[bool, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sources = sorted(each.name for each in fault.target(folder).parent.glob("*.c"))
        target = write_yaml(folder / "t.yaml", extends="qemu-m4", sources=sources)
        begun = time.monotonic()
        arguments = "-t", target, "--op", fault.op, "--shrink", 0, "--out", folder / "o"
        status = start("run", *arguments).wait()
    seconds = time.monotonic() - begun
    assert status in (0, 1), fault
    print(f"{'found ' if status else 'missed'} {seconds:5.1f} s  {fault}", flush=True)
    return bool(status), seconds


def main() -> None:
    results = [(fault, run(fault)) for fault in (HELD_ASIDE if "aside" in sys.argv else FAULTS)]
    for name, is_aside in ("worked with", False), ("held aside", True):
        if part := [each for fault, each in results if (fault in HELD_ASIDE) == is_aside]:
            found, seconds = zip(*part, strict=True)
            print(
                f"{name}: {sum(found)} of {len(part)} found, in a median of "
                f"{statistics.median(seconds):.1f} s (goal 10) and at most {max(seconds):.1f} s"
            )


if __name__ == "__main__":
    main()
