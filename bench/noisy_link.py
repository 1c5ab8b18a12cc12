"""Cases over a cable that flips, drops or doubles one byte in 5,000, against a clean one."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from cable import Cable, Noise, board_image
from devices import run_one
from wired import attach, essence, passes, runnable


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=10_000)
    count = parser.parse_args().cases
    with tempfile.TemporaryDirectory() as folder, Cable(board_image(), Path(folder)) as cable:
        with attach(cable) as device:
            cases = list(runnable(device.engine, count))
            clean = [essence(run_one(device, case)) for case in cases]
        invokes = cable.invokes
        down, up = cable.to_board.filter, cable.from_board.filter = Noise(1), Noise(2)
        begun = time.monotonic()
        with attach(cable) as device:
            noisy = [run_one(device, case) for case in cases]
        extra = cable.invokes - 2 * invokes
    changed = sum(essence(a) != b for a, b in zip(noisy, clean, strict=True))
    wrong = len(cases) - sum(map(passes, noisy, cases))
    print(f"cases: {len(cases)} in {time.monotonic() - begun:.0f} s")
    print(f"of several steps: {sum(len(case.draft.inputs) > 1 for case in cases)}")
    print(f"bytes spoilt: {down.faults} to the board, {up.faults} from it")
    print(f"retries recorded: {sum(outcome.retries for outcome in noisy)}")
    print(f"outcomes changed: {changed}; cases failed: {wrong}")
    print(f"invokes beyond the clean link's {invokes}: {extra}")
    return int(bool(changed or wrong or extra))


if __name__ == "__main__":
    sys.exit(main())
