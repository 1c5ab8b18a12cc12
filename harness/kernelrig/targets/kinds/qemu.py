"""A board in QEMU, over semihosting or the board's first UART. Tried with QEMU 7.2 and 10.0."""

import re
import shutil
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from kernelrig.binary.elf import Elf, read_elf
from kernelrig.cases.speed import Speed
from kernelrig.documents import Several, one_of
from kernelrig.errors import RigError
from kernelrig.link.emulator_port import EmulatorPort
from kernelrig.link.process import Process
from kernelrig.link.stream import ByteStream, LinkLostError
from kernelrig.outcome import Inspection
from kernelrig.targets.debugging import LOOPBACK, GdbStub, check_port_is_free, stop_at_first_eval
from kernelrig.targets.emulator_target import EmulatorTarget
from kernelrig.targets.installed_qemu import NO_DEVICES, InstalledQemu, installed_qemu
from kernelrig.targets.instrument import Instrument
from kernelrig.targets.runner_device import EMULATOR_BOOT, RunnerDevice
from kernelrig.toolchain.abi import units_of
from kernelrig.toolchain.build import Image
from kernelrig.toolchain.cpus import CPUS, FPU, HELIUM, VECTORS, least_cpu
from kernelrig.toolchain.settings import as_words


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
# After each reset QEMU translates the code anew, and by default would keep a gigabyte of it.
_CODE_CACHE = ("-accel", "tcg,tb-size=64")
# QEMU picks a free loopback port, says which, and holds the guest until its one client is there.
_UART = "socket,id=uart,host=127.0.0.1,port=0,server=on,wait=on,nodelay=on"
_VLENS = (128, 256, 512, 1024)
_UART_BYTES_A_SECOND = 25_000
_LISTENING = re.compile(rb"waiting for connection on: .*tcp:127\.0\.0\.1:(\d+)")
_HARMLESS = re.compile(rb"warning: (nic .* has no peer|icount sleep disabled)")


def _vector_bits(bits: int) -> int:
    if bits not in _VLENS:
        raise ValueError(f"give 128, 256, 512 or 1024 bits, not {bits}")
    return bits


class QemuTarget(EmulatorTarget):
    machine: str
    cpu: Annotated[str, one_of((name for name in CPUS if CPUS[name].arch), "cpu for QEMU")]
    emulator: str | None = None
    emulator_arguments: Annotated[Several[str], BeforeValidator(as_words)] = ()
    vlen: Annotated[int, AfterValidator(_vector_bits)] | None = None
    """The bits of a RISC-V vector register."""
    agnostic_ones: bool = True
    """Whether the lanes that a RISC-V instruction is agnostic about are filled with ones."""
    link: Annotated[str, one_of(("semihosting", "uart"), "link")] = Field(
        # There QEMU's standard streams are in text mode, which changes some bytes.
        default_factory=lambda: "uart" if sys.platform == "win32" else "semihosting"
    )

    @model_validator(mode="after")
    def _only_with_vectors(self) -> Self:
        if VECTORS not in CPUS[self.cpu].needs:
            for key in sorted(self.model_fields_set & {"vlen", "agnostic_ones"}):
                raise ValueError(f"`{key}` is for RISC-V's vector extension: extend qemu-rv32v")
        return self

    def _check_units(self, firmware: Elf) -> None:
        """The runner itself would trap on a unit that is absent, before or in place of a kernel."""
        cpu = CPUS[self.cpu]
        # The machine has an FPU wherever its core can have one, also for a `cpu` that uses none.
        has_fpu = any(FPU in each.needs for each in CPUS.values() if each.core == cpu.core)
        lacking = units_of(firmware) & {FPU, HELIUM, VECTORS} - cpu.needs - (
            {FPU} if has_fpu else set()
        )
        if lacking and not self.emulator_arguments:
            raise RigError(
                f"the firmware was built for {' and '.join(sorted(lacking))}, which the `cpu` "
                f"{self.cpu} lacks or has disabled, so it would trap: take that out of `flags`, or "
                f"extend {CPUS[least_cpu(cpu.arch, lacking)].emulator}"
            )

    def _processor(self, firmware: Elf) -> list[str]:
        """The options that give the machine's processor its vectors."""
        if VECTORS not in CPUS[self.cpu].needs:
            return []
        # Code for Zvl256b, say, is wrong on shorter registers.
        promised = re.findall(r"zvl(\d+)b", " ".join(firmware.riscv_extensions))
        least = max([_VLENS[0], *map(int, promised)])
        if least > (vlen := self.vlen or min(least, _VLENS[-1])):
            raise RigError(f"the code was built for vectors of {least} bits, and `vlen` is {vlen}")
        ones = str(self.agnostic_ones).lower()
        vectors = f"v=true,vext_spec=v1.0,vlen={vlen},elen=64"
        return ["-cpu", f"rv32,{vectors},rvv_ta_all_1s={ones},rvv_ma_all_1s={ones}"]

    @property
    def _system(self) -> _System:
        return _SYSTEMS[str(CPUS[self.cpu].arch)]

    @property
    def _qemu(self) -> InstalledQemu | None:
        program = shutil.which(self.emulator or self._system.program)
        return installed_qemu(program) if program else None

    @property
    def has_instrument(self) -> bool:
        return not self._qemu or bool(self._qemu.plugin)

    @property
    def semihosting(self) -> bool:
        """Never without the plugin, which keeps the guest from this machine's files."""
        return self.link == "semihosting" and self.has_instrument

    @property
    def speed(self) -> Speed:
        return Speed() if self.semihosting else Speed(for_a_byte=1 / _UART_BYTES_A_SECOND)

    def _refusals(self, wanted: Inspection) -> dict[str, bool]:
        return super()._refusals(wanted) | {"--gdb": False}

    def _emulate(
        self, image: Image, inspection: Inspection, instrument: Instrument | None, held: ExitStack
    ) -> RunnerDevice:
        if not (qemu := self._qemu):
            raise RigError(
                f"{self.emulator or self._system.program} was not found: install it (Debian: sudo "
                f"apt-get install {self._system.debian_package}; macOS: brew install qemu; "
                "Windows: winget install qemu), or use sim-m4, which needs nothing"
            )
        if instrument and not qemu.plugin:
            raise RigError(
                f"{qemu.program} cannot load kernelrig's plugin, which --sanitize, --coverage and "
                "`profile` need: install Debian's or Homebrew's QEMU, or use sim-m4"
            )
        command = [qemu.program, "-M", self.machine, "-kernel", str(image.path)]
        command += [*self._system.options.split(), *NO_DEVICES, *_CODE_CACHE, *qemu.plugin]
        self._check_units(firmware := read_elf(image.path))
        command += [*self._processor(firmware), *self.emulator_arguments]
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
            image.provenance | {"emulator": qemu.banner},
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
        qemu = _Qemu("QEMU", command, environment, lambda line: bool(_HARMLESS.search(line)))
        # Each tick of an emulated timer wakes QEMU's main thread, which has nothing to do.
        qemu.wait_its_turn()
        return qemu


class _Qemu(Process):
    # It takes SIGTERM, SIGINT and SIGHUP as a request to shut down, and then exits with 0.
    from_outside = Process.from_outside | {0}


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

    process = _Qemu("QEMU", command, environment, on_error_line)
    return EmulatorPort(process, find, 115200, EMULATOR_BOOT)
