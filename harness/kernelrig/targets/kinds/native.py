"""The runner as a process of the host."""

from kernelrig.link.process import Process
from kernelrig.targets.firmware_target import FirmwareTarget
from kernelrig.targets.runner_device import RunnerDevice
from kernelrig.targets.target import Device

# By default UBSan only prints, and the case would pass.
_SANITIZERS = {"UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1"}
# Otherwise the loader's work would count as the stack of whichever case first calls a function.
_BIND_AT_START = {"LD_BIND_NOW": "1"}


class Target(FirmwareTarget):
    def start(self) -> Device:
        image = self.image()
        return RunnerDevice(
            lambda: Process("the runner", [str(image.path)], _SANITIZERS | _BIND_AT_START),
            self.timeout,
            image.provenance,
            queues=True,
        )
