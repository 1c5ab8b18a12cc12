"""A Cortex-M4 in the unicorn engine, which comes with pip. Tried with unicorn 2.1.4."""

import importlib.metadata
import sys
from pathlib import Path
from typing import Annotated

from kernelrig.documents import one_of
from kernelrig.link.process import Process
from kernelrig.targets import programs
from kernelrig.targets.firmware_target import FirmwareTarget
from kernelrig.targets.runner_device import RunnerDevice
from kernelrig.targets.target import Device

_PROGRAM = Path(programs.__file__).with_name("cortex_m.py")


class Target(FirmwareTarget):
    cpu: Annotated[str, one_of(("cortex-m4",), "cpu for unicorn")]

    @property
    def semihosting(self) -> bool:
        return True

    def start(self) -> Device:
        image = self.image()
        return RunnerDevice(
            lambda: Process("unicorn", [sys.executable, str(_PROGRAM), str(image.path)]),
            self.timeout,
            image.provenance | {"emulator": f"unicorn {importlib.metadata.version('unicorn')}"},
            image.path,
            queues=True,
            resets_itself=True,
        )
