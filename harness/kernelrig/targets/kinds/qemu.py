"""A board in QEMU, over semihosting or the board's first UART. Tried with QEMU 7.2."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from kernelrig.documents import one_of
from kernelrig.errors import RigError
from kernelrig.link.emulator_port import EmulatorPort
from kernelrig.link.process import Process
from kernelrig.link.stream import ByteStream, LinkLostError
from kernelrig.targets.firmware_target import FirmwareTarget
from kernelrig.targets.runner_device import EMULATOR_BOOT, RunnerDevice
from kernelrig.targets.target import Device
from kernelrig.toolchain.cpus import CPUS


class _System(NamedTuple):
    program: str
    debian_package: str
    options: str


# The boards' instruction counters depend on these shifts.
_SYSTEMS = {
    "cortex-m": _System("qemu-system-arm", "qemu-system-arm", "-icount shift=7,sleep=off"),
    "riscv": _System(
        "qemu-system-riscv32", "qemu-system-misc", "-icount shift=0,sleep=off -bios none"
    ),
}
# QEMU picks a free loopback port, says which, and holds the guest until its one client is there.
_UART = "socket,id=uart,host=127.0.0.1,port=0,server=on,wait=on,nodelay=on"
_LISTENING = re.compile(rb"waiting for connection on: .*tcp:127\.0\.0\.1:(\d+)")
_HARMLESS = re.compile(rb"warning: (nic .* has no peer|icount sleep disabled)")


class Target(FirmwareTarget):
    machine: str
    cpu: Annotated[str, one_of((name for name in CPUS if CPUS[name].arch), "cpu for QEMU")]
    emulator: str | None = None
    link: Annotated[str, one_of(("semihosting", "uart"), "link")] = Field(
        # There QEMU's standard streams are in text mode, which changes some bytes.
        default_factory=lambda: "uart" if sys.platform == "win32" else "semihosting"
    )

    @property
    def semihosting(self) -> bool:
        return self.link == "semihosting"

    @property
    def _system(self) -> _System:
        return _SYSTEMS[str(CPUS[self.cpu].arch)]

    def start(self) -> Device:
        wanted = self.emulator or self._system.program
        program = shutil.which(wanted)
        if program is None:
            package = self._system.debian_package
            raise RigError(
                f"{wanted} was not found: install it (Debian: sudo apt-get install "
                f"{package}; macOS: brew install qemu; Windows: winget install qemu), "
                "or use sim-m4, which needs nothing"
            )
        image = self.image()
        version = subprocess.run(
            [program, "--version"], capture_output=True, errors="replace", timeout=EMULATOR_BOOT
        )
        return RunnerDevice(
            lambda: self._connect(program, image.path),
            self.timeout,
            image.provenance | {"emulator": version.stdout.partition("\n")[0]},
            image.path,
            queues=self.semihosting,
            resets_itself=self.semihosting,
        )

    def _connect(self, program: str, elf: Path) -> ByteStream:
        command = [program, "-M", self.machine, "-kernel", str(elf), *self._system.options.split()]
        command += ["-nodefaults", "-nic", "none", "-display", "none"]
        if not self.semihosting:
            return _on_uart([*command, "-chardev", _UART, "-serial", "chardev:uart"])
        command += ["-semihosting-config", "enable=on,target=native"]
        return Process("QEMU", command, on_error_line=lambda line: bool(_HARMLESS.search(line)))


def _on_uart(command: list[str]) -> ByteStream:
    urls: list[str] = []

    def on_error_line(line: bytes) -> bool:
        if found := _LISTENING.search(line):
            urls.append(f"socket://127.0.0.1:{int(found[1])}")
        return bool(found or _HARMLESS.search(line))

    def find() -> str:
        if not urls:
            raise LinkLostError(f"QEMU did not open its UART in {EMULATOR_BOOT:g} s")
        return urls[0]

    process = Process("QEMU", command, on_error_line=on_error_line)
    return EmulatorPort(process, find, 115200, EMULATOR_BOOT)
