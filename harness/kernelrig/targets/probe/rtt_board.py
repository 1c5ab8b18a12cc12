"""A chip whose link is its debug probe: starting the image afresh, and keeping the rig's own
faults, such as a watchdog or missing RAM, from looking like a kernel's."""

import struct
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from kernelrig.binary.elf import read_elf
from kernelrig.errors import InputError, RigError
from kernelrig.link.stream import DeviceEndedError, LinkLostError
from kernelrig.targets.probe.chip import Chip, ProbeError
from kernelrig.targets.probe.chip_image import (
    THUMB_STATE,
    ImageLayout,
    holds,
    write_flash,
    write_ram,
)
from kernelrig.targets.probe.progress import Progress
from kernelrig.targets.probe.rtt import DHCSR, SYMBOL, WAS_RESET, RttStream
from kernelrig.targets.runner_device import BOARD_BOOT
from kernelrig.toolchain.chip_memory import BareChip

LONGEST_WATCHDOG = 20.0
"""Seconds. The slowest watchdogs that are on from reset take 16."""

_VTOR = 0xE000ED08
_RAM_STEP = 4096
_RAM_SAMPLES = 64


def control_block(elf: Path) -> int:
    for symbol in read_elf(elf).symbols:
        if symbol.name == SYMBOL:
            return symbol.address
    raise InputError(
        f"{elf} has no symbol {SYMBOL}, which `link: rtt` needs: in its port, include kr_rtt.h and "
        "call kr_rtt_init"
    )


