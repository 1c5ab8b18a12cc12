"""Blocks of code that the runner executes for a large case, against those of the engine."""

import os
import shlex
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from timed import start

from kernelrig.binary.sites import site_and_caller
from kernelrig.shipped import FIRMWARE
from kernelrig.targets.load import load_target

CASES = {
    "CONV_2D": "height=64 width=64 in_channels=8 out_channels=4 kernel_h=3 kernel_w=3 groups=1",
    "FULLY_CONNECTED": "in_channels=1024 out_channels=64",
    "MAX_POOL_2D": "height=64 width=64 in_channels=16",
    "ADD": "rank=1 depth=65537",
    "RESHAPE": "rank=1 dim_0=65537",
}


def main(folder: Path) -> None:
    """QEMU logs each block as `Trace 0: host [flags/pc/...] symbol`."""
    os.mkfifo(log := folder / "log")
    qemu, logging = shutil.which("qemu-system-arm"), f"-d exec,nochain -D {shlex.quote(str(log))}"
    # kernelrig also starts QEMU to try it out, and nobody reads the log then.
    script = f'#!/bin/sh\n[ "$3" = -kernel ] && exec {qemu} {logging} "$@"\nexec {qemu} "$@"\n'
    (folder / "qemu").write_text(script)
    (folder / "qemu").chmod(0o755)
    (target := folder / "t.yaml").write_text("extends: qemu-m4\nemulator: ./qemu\ntimeout: 600\n")
    elf = load_target(str(target)).build()
    runners = {path.name for path in (FIRMWARE / "runner").iterdir()} | {"start.c"}
    for op, settings in CASES.items():
        fixed = [word for each in settings.split() for word in ("--set", each)]
        run = start(
            "run",
            "-t",
            target,
            "--op",
            op,
            "--dtype",
            "int8",
            *fixed,
            "--no-sanitize",
            "--cases",
            1,
            "--out",
            folder / "o",
        )
        with log.open("rb") as lines:
            by_address = Counter(line.split(b"/", 2)[1] for line in lines if line[:5] == b"Trace")
        assert run.wait() == 0
        counts: Counter[bool] = Counter()
        for address, count in by_address.items():
            site, caller = site_and_caller(elf, int(address, 16), None)
            counts[(caller or site).file in runners] += count
        print(f"{op}: the runner {counts[True]:,}, the engine {counts[False]:,}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
