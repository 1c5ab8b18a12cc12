"""How long `kernelrig model` takes on a float LSTM of 15 kB."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from rig import start_kernelrig
from small_models import float_lstm, save

_FRAMES = 128


def _cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def timed(scratch: Path) -> Iterator[str]:
    """`--observed` is given a wrong output, so that it tries every mistake."""
    path = save(scratch / "lstm.tflite", float_lstm(_FRAMES))
    np.save(scratch / "x.npy", np.zeros((1, _FRAMES, 3), np.float32) + 0.5)
    np.save(scratch / "y.npy", np.ones((_FRAMES, 4), np.float32))
    commands = {
        "-t tflm-host": (0, "-t", "tflm-host", "--out", scratch / "out"),
        "--observed": (1, "--input", scratch / "x.npy", "--observed", scratch / "y.npy"),
    }
    for name, (status, *options) in commands.items():
        begun, used = time.monotonic(), _cpu_seconds()
        process = start_kernelrig("model", path, *options)
        output, seconds = process.communicate()[0], time.monotonic() - begun
        used, size = _cpu_seconds() - used, path.stat().st_size
        print(f"a float LSTM of {size} bytes, {name}: {seconds:.1f} s ({used:.1f} s of CPU)")
        if process.returncode != status:
            yield output


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        wrong = list(timed(Path(folder)))
    for problem in wrong:
        print(f"wrong: {problem}")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
