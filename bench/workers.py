"""What more workers gain, what crashes cost, and what the loss of a board does."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from timed import timed, verdicts

from kernelrig.tflite import Graph, Node, Quantisation, Tensor
from kernelrig.tflite.write import write_model
from processes import until
from rig import planted
from simulated_boards import boards, run_on
from wired import small_board

ROUNDS = 3


def in_turns(*commands: tuple[tuple[object, ...], int]) -> list[float]:
    """The median seconds of each command, which is given with its exit status."""
    rounds = [[timed(*each, expect=s).seconds for each, s in commands] for _ in range(ROUNDS)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def heavy_model(folder: Path) -> Path:
    """One 3x3 convolution of 32x32x32 to 32 channels: 9 million multiplications."""
    x, y = (Tensor("int8", (1, 32, 32, 32), Quantisation((s,), (0,))) for s in (0.05, 0.5))
    values = (np.arange(32 * 9 * 32) % 251 - 125).astype(np.int8).reshape(32, 3, 3, 32)
    weights = Tensor("int8", values.shape, Quantisation((0.01,), (0,)), values)
    node = Node("CONV_2D", (x, weights), (y,), {"stride_h": 1, "stride_w": 1})
    path = folder / "heavy.tflite"
    path.write_bytes(write_model(Graph((node,), (x,), (y,))))
    return path


def two_emulators(folder: Path) -> None:
    run = (
        "run",
        "-t",
        "qemu-m4",
        "--like",
        heavy_model(folder),
        "--cases",
        200,
        "--out",
        folder / "o",
    )
    one, two = in_turns(((*run, "-j", 1), 0), ((*run, "-j", 2), 0))
    print(f"heavy convolutions: -j 1 {one:.1f} s, -j 2 {two:.1f} s: {one / two:.2f}x (goal 1.7)")


def crashes(folder: Path) -> None:
    """The kernel traps on outputs whose number of elements is a multiple of 5."""
    lead = "static bool eval(kr_node *node) {\n"
    trap = {lead: f"{lead}if (node->outputs[0]->count % 5 == 0) __builtin_trap();"}
    selection = "--op", "FULLY_CONNECTED", "--cases", 2000, "--shrink", 0
    selection += "--dtype", "int8", "--where", "weights_type == 'int8'"
    for extends in "qemu-m4", "sim-m4":
        runs = []
        for name, edits in ("clean", {}), ("crashing", trap):
            target = planted(folder / name, "fully_connected.c", edits, extends=extends)
            runs.append(
                (("run", "-t", target, *selection, "--out", folder / name / "o"), bool(edits))
            )
        clean, crashing = in_turns(*runs)
        counts = verdicts(folder / "crashing" / "o")
        print(
            f"{extends}, {counts['crash']} of {counts.total()} cases crash: {crashing:.1f} s "
            f"against {clean:.1f} s: {crashing / clean:.2f}x (goal 1.3)"
        )


def three_boards(folder: Path) -> None:
    selection = "--op", "FILL", "--op", "MIRROR_PAD", "--cases", 300
    with boards(folder, [small_board()] * 3, baud=115_200) as (target, cables):

        def pull_midway() -> None:
            until(lambda: cables[1].invokes > 200)
            cables[1].pull()

        begun = time.monotonic()
        one = run_on(target, *selection, "-j", 1, out=folder / "one")
        between = time.monotonic()
        three = run_on(target, *selection, out=folder / "three", meanwhile=pull_midway)
        seconds = between - begun, time.monotonic() - between
    assert "was lost" in three.output
    # Each board's first case has that board's boot message as its log.
    pairs = zip(one.cases, three.cases, strict=True)
    changed = sum(a | {"log": ""} != b | {"log": ""} for a, b in pairs)
    print(
        f"{len(one.cases)} cases on one board: {seconds[0]:.1f} s; on three, one unplugged midway: "
        f"{seconds[1]:.1f} s, exit status {three.status}; {changed} results differ (goal 0)"
    )


if __name__ == "__main__":
    for part in two_emulators, crashes, three_boards:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with tempfile.TemporaryDirectory() as temporary:
                part(Path(temporary))
            sys.stdout.flush()
