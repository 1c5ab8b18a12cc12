"""What the default checks cost, against the last release, which had none of them by default.

    python bench/release.py [convolutions] [memory] [typo] [full]

`full` needs KERNELRIG_TFLM_M55: see docs/tflm.md.
"""

import contextlib
import io
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import psutil
from timed import ops, start, timed, verdicts

RELEASE = "b092c54"
ROUNDS = 3
Versions = Mapping[str, Mapping[str, str]]
"""The environment in which each one runs."""


def medians(versions: Versions, *command: object, expect: int = 0) -> dict[str, float]:
    """In turns, since the machine's speed drifts. The first round compiles the firmware."""
    rounds = [
        [timed(*command, env=env, expect=expect).seconds for env in versions.values()]
        for _ in range(1 + ROUNDS)
    ]
    return dict(zip(versions, map(statistics.median, zip(*rounds[1:], strict=True)), strict=True))


def in_words(seconds: Mapping[str, float]) -> str:
    each = ", ".join(f"{name} {taken:.2f} s" for name, taken in seconds.items())
    return f"{each}: {seconds['today'] / seconds['release']:.2f}x"


def convolutions(versions: Versions) -> None:
    for target in "sim-m4", "qemu-m4":
        run = "run", "-t", target, "--op", "CONV_2D", "--dtype", "int8", "--cases", 1500, "-j", 1
        print(f"1,500 convolutions on {target}: {in_words(medians(versions, *run))} (goal 1)")


def memory(versions: Versions) -> None:
    run = "run", "-t", "qemu-m4", *ops("FILL", "MIRROR_PAD", "RESHAPE", "BATCH_TO_SPACE_ND")
    for name, env in versions.items():
        few, many = (timed(*run, "--cases", n // 4, env=env) for n in (10_000, 120_000))
        print(f"{name}: {few.megabytes:.0f} MB for 10,000 cases, {many.megabytes:.0f} for 120,000")


def typo(versions: Versions) -> None:
    for chosen in ops("CONV_2D"), ():
        seconds = medians(versions, "run", *chosen, "--where", "padding == 'smae'", expect=2)
        print(f"a mistyped value, {'with' if chosen else 'without'} --op: {in_words(seconds)}")


def full(versions: Versions) -> None:
    run = "run", "-t", os.environ["KERNELRIG_TFLM_M55"], "--known", "shipped", "--known", "cmsis-nn"
    for name, env in versions.items():
        timed(*run, "--op", "RESHAPE", env=env)
        begun, out = time.monotonic(), Path(name)
        process = start(*run, "--suite", "full", "--out", out, env=env)
        # By process, whether it is QEMU and the processor time that it was last seen to have taken.
        seen: dict[int, tuple[bool, float]] = {}
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                front = psutil.Process(process.pid)
                for each in front, *front.children(recursive=True):
                    seen[each.pid] = "qemu" in each.name(), sum(each.cpu_times()[:2])
            time.sleep(0.5)
        seconds = time.monotonic() - begun
        host, qemu = (sum(cpu for kind, cpu in seen.values() if kind == k) for k in (False, True))
        written, folders = (
            sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6
            for folder in (out, out / "failures")
        )
        print(
            f"{name}: {verdicts(out).total()} cases in {seconds:.0f} s, with exit status "
            f"{process.returncode}. QEMU took {qemu:.0f} s of processor time, and the host "
            f"{host:.0f} s or {host / (host + qemu):.0%} (goal 25%). It wrote {written:.0f} MB "
            f"(goal 60), of which {folders:.0f} are folders of failures",
            flush=True,
        )


def main() -> None:
    parts = {part.__name__: part for part in (memory, convolutions, typo, full)}
    root = Path(__file__).parents[1]
    archive = subprocess.run(["git", "archive", RELEASE], cwd=root, check=True, capture_output=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall("released", filter="data")
        versions = {"release": {"PYTHONPATH": f"{folder}/released/harness"}, "today": {}}
        for name in sys.argv[1:] or parts:
            parts[name](versions)
            sys.stdout.flush()


if __name__ == "__main__":
    main()
