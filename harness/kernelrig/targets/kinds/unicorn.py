"""A Cortex-M4 in the unicorn engine, which comes with pip. Tried with unicorn 2.1.4."""

import importlib.metadata
import json
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from kernelrig.binary.elf import read_elf
from kernelrig.cases.speed import Speed
from kernelrig.documents import one_of
from kernelrig.errors import RigError
from kernelrig.link.process import Process
from kernelrig.outcome import Inspection
from kernelrig.targets import programs
from kernelrig.targets.emulator_target import EmulatorTarget
from kernelrig.targets.instrument import Instrument
from kernelrig.targets.runner_device import RunnerDevice
from kernelrig.toolchain.build import Image
from kernelrig.toolchain.instrument_library import instrument_library

_PROGRAM = Path(programs.__file__).with_name("cortex_m.py")
_RAM = {"kr_stack_limit", "kr_free_end"}
"""The symbols at its two ends."""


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
        elf, library = read_elf(image.path), str(instrument_library()) if instrument else None
        if not elf.named.keys() >= _RAM:
            raise RigError(
                "the firmware has no symbols: leave stripping out of the target's `flags`"
            )
        layout = elf.segments, sorted(elf.named[name].address for name in _RAM), library
        command = [sys.executable, str(_PROGRAM), str(image.path), json.dumps(layout)]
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
