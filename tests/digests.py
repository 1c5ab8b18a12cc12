"""Prints the digest of each smoke case: `python tests/digests.py > vectors/smoke.lock`.

With `--goldens`, each line also has a digest of the case's goldens.
"""

import hashlib
import sys

import numpy as np

from kernelrig.cases.select import draw_cases
from kernelrig.cases.suite import load_suite


def golden_digest(case):
    arrays = [array for step in case.outputs for array in step]
    # Any computed NaN equals any other.
    plain = [
        np.where(np.isnan(a), a.dtype.type(0), a) if a.dtype.kind == "f" else a for a in arrays
    ]
    return hashlib.sha256(b"".join(array.tobytes() for array in plain)).hexdigest()


if __name__ == "__main__":
    print("# format 1")
    print(f"NumPy {np.__version__}", file=sys.stderr)
    for case in draw_cases(load_suite("smoke")):
        print(case.digest, case.id, *([golden_digest(case)] if "--goldens" in sys.argv else []))
