"""Real TFLM, from the tflite-micro wheel."""

import platform
import shutil
import sys

from kernelrig.errors import InputError, RigError
from kernelrig.outcome import FILLS
from kernelrig.targets.host_device import HostDevice
from kernelrig.targets.target import BaseTarget, Device


class TflmHostTarget(BaseTarget):
    python: str = sys.executable

    def start(self) -> Device:
        if shutil.which(self.python) is None:
            raise InputError(f"`python`: there is no program {self.python}")
        try:
            return HostDevice("tflm", self.python, "tflm", FILLS, self.timeout)
        except RigError as error:
            if "No module named 'tflite_micro'" not in str(error):
                raise
        host = f"{platform.system()} {platform.machine()}"
        if host != "Linux x86_64":
            raise RigError(
                f"tflite-micro has a wheel for Linux x86-64 only, and this is {host}: use "
                "`-t litert` for a second opinion, or link your own TFLM with `engine: tflm`"
            )
        raise RigError(
            "the tflite-micro wheel is not installed: install kernelrig with its `tflm` extra, "
            f"or for the latest wheel run {self.python} -m pip install --pre tflite-micro"
        )
