"""A target whose emulator can load the instrument."""

import contextlib
from dataclasses import replace

from kernelrig.outcome import Inspection
from kernelrig.targets.firmware_target import FirmwareTarget
from kernelrig.targets.instrument import Instrument
from kernelrig.targets.runner_device import RunnerDevice
from kernelrig.targets.target import Device
from kernelrig.targets.write_locator import WriteLocator
from kernelrig.toolchain.build import Image


class EmulatorTarget(FirmwareTarget):
    @property
    def has_counter(self) -> bool:
        """Whether its chip counts instructions without the instrument."""
        return True

    def _refusals(self, wanted: Inspection) -> dict[str, bool]:
        return super()._refusals(wanted) | {"--coverage": False}

    def start(self) -> Device:
        image, inspection = self.image(), self.inspection
        device = self._started(image, inspection)
        if not inspection.sanitize and inspection.gdb_port is None:
            sanitizing = replace(
                inspection, sanitize=True, coverage=False, footprints=False, calls=False
            )
            device.locator = WriteLocator(lambda: self._started(image, sanitizing))
        return device

    def _started(self, image: Image, inspection: Inspection) -> RunnerDevice:
        with contextlib.ExitStack() as held:
            instrument = None
            if any(
                (inspection.sanitize, inspection.coverage, inspection.footprints, inspection.calls)
            ):
                instrument = Instrument(image.path, inspection)
                held.callback(instrument.close)
            return self._emulate(image, inspection, instrument, held)

    def _emulate(
        self,
        image: Image,
        inspection: Inspection,
        instrument: Instrument | None,
        held: contextlib.ExitStack,
    ) -> RunnerDevice:
        """Starts the emulator. The device takes over what `held` holds."""
        raise NotImplementedError
