"""Public models layer by layer, and planted faults stated and shrunk."""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from rig import SHARED_MODELS, kernelrig, planted
from shape_faults import FAULTS, problems, spoil_conv

TIMED = (
    "kws_ref_model",
    "pretrainedResnet_quant",
    "ad01_int8",
    "person_detect",
    "micro_speech_quantized",
)
TARGETS = ("sim-m4", "qemu-m4", "tflm-host")


def exact(path: Path, target: str, scratch: Path) -> Iterator[str]:
    start = time.monotonic()
    done = kernelrig("model", path, "-t", target, out=scratch / "out")
    seconds = time.monotonic() - start
    print(f"{path.stem:26} {target:10} {len(done.cases) - 1:3} layers {seconds:6.1f} s", flush=True)
    if done.status or set(done.verdicts) != {"exact"}:
        yield f"{path.name} on {target}: {dict(done.verdicts)}"


def models(scratch: Path) -> Iterator[str]:
    """The firmware is built before the clock starts."""
    for target in TARGETS:
        kernelrig("run", "-t", target, "--op", "FILL", "--cases", 1, out=scratch / "out")
        for name in TIMED:
            yield from exact(SHARED_MODELS / f"{name}.tflite", target, scratch)
    for path in sorted(SHARED_MODELS.rglob("*.tflite")):
        if path.stem not in TIMED:
            yield from exact(path, "tflm-host", scratch)


def wrong_layer(scratch: Path) -> Iterator[str]:
    """Of person_detect's 28 convolutions, only layer 12 goes from 64 channels to 128."""
    edits = spoil_conv("op->in_channels == 64 && op->out_channels == 128")
    target = planted(scratch / "layer", "conv.c", edits, extends="native")
    model = SHARED_MODELS / "person_detect.tflite"
    done = kernelrig("model", model, "-t", target, "--export", scratch, out=scratch / "out")
    wrong = [case["layer"] for case in done.cases if case["failed"] and "layer" in case]
    reproducers = len(list(scratch.glob("*-reproducer")))
    print(f"a fault in layer 12: wrong layers {wrong}, {reproducers} reproducer")
    if (wrong, reproducers) != ([12], 1):
        yield done.output


def faults(scratch: Path, cases: int) -> Iterator[str]:
    for number, fault in enumerate(FAULTS):
        target = fault.target(scratch / str(number))
        selection = "--op", fault.op, "--dtype", "int8", "--cases", cases
        done = kernelrig("run", "-t", target, *selection, "--shrink", "10m", out=scratch / "out")
        for finding in done.results["findings"]:
            print(f"{finding['summary']}; shrunk {finding['shrunk']}", flush=True)
        yield from (f"{fault.condition}: {problem}" for problem in problems(fault, done))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000, help="for each planted fault")
    cases = parser.parse_args().cases
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        wrong = [*models(scratch), *wrong_layer(scratch), *faults(scratch, cases)]
    for problem in wrong:
        print(f"wrong: {problem}")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
