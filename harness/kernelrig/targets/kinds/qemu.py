"""A board in QEMU, over semihosting or the board's first UART. Tried with QEMU 7.2."""

import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Annotated, NamedTuple

from pydantic import Field

from kernelrig.documents import one_of
from kernelrig.errors import RigError
from kernelrig.link.emulator_port import EmulatorPort
from kernelrig.link.process import Process
from kernelrig.link.stream import ByteStream, LinkLostError
from kernelrig.outcome import Inspection
from kernelrig.targets.debugging import LOOPBACK, GdbStub, check_port_is_free, stop_at_first_eval
from kernelrig.targets.emulator_target import EmulatorTarget
from kernelrig.targets.instrument import Instrument
from kernelrig.targets.runner_device import EMULATOR_BOOT, RunnerDevice
from kernelrig.toolchain.build import Image
from kernelrig.toolchain.cpus import CPUS
from kernelrig.toolchain.instrument_library import instrument_library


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
_FIRST_WITH_PLUGIN_VERSION_2 = 9
_HARMLESS = re.compile(rb"warning: (nic .* has no peer|icount sleep disabled)")


class Target(EmulatorTarget):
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

    def _refusals(self, wanted: Inspection) -> dict[str, bool]:
        return super()._refusals(wanted) | {"--gdb": False}

    def _emulate(
        self, image: Image, inspection: Inspection, instrument: Instrument | None, held: ExitStack
    ) -> RunnerDevice:
        wanted = self.emulator or self._system.program
        program = shutil.which(wanted)
        if program is None:
            package = self._system.debian_package
            raise RigError(
                f"{wanted} was not found: install it (Debian: sudo apt-get install "
                f"{package}; macOS: brew install qemu; Windows: winget install qemu), "
                "or use sim-m4, which needs nothing"
            )
        version = subprocess.run(
            [program, "--version"], capture_output=True, errors="replace", timeout=EMULATOR_BOOT
        )
        banner = version.stdout.partition("\n")[0]
        command = [program, "-M", self.machine, "-kernel", str(image.path)]
        command += [
            *self._system.options.split(),
            "-nodefaults",
            "-nic",
            "none",
            "-display",
            "none",
        ]
        command += _plugin_options(program, banner) if instrument else []
        environment = instrument.environment if instrument else {}
        ports = [] if inspection.gdb_port is None else [inspection.gdb_port]

        def connect() -> ByteStream:
            """Only the first emulator is debugged, and not one that replaces it after a crash."""
            if not ports:
                return self._connect(command, environment)
            check_port_is_free(port := ports.pop())
            stream = self._connect([*command, "-S", "-gdb", f"tcp:{LOOPBACK}:{port}"], environment)
            with ExitStack() as on_failure:
                on_failure.callback(stream.close)
                stop_at_first_eval(GdbStub(port), image.path, port)
                on_failure.pop_all()
            return stream

        return RunnerDevice(
            connect,
            self.timeout,
            image.provenance | {"emulator": banner},
            image.path,
            held=held,
            queues=self.semihosting,
            resets_itself=self.semihosting,
            inspection=inspection,
            instrument=instrument,
        )

    def _connect(self, command: list[str], environment: Mapping[str, str]) -> ByteStream:
        if not self.semihosting:
            return _on_uart([*command, "-chardev", _UART, "-serial", "chardev:uart"], environment)
        command = [*command, "-semihosting-config", "enable=on,target=native"]
        return Process("QEMU", command, environment, lambda line: bool(_HARMLESS.search(line)))


def _plugin_options(program: str, banner: str) -> list[str]:
    usage = subprocess.run([program, "-help"], capture_output=True, timeout=EMULATOR_BOOT).stdout
    if b"\n-plugin" not in usage:
        raise RigError(
            f"{program} was built without plugins, which --sanitize, --coverage and `profile` "
            "need: install Debian's or Homebrew's QEMU, or use sim-m4"
        )
    major = re.search(r"version (\d+)", banner)
    is_later = major and int(major[1]) >= _FIRST_WITH_PLUGIN_VERSION_2
    library = instrument_library(2 if is_later else 1)
    return ["-plugin", f"file={str(library).replace(',', ',,')}"]


def _on_uart(command: list[str], environment: Mapping[str, str]) -> ByteStream:
    urls: list[str] = []

    def on_error_line(line: bytes) -> bool:
        if found := _LISTENING.search(line):
            urls.append(f"socket://127.0.0.1:{int(found[1])}")
        return bool(found or _HARMLESS.search(line))

    def find() -> str:
        if not urls:
            raise LinkLostError(f"QEMU did not open its UART in {EMULATOR_BOOT:g} s")
        return urls[0]

    process = Process("QEMU", command, environment, on_error_line)
    return EmulatorPort(process, find, 115200, EMULATOR_BOOT)
