"""How close a run comes to the device's own limit, and how it starts and scales."""

import argparse
import contextlib
import json
import resource
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

from timed import ops, timed, verdicts

from kernelrig.cases.case import Case
from kernelrig.cases.folder import write_case
from kernelrig.cases.select import draw_cases
from kernelrig.cases.selection import Selection
from kernelrig.cases.suite import choose_ops, load_suite
from kernelrig.judge.skip import why_skipped
from kernelrig.link.process import Process
from kernelrig.targets.case_queue import MOST_AHEAD
from kernelrig.targets.load import load_target
from kernelrig.targets.target import Device

MIXED = (
    *("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "AVERAGE_POOL_2D", "MAX_POOL_2D", "ADD"),
    *("MUL", "SOFTMAX", "QUANTIZE", "DEQUANTIZE", "RESHAPE", "FILL", "MIRROR_PAD"),
    *("SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"),
)
# In int8, of which builtin runs nearly all: about 5,000.
MIXED_CASES = 352
REPEATS = 3
ROUNDS = 5


def median(measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(REPEATS))


def rate(folder: Path) -> None:
    suite = load_suite("smoke")
    suite = replace(
        suite.without_extras, ops=choose_ops(MIXED, suite.operators, True), cases=MIXED_CASES
    )
    target = load_target("qemu-m4")
    with contextlib.closing(target.start()) as device:
        drawn = draw_cases(suite, Selection(("int8",)))
        cases = [case for case in drawn if not why_skipped(case, device.engine, target)]
        for case in cases:
            write_case(case, folder / "vectors" / case.id)
        stream, alone = frames_of(device, cases, ahead=False)
        _, ahead = frames_of(device, cases, ahead=True)
        loops = {
            "one frame at a time": partial(waiting_loop, stream, alone),
            "sending ahead": partial(streaming_loop, stream, ahead),
        }
        sources = {
            "drawn": (*ops(*MIXED), "--dtype", "int8", "--cases", MIXED_CASES),
            "stored": ("--vectors", folder / "vectors"),
        }
        seconds, cpu = defaultdict(list), defaultdict(list)
        # In turns, since the machine's speed drifts.
        for _ in range(ROUNDS):
            for name, loop in loops.items():
                begun = time.monotonic()
                loop()
                seconds[name].append(time.monotonic() - begun)
            for name, source in sources.items():
                done = timed("run", "-t", "qemu-m4", *source, "--out", folder / "out")
                assert verdicts(folder / "out")["exact"] == len(cases)
                seconds[name].append(done.seconds)
                cpu[name].append(done.cpu_seconds)
    taken = {name: statistics.median(each) for name, each in seconds.items()}
    for name in loops:
        print(f"a bare loop, {name}: {len(cases)} cases on qemu-m4 in {taken[name]:.2f} s")
    for name, goal in ("drawn", 60), ("stored", 70):
        shares = " and ".join(f"{taken[loop] / taken[name]:.0%}" for loop in loops)
        print(f"{name}: {taken[name]:.2f} s, {shares} of those rates (goal {goal}%)", end="; ")
        print(f"{statistics.median(cpu[name]):.1f} s of processor time, QEMU's included")


def frames_of(device: Device, cases: list[Case], ahead: bool) -> tuple[Process, list[bytes]]:
    with (
        mock.patch.object(Process, "write", autospec=True, side_effect=Process.write) as write,
        mock.patch.object(device._queue, "sends_ahead", ahead),
    ):
        assert all(outcome.stop is None for outcome in device.run(cases))
    sent = b"".join(call.args[1] for call in write.call_args_list)
    frames = [b"\0%b\0" % frame for frame in sent.split(b"\0") if frame]
    assert len(frames) == len(cases)
    return write.call_args.args[0], frames


def waiting_loop(stream: Process, frames: list[bytes]) -> None:
    """A reply has a zero at either end."""
    for frame in frames:
        stream.write(frame)
        zeros = 0
        while zeros < 2:
            zeros += stream.read(10).count(0)


def streaming_loop(stream: Process, frames: list[bytes]) -> None:
    """Each of these frames gets two replies: STARTED and its result."""
    batch, zeros = MOST_AHEAD // 2, 0
    for sent in range(0, len(frames) + batch, batch):
        stream.write(b"".join(frames[sent : sent + batch]))
        while zeros < 4 * min(sent, len(frames)):
            zeros += stream.read(10).count(0)


def starts(folder: Path) -> None:
    run, cache = ("run", "--out", folder / "out"), {"KERNELRIG_CACHE": str(folder / "cache")}
    print(f"the first run, compilation included: {timed(*run, env=cache).seconds:.1f} s (goal 30)")
    print(f"a warm run: {median(lambda: timed(*run, env=cache).seconds):.2f} s (goal 3)")
    print(f"--help: {median(lambda: timed('--help').seconds):.2f} s (goal 0.3)")


def full(folder: Path) -> None:
    command = ("run", "-t", "tflm-host", "--suite", "full", "--known", "shipped")
    taken = timed(*command, "--out", folder / "out").seconds
    counts = verdicts(folder / "out")
    stale = json.loads((folder / "out" / "results.json").read_bytes())["run"]["stale"]
    print(f"full on tflm-host, {counts.total()} cases: {taken:.0f} s (goal 180); {dict(counts)}")
    print(f"known failures that are stale: {stale}")


def scale(folder: Path) -> None:
    mix = ("run", "-t", "qemu-m4", *ops("FILL", "MIRROR_PAD", "RESHAPE", "BATCH_TO_SPACE_ND"))
    timed(*mix, "--out", folder / "out")  # This compiles the runner.
    small, large = (timed(*mix, "--cases", n, "--out", folder / "out") for n in (5_000, 50_000))
    own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    assert small.megabytes > own, "a child's peak starts at its parent's, so measure this first"
    print(f"20,000 cases: {small.seconds:.1f} s, {small.megabytes:.0f} MB in the largest process")
    print(
        f"200,000 cases: {large.seconds / small.seconds:.1f}x the time (goal 11), "
        f"{large.megabytes / small.megabytes:.2f}x the memory (goal 1.2)"
    )


def main() -> None:
    parts = {part.__name__: part for part in (scale, starts, rate, full)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    for name in parser.parse_args().only or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