class RttBoard:
    def __init__(
        self,
        chip: Chip,
        elf: Path,
        layout: ImageLayout,
        bare: BareChip | None,
        is_debugged: bool,
        may_replace_anything: bool,
    ) -> None:
        """With `bare`, the probe starts the image itself. Otherwise the chip boots as it likes."""
        self._chip, self._layout, self._bare = chip, layout, bare
        self._block, self._is_debugged = control_block(elf), is_debugged
        self.is_in_ram = bool(bare and layout.start in bare.ram)
        self._may_replace_anything, self.has_flashed = may_replace_anything, False
        self._checked: object = None
        """The session in which the flash and the RAM were last found good."""
        self._started = self._longest_life = 0.0

    def connect(self) -> RttStream:
        """Resets the chip, so that the kernels' static data is fresh, and starts the image."""
        if self._checked and self._chip.is_connected:
            # If the probe was unplugged meanwhile, its session is dead, and a new one is needed.
            with suppress(ProbeError, LinkLostError):
                return self._connect()
            self._chip.close()
        return self._connect()

    def close(self) -> None:
        """After a run from RAM, the user's own firmware starts again."""
        if self.is_in_ram and self._chip.is_connected:
            with suppress(RigError):
                self._chip.reset()

    def _connect(self) -> RttStream:
        with self._chip.session("start", loads=True) as session:
            is_new = self._checked is not session
            # A `setup` may be what turns the RAM on.
            has_setup = bool(self._bare and self._bare.setup)
            if not is_new:
                self._note_life(session.target)
            self._start(session, checks_ram=is_new and not has_setup)
            name = f"probe {self._chip.probe_id}"
            try:
                stream = RttStream(
                    name, session.target, self._block, BOARD_BOOT, self._on_reset, self._is_debugged
                )
            except DeviceEndedError as error:
                raise RigError(
                    f"the runner did not start on the {self._chip.name} ({error}): check the "
                    "target's `chip`, `ram` and `setup`"
                ) from None
            if is_new and has_setup:
                session.target.halt()
                self._check_ram(session.target)
                session.target.resume()
            self._checked = session
            return stream

    def _start(self, session: Any, checks_ram: bool = False) -> None:
        target, layout = session.target, self._layout
        target.reset_and_halt()
        if checks_ram:
            self._check_ram(target)
        if self.is_in_ram:
            # A kernel or the boot ROM may have written over it.
            if not holds(target, layout):
                write_ram(target, layout)
        elif self._checked is not session:
            if not holds(target, layout):
                write_flash(session, layout, self._may_replace_anything)
                self.has_flashed = True
            target.reset_and_halt()
        # RAM keeps the last run's control block through a reset.
        target.write32(self._block, 0)
        if self._bare:
            self._enter(target)
        # Reading it forgets the reset that we made.
        target.read32(DHCSR)
        target.resume()
        self._started = time.monotonic()

    def _enter(self, target: Any) -> None:
        """Does what a reset would if the image's vectors were the chip's."""
        vectors = self._layout.start
        if self.is_in_ram:
            target.write32(_VTOR, vectors)
            if target.read32(_VTOR) != vectors:
                raise RigError(
                    f"the {self._chip.name} cannot move its vectors to RAM, so a crash would go "
                    "unreported: set `run_from: flash` in the target"
                )
        stack, entry = struct.unpack_from("<2I", self._layout.stored[vectors])
        values = {"control": 0, "msplim": 0, "msp": stack, "xpsr": THUMB_STATE, "pc": entry & ~1}
        known = target.selected_core_or_raise.core_registers.by_name
        names = [name for name in values if name in known]
        target.write_core_registers_raw(names, [values[name] for name in names])

    def _check_ram(self, target: Any) -> None:
        """pyOCD's maps are of a family's largest chip at times, and some RAM is off after reset."""
        if not self._bare:
            return
        ram = self._bare.ram
        step = _RAM_STEP << (len(ram) // (_RAM_STEP * _RAM_SAMPLES)).bit_length()
        ends = [*range(ram.start + step, ram.stop, step), ram.stop]
        if (bad := _first_bad_word(target, [ram.start, *(end - 4 for end in ends)])) is None:
            return
        good = (bad - ram.start) // step * step
        remedy = (
            f"Set `ram: {{start: {ram.start:#x}, size: {good // 1024}K}}` in the target"
            if good
            else "Name other RAM under the target's `ram`"
        )
        raise RigError(
            f"the {self._chip.name} has no working RAM at 0x{bad:08x}: it needs enabling, or this "
            f"chip has less than {len(ram) // 1024} kB. {remedy}, or turn it on in a `setup` file"
        )

    def _note_life(self, target: Any) -> None:
        """A runner that has stayed up for so long has no watchdog that is quicker."""
        if self._started and not target.read32(DHCSR) & WAS_RESET:
            self._longest_life = max(self._longest_life, time.monotonic() - self._started)

    def _on_reset(self) -> None:
        """Raises if the chip also resets when it is given no case, which clears the kernel."""
        life, self._started = time.monotonic() - self._started, 0.0
        wait = min(1.5 * life + 0.2, LONGEST_WATCHDOG)
        if self._longest_life >= wait:
            return
        with self._chip.session("start") as session:
            self._start(session)
            progress = Progress("the chip was reset: waiting to see whether a watchdog did that")
            while (waited := time.monotonic() - self._started) < wait:
                if session.target.read32(DHCSR) & WAS_RESET:
                    raise RigError(
                        f"the {self._chip.name} resets by itself after {waited:.1f} s, with no "
                        "case running: it has a watchdog that is on, or poor power. Turn the "
                        "watchdog off in a `setup` file, or feed it in your own port's KR_RTT_IDLE"
                    )
                progress(waited / wait)
                time.sleep(0.01)
        self._longest_life = wait


def _first_bad_word(target: Any, addresses: list[int]) -> int | None:
    """Leaves each word as it was. A word that mirrors an earlier one is bad too."""
    from pyocd.core.exceptions import TransferFaultError

    kept: dict[int, int] = {}
    try:
        for address in addresses:
            try:
                old = target.read32(address)
                if old ^ 0xFFFFFFFF in kept:
                    return address
                kept[address] = old
                target.write32(address, address ^ 0xFFFFFFFF)
                # Another access between the two keeps a floating bus from echoing the write.
                target.read32(addresses[0])
                if target.read32(address) != address ^ 0xFFFFFFFF:
                    return address
            except TransferFaultError:
                kept.pop(address, None)
                return address
        return None
    finally:
        for address, old in kept.items():
            target.write32(address, old)
