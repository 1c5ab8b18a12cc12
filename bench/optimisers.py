"""How many cases of `full` fail for each fault of tests/optimiser-faults.yaml.

Each is planted in a kernel of `builtin`, on the target `native`. The second count is of the cases
that a suite with only `cases: 32` and `pairs` has too. It exits with 1 if a fault fails too few.
"""

import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from optimiser_faults import FAULTS, HELD_ASIDE, Fault
from rig import kernelrig

GOAL = 5
_SMALL_CASE = re.compile(r".*-s0-p?\d+(-on-spec)?")


def failing(fault: Fault) -> tuple[int, int]:
    with tempfile.TemporaryDirectory() as folder:
        selection = "--suite", "full", "--op", fault.op
        done = kernelrig("run", "-t", fault.target(Path(folder)), *selection, out=Path(folder, "o"))
        assert done.status in (0, 1), done.output
        ids = [c["id"] for c in done.cases if c["verdict"] not in ("exact", "close", "skipped")]
    counts = len(ids), sum(bool(_SMALL_CASE.fullmatch(each)) for each in ids)
    print(
        f"{counts[0]:4} {counts[1]:4}  {fault}{' (held aside)' * (fault in HELD_ASIDE)}", flush=True
    )
    return counts


def main() -> None:
    chosen = [fault for fault in FAULTS if re.search("".join(sys.argv[1:]), str(fault))]
    counts = [(fault in HELD_ASIDE, *failing(fault)) for fault in chosen]
    for name, is_aside in ("worked with", False), ("held aside", True):
        part = [each[1:] for each in counts if each[0] == is_aside]
        print(
            f"{name}: {sum(n >= GOAL for n, _ in part)} of {len(part)} fail {GOAL} cases or more, "
            f"and {sum(n > 0 for n, _ in part)} fail any; of the small cases alone, "
            f"{sum(n >= GOAL for _, n in part)} and {sum(n > 0 for _, n in part)}"
        )
    sys.exit(any(n < GOAL for _, n, _ in counts))


if __name__ == "__main__":
    main()
