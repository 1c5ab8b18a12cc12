"""Runs the command line as a user does, and measures it."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Timed:
    seconds: float
    cpu_seconds: float
    """Of all its processes."""
    megabytes: float
    """The peak resident memory of the largest process."""


def start(
    *arguments: object, env: Mapping[str, str] | None = None, module: str = "kernelrig"
) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-m", module, *map(str, arguments)]
    quiet = subprocess.DEVNULL
    return subprocess.Popen(command, stdout=quiet, stderr=quiet, env=os.environ | dict(env or {}))


def timed(
    *arguments: object,
    env: Mapping[str, str] | None = None,
    expect: int = 0,
    module: str = "kernelrig",
) -> Timed:
    begun = time.monotonic()
    process = start(*arguments, env=env, module=module)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != expect:
        sys.exit(f"{module} {' '.join(map(str, arguments))} exited with {process.returncode}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Timed(time.monotonic() - begun, cpu_seconds, usage.ru_maxrss / 1024)


def verdicts(out: Path) -> Counter[str]:
    cases = json.loads((out / "results.json").read_bytes())["cases"]
    return Counter("known" if "known" in case else case["verdict"] for case in cases)


def ops(*names: str) -> list[str]:
    return [word for name in names for word in ("--op", name)]
