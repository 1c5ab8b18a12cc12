"""Flashing, reading back and resetting a chip through pyOCD. Tried with pyOCD 0.47."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from kernelrig.errors import InputError, RigError
from kernelrig.link.serial_port import PORT_WAIT
from kernelrig.targets.probes import find_probe, pyocd_options


@dataclass(frozen=True)
class FlashLayout:
    """Where an image goes in a chip."""

    stored: dict[int, bytes]
    """What is flashed, by address."""
    occupied: dict[str, range]
    """The addresses at which each part runs."""


def read_layout(path: Path) -> FlashLayout:
    """By sections, since a segment may begin with the ELF's headers, on top of a bootloader."""
    stored, occupied = {}, {}
    with path.open("rb") as file:
        elf: Any = ELFFile(file)
        if elf["e_machine"] != "EM_ARM":
            raise InputError(
                f"{path} is not for Arm, so pyOCD cannot flash it: use `kind: command`"
            )
        segments = list(elf.iter_segments("PT_LOAD"))
        for section in elf.iter_sections():
            if not (section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_size"]):
                continue
            start, offset = section["sh_addr"], section["sh_offset"]
            occupied[section.name] = range(start, start + section["sh_size"])
            for segment in segments if section["sh_type"] != "SHT_NOBITS" else ():
                if 0 <= offset - segment["p_offset"] < segment["p_filesz"]:
                    stored[segment["p_paddr"] + offset - segment["p_offset"]] = section.data()
        symbols = elf.get_section_by_name(".symtab")
        if symbols and (end := symbols.get_symbol_by_name("kr_free_end")):
            occupied["RAM's last byte"] = range(end[0]["st_value"] - 1, end[0]["st_value"])
    return FlashLayout(stored, occupied)


@dataclass(frozen=True)
class Chip:
    name: str
    """pyOCD's name for it."""
    probe_id: str
    allow_mass_erase: bool = False

    def reset(self) -> None:
        with self._session("reset") as session:
            session.open()
            session.target.reset()

    def holds(self, layout: FlashLayout) -> bool:
        """Reads the flash back, and resets the chip."""
        with self._session("read") as session:
            session.open()
            difference = _difference(session.target, layout)
            session.target.reset()
        return difference is None

    def flash(self, layout: FlashLayout) -> None:
        """Erases only the sectors that it writes, reads them back, and starts the image."""
        from pyocd.flash.loader import MemoryLoader

        with self._session("flash", unlock=self.allow_mass_erase) as session:
            # Before connecting, which is what erases a locked chip.
            self._check_fit(session.target.memory_map, layout)
            session.open()
            session.target.reset_and_halt()
            loader = MemoryLoader(session, chip_erase="sector")
            for address, data in layout.stored.items():
                loader.add_data(address, data)
            loader.commit()
            if difference := _difference(session.target, layout):
                raise RigError(
                    f"the flash did not take: {difference}. Check the power and write "
                    "protection, and that the target's `chip` is right; or the flash is worn"
                )
            session.target.reset()

    @contextmanager
    def debugger(self, port: int) -> Iterator["_ProbeDebugger"]:
        """It has the probe to itself until the block ends."""
        with self._session("debug") as session:
            session.options.set("gdbserver_port", port)
            session.options.set("serve_local_only", True)
            # Otherwise it would listen on a second port, for semihosting.
            session.options.set("stdio_mode", "off")
            session.options.set("connect_mode", "attach")
            session.open()
            with closing(_ProbeDebugger(session)) as debugger:
                yield debugger

    def _check_fit(self, memory_map: Any, layout: FlashLayout) -> None:
        flash = [region for region in memory_map if region.is_flash]
        stored = [range(at, at + len(data)) for at, data in layout.stored.items()]
        parts = [("it would be stored", span, "flash", flash) for span in stored]
        parts += [(f"{n} is", span, "memory", memory_map) for n, span in layout.occupied.items()]
        for what, span, kind, regions in parts:
            at = span.start
            for region in sorted(regions, key=lambda region: region.start):
                at = region.end + 1 if region.contains_address(at) else at
            if at < span.stop:
                raise RigError(
                    f"the image is for another chip: {what} at 0x{at:08x}, where {self.name} has "
                    f"no {kind}. Nothing was written: check the target's `chip` and `board`"
                )

    @contextmanager
    def _session(self, job: str, unlock: bool = False) -> Iterator[Any]:
        """One that is yet to be opened. Whatever pyOCD raises is the rig's failure."""
        from pyocd.core.exceptions import TargetSupportError
        from pyocd.core.session import Session

        # A probe that is powered by its board drops off the bus with it.
        probe = find_probe(self.probe_id, PORT_WAIT)
        options = pyocd_options() | {
            "target_override": self.name,
            "auto_unlock": unlock,
            "hide_programming_progress": True,
            # Otherwise a pyocd_user.py runs, whatever no_config says.
            "user_script": os.devnull,
        }
        session = None
        try:
            session = Session(probe, options=options)
            yield session
        except RigError:
            raise
        except Exception as error:
            if session is None and isinstance(error, TargetSupportError):
                raise InputError(
                    f"`chip`: pyOCD does not know {self.name!r}: see `pyocd list --targets`, or "
                    "add it with `pyocd pack install`"
                ) from None
            lead = f"cannot {job} the {self.name} on probe {self.probe_id}"
            if not unlock and _is_locked(session):
                raise RigError(
                    f"{lead}: the chip is locked, and nothing was erased. To unlock it and lose "
                    "all that it holds, set `allow_mass_erase: true` in the target"
                ) from error
            raise RigError(
                f"{lead} ({type(error).__name__}: {error}): check the power, the wiring, the "
                "target's `chip`, the chip's read protection, and that no debugger has the probe"
            ) from error
        finally:
            if session:
                # A probe that has gone may fail to close, and is closed enough.
                with suppress(Exception):
                    session.close()


class _ProbeDebugger:
    """The `Debugger` of targets/debugging.py, over pyOCD."""

    def __init__(self, session: Any) -> None:
        self._session, self._target = session, session.target
        self._server: Any = None
        self._address, self._is_closed = 0, False

    def run_to(self, address: int) -> None:
        self._address = address
        self._target.halt()
        if not self._target.set_breakpoint(address):
            raise RigError(f"pyOCD cannot set a breakpoint at 0x{address:08x}")
        self._target.resume()

    def wait(self) -> None:
        while not self._is_closed:
            if self._target.is_halted():
                self._target.remove_breakpoint(self._address)
                return
            time.sleep(0.02)
        raise RigError("the run has ended")

    def read_word(self, address: int) -> int:
        return int(self._target.read32(address))

    def hand_over(self) -> None:
        from pyocd.gdbserver import GDBServer

        self._server = GDBServer(self._session, core=0)
        self._server.start()

    def close(self) -> None:
        self._is_closed = True
        if self._server:
            self._server.stop()


def _is_locked(session: Any) -> bool:
    """A locked chip answers on its debug port, and has its access port turned off."""
    with suppress(Exception):
        return not all(port.is_enabled for port in session.target.dp.aps.values())
    return False


def _difference(target: Any, layout: FlashLayout) -> str | None:
    for start, data in layout.stored.items():
        held = bytes(target.read_memory_block8(start, len(data)))
        if held != data:
            i = next(i for i, byte in enumerate(data) if held[i] != byte)
            return f"0x{start + i:08x} reads 0x{held[i]:02x} where the image has 0x{data[i]:02x}"
    return None
