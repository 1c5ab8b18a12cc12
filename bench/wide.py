"""Times every command, the API and pytest, on inputs of the usual size and of ten times that.

    python bench/wide.py [KIND...]

Each figure is one run, with the firmware in the cache. `library` takes real TFLM from
KERNELRIG_TFLM_M4_OS, built with -g1, and from KERNELRIG_TFLM_M4, built with -g.
"""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from timed import Timed, timed

SUITE = "-t qemu-m4 --suite suite.yaml"
PYTEST = "pytest -q -p no:cacheprovider"
ON_A_MODEL = (
    "kernelrig model model.tflite",
    "by_api",
    f"{PYTEST} --kernelrig-target tflm-host",
    "kernelrig model model.tflite -t qemu-m4",
    "kernelrig profile model.tflite -t qemu-m4",
    "kernelrig run -t qemu-m4 --like model.tflite --cases 20",
    "kernelrig bench -t qemu-m4 --like model.tflite",
)
# Each is a module with its arguments, and any exit status but 0.
COMMANDS = {
    "cases": (
        f"kernelrig run {SUITE} --out drawn",
        "by_api",
        f"{PYTEST} --kernelrig-target qemu-m4 --kernelrig-suite suite.yaml",
        "kernelrig vectors vectors --suite suite.yaml",
        "kernelrig run -t qemu-m4 --vectors vectors --out stored",
        "kernelrig compare drawn stored",
        "kernelrig report drawn --out site",
        "kernelrig pairs --suite suite.yaml",
    ),
    "layers": ON_A_MODEL,
    "tensors": ON_A_MODEL,
    "history": (
        "kernelrig run -t qemu-m4 --op FILL --history history.db",
        "kernelrig report --history history.db --out site",
    ),
    "known": (f"kernelrig run {SUITE} --known known.yaml",),
    "database": (
        "kernelrig run -t build",
        "by_api",
        f"{PYTEST} test_build.py --kernelrig-target build",
    ),
    "library": (
        "kernelrig run -t LIBRARY --op ADD",
        "kernelrig run -t LIBRARY --op ADD --coverage",
        "kernelrig run -t LIBRARY --op TRANSPOSE_CONV --cases 200 --shrink 0 => 1",
        "kernelrig profile model.tflite -t LIBRARY",
        "kernelrig bench -t LIBRARY --op ADD",
    ),
    "others": (
        "kernelrig replay CONV_2D-s0-0001",
        "kernelrig build -t sim-m4",
        "kernelrig init kernel --kernel CONV_2D",
        "kernelrig doctor",
        "kernelrig doctor -t sim-m4",
        "kernelrig list ops",
        "kernelrig list ops CONV_2D",
        "kernelrig list targets",
        "kernelrig list chips",
        "kernelrig run --op CONV_2D --where padding=='smae' => 2",
        "kernelrig run --where padding=='smae' => 2",
        "kernelrig run --where pading=='same' => 2",
    ),
}
LIBRARIES = {1: "KERNELRIG_TFLM_M4_OS", 10: "KERNELRIG_TFLM_M4"}


def measured(kind: str, scale: int) -> Iterator[Timed]:
    bench = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        library = os.environ[LIBRARIES[scale]] if kind == "library" else "qemu-m4"
        timed("build", "-t", library)
        if kind != "others":
            timed(kind, scale, env=bench, module="wide_inputs")
        if kind == "database":
            timed("build", "-t", "build")
        for command in COMMANDS[kind]:
            words, _, status = command.partition(" => ")
            module, *arguments = (library if each == "LIBRARY" else each for each in words.split())
            yield timed(*arguments, expect=int(status or 0), module=module)


def main() -> None:
    for kind in sys.argv[1:] or COMMANDS:
        columns = [[*measured(kind, scale)] for scale in ((1,) if kind == "others" else (1, 10))]
        for command, *row in zip(COMMANDS[kind], *columns, strict=True):
            figures = "; ".join(f"{each.seconds:.1f} s, {each.megabytes:.0f} MB" for each in row)
            print(f"{kind}: {command}: {figures}", flush=True)


if __name__ == "__main__":
    main()
