"""A Cortex-M4 in the unicorn engine, which comes with pip. Tried with unicorn 2.1.4."""

import importlib.metadata
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from kernelrig.cases.speed import Speed
from kernelrig.documents import one_of
from kernelrig.link.process import Process
from kernelrig.outcome import Inspection
from kernelrig.targets import programs
from kernelrig.targets.emulator_target import EmulatorTarget
from kernelrig.targets.instrument import Instrument
from kernelrig.targets.runner_device import RunnerDevice
from kernelrig.toolchain.build import Image
from kernelrig.toolchain.instrument_library import instrument_library

_PROGRAM = Path(programs.__file__).with_name("cortex_m.py")


class UnicornTarget(EmulatorTarget):
    cpu: Annotated[str, one_of(("cortex-m4",), "cpu for unicorn")]

    @property
    def semihosting(self) -> bool:
        return True

    @property
    def has_counter(self) -> bool:
        return False

    @property
    def speed(self) -> Speed:
        return Speed(4e-3, 1.4e-7)

    def _emulate(
        self, image: Image, inspection: Inspection, instrument: Instrument | None, held: ExitStack
    ) -> RunnerDevice:
        command = [sys.executable, str(_PROGRAM), str(image.path)]
        command += [str(instrument_library())] if instrument else []
        return RunnerDevice(
            lambda: Process("unicorn", command, instrument.environment if instrument else None),
            self.timeout,
            image.provenance | {"emulator": f"unicorn {importlib.metadata.version('unicorn')}"},
            image.path,
            held=held,
            queues=True,
            resets_itself=True,
            inspection=inspection,
            instrument=instrument,
        )
