"""LiteRT, the desktop runtime."""

import sys
from typing import Annotated

from kernelrig.documents import one_of
from kernelrig.outcome import FILLS
from kernelrig.targets.host_device import HostDevice
from kernelrig.targets.target import BaseTarget, Device


class LitertTarget(BaseTarget):
    kernels: Annotated[str, one_of(("reference", "default"), "kernels")] = "reference"

    def start(self) -> Device:
        # LiteRT's memory cannot be filled, so a second pass would show nothing.
        return HostDevice("litert", sys.executable, self.kernels, FILLS[:1], self.timeout)
