"""A board on a debug probe: flashed and reset through pyOCD, and reached over a serial port."""

from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from kernelrig.errors import RigError
from kernelrig.link.serial_port import SerialPort, wait_for_port
from kernelrig.link.stream import LinkLostError
from kernelrig.outcome import Inspection
from kernelrig.targets.board_target import Boards, BoardTarget
from kernelrig.targets.build_id import build_id, is_running
from kernelrig.targets.chip import Chip, read_layout
from kernelrig.targets.debugging import check_port_is_free, stop_at_first_eval
from kernelrig.targets.firmware_target import FirmwareTarget
from kernelrig.targets.probes import find_probe, plain_id, serial_port_of
from kernelrig.targets.runner_device import BOARD_BOOT, RunnerDevice
from kernelrig.targets.target import ANY_HARDWARE, Device
from kernelrig.toolchain.build import Image, build
from kernelrig.toolchain.compiler import digest
from kernelrig.toolchain.settings import BuildSettings


class Target(BoardTarget, FirmwareTarget):
    chip: str
    probes: Boards = Field((), alias="probe")
    allow_mass_erase: bool = False
    elf: Path | None = None
    """An image that was built elsewhere, in place of the one that `board` would give."""

    @model_validator(mode="before")
    @classmethod
    def _prebuilt(cls, keys: dict[str, object]) -> dict[str, object]:
        if not keys.get("elf"):
            return keys
        if unused := sorted(keys.keys() & BuildSettings.model_fields.keys() - {"board", "cpu"}):
            raise ValueError(f"`elf` is built already, so `{unused[0]}` would do nothing")
        return {"board": "", "cpu": "host"} | keys

    @model_validator(mode="after")
    def _has_a_probe_for_each_port(self) -> Self:
        if self.ports and len(self.ports) != max(1, len(self.probes)):
            raise ValueError("list a `probe` and a `port` for each board, in the same order")
        return self

    def boards(self) -> list[Self]:
        return [
            self.model_copy(
                update={"probes": self.probes[i : i + 1], "ports": self.ports[i : i + 1]}
            )
            for i in range(max(1, len(self.probes)))
        ]

    @property
    def board_name(self) -> str:
        return f"probe {self.probes[0]}" if self.probes else ""

    @property
    def hardware(self) -> set[str]:
        return {plain_id(probe) for probe in self.probes} or {ANY_HARDWARE}

    def _refusals(self, wanted: Inspection) -> dict[str, bool]:
        return super()._refusals(wanted) | {"--gdb": False}

    def _build_image(self) -> Image:
        if self.elf:
            return Image(self.elf, "", "", ())
        return build(self.model_copy(update={"defines": (f"KR_BAUD={self.baud}", *self.defines)}))

    def start(self) -> Device:
        chip = Chip(
            self.chip, find_probe(next(iter(self.probes), None)).unique_id, self.allow_mass_erase
        )
        image = self.image()
        wanted, layout = build_id(image.path), read_layout(image.path)
        with self.claim(f"probe {chip.probe_id}") as held:
            claimed = False

            def port() -> str:
                nonlocal claimed
                name = self.port or serial_port_of(chip.probe_id)
                if not claimed:
                    held.enter_context(self.claim(name))
                    claimed = True
                return name

            # A run that knows only the port may have the board, so claim that before any flash.
            with suppress(LinkLostError):
                port()
            # An image whose last flash was cut short, or did not take, may still give its id.
            current = is_running(image.path, lambda: SerialPort(port(), self.baud))
            if not (current := current and chip.holds(layout)):
                chip.flash(layout)
            if (gdb_port := self.inspection.gdb_port) is not None:
                check_port_is_free(gdb_port)
                stop_at_first_eval(
                    held.enter_context(chip.debugger(gdb_port)), image.path, gdb_port
                )
            device = RunnerDevice(
                lambda: wait_for_port(port, self.baud),
                self.timeout,
                ({"firmware": digest(self.elf.read_bytes())} if self.elf else image.provenance)
                | {"probe": chip.probe_id, "flashed": not current},
                image.path,
                boot_timeout=BOARD_BOOT,
                held=held,
                restart=chip.reset,
                inspection=self.inspection,
            )
        # Only a port that the user wrote may leave its id out.
        running = device.engine.build_id
        if running != wanted and (running or not self.elf):
            device.close()
            raise RigError(
                f"the board on the serial port does not run the image that probe {chip.probe_id} "
                "flashed: check that the target's `port` and `probe` are the same board's"
            )
        return device
