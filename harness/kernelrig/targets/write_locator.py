"""Gives damage that a plain run found its line, by running the case again under the sanitizer."""

from collections.abc import Callable
from dataclasses import replace

from kernelrig.cases.case import Case
from kernelrig.errors import RigError
from kernelrig.outcome import Access, Damage
from kernelrig.targets.target import Device

_WRITTEN = ("before", "after", "unused", "input", "model")


class WriteLocator:
    def __init__(self, start_sanitized: Callable[[], Device]) -> None:
        """The second emulator is started only once there is damage."""
        self._start: Callable[[], Device] | None = start_sanitized
        self._device: Device | None = None

    def close(self) -> None:
        if self._device:
            self._device.close()

    def located(self, damage: Damage, case: Case) -> Damage:
        """The verdict stands without a line, so an emulator that cannot be watched is no error."""
        if not self._start or damage.what not in _WRITTEN:
            return damage
        try:
            self._device = self._device or self._start()
            (outcome,) = self._device.run([case])
        except RigError:
            self._start = None
            return damage
        if isinstance(write := outcome.damage, Access) and write.action == "write":
            # The write may have gone on beyond the guard band.
            is_same = (write.buffer, write.side) == (damage.buffer, damage.what)
            offset = max(damage.offset, write.distance) if is_same else damage.offset
            return replace(damage, offset=offset, site=write.site, caller=write.caller)
        return damage
