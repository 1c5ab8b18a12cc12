"""A target whose emulator can load the instrument."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from kernelrig.cases.case import Case
from kernelrig.errors import RigError
from kernelrig.outcome import Access, Damage, Inspection, Outcome
from kernelrig.targets.firmware_target import FirmwareTarget
from kernelrig.targets.instrument import Instrument
from kernelrig.targets.target import Device
from kernelrig.toolchain.build import Image

_WRITTEN = ("before", "after", "unused", "input", "model")


class EmulatorTarget(FirmwareTarget):
    def _refusals(self, wanted: Inspection) -> dict[str, bool]:
        return super()._refusals(wanted) | {"--coverage": False}

    def start(self) -> Device:
        image, inspection = self.image(), self.inspection
        device = self._started(image, inspection)
        if inspection.sanitize or inspection.gdb_port is not None:
            return device
        sanitizing = replace(inspection, sanitize=True, coverage=False)
        return _Locating(device, lambda: self._started(image, sanitizing))

    def _started(self, image: Image, inspection: Inspection) -> Device:
        with contextlib.ExitStack() as held:
            instrument = None
            if inspection.sanitize or inspection.coverage:
                instrument = Instrument(image.path, inspection)
                held.callback(instrument.close)
            return self._emulate(image, inspection, instrument, held)

    def _emulate(
        self,
        image: Image,
        inspection: Inspection,
        instrument: Instrument | None,
        held: contextlib.ExitStack,
    ) -> Device:
        """Starts the emulator. The device takes over what `held` holds."""
        raise NotImplementedError


class _Locating:
    """Runs each case that damaged a guard again under the sanitizer, to learn which line did it."""

    def __init__(self, device: Device, start_sanitized: Callable[[], Device]) -> None:
        self.device, self.engine, self.provenance = device, device.engine, device.provenance
        self._start_sanitized: Callable[[], Device] | None = start_sanitized
        self._sanitized: Device | None = None

    def close(self) -> None:
        with contextlib.closing(self.device):
            if self._sanitized:
                self._sanitized.close()

    def run(self, cases: Iterable[Case]) -> Iterator[Outcome]:
        taken: deque[Case] = deque()

        def noted() -> Iterator[Case]:
            for case in cases:
                taken.append(case)
                yield case

        for outcome in self.device.run(noted()):
            case, damage = taken.popleft(), outcome.damage
            if (
                isinstance(damage, Damage)
                and damage.what in _WRITTEN
                and (write := self._write_in(case))
            ):
                yield replace(outcome, damage=replace(damage, site=write.site, caller=write.caller))
            else:
                yield outcome

    def _write_in(self, case: Case) -> Access | None:
        """The verdict stands without a line, so an emulator that cannot be watched is no error."""
        if not self._start_sanitized:
            return None
        try:
            self._sanitized = self._sanitized or self._start_sanitized()
            (outcome,) = self._sanitized.run([case])
        except RigError:
            self._start_sanitized = None
            return None
        found = outcome.damage
        return found if isinstance(found, Access) and found.action == "write" else None
