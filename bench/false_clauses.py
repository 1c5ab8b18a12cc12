"""A fault that needs luck should be one finding, with no clause that says where luck is likely.

It takes the names of the parts of tests/misleading-faults.yaml to run, or else runs both.
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from misleading_faults import PARTS


def main() -> None:
    for part in sys.argv[1:] or PARTS:
        right = 0
        for fault in PARTS[part]:
            with tempfile.TemporaryDirectory() as folder:
                findings = fault.findings(Path(folder))
                complaints = [*fault.complaints(findings, Path(folder))]
            right += not complaints
            print(f"{fault.name}: {'; '.join(complaints) or 'right'}")
            print(*(f"    {each['summary']}" for each in findings), sep="\n", flush=True)
        print(f"{part}: {right} of {len(PARTS[part])} are right")


if __name__ == "__main__":
    main()
