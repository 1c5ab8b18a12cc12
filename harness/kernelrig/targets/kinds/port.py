"""A runner that is already running, on a pyserial port or URL."""

from kernelrig.link.serial_port import Baud, wait_for_port
from kernelrig.targets.lock import Exclusive
from kernelrig.targets.runner_device import BOARD_BOOT, RunnerDevice
from kernelrig.targets.target import BaseTarget, Device


class Target(BaseTarget, Exclusive):
    port: str
    baud: Baud = 115200

    def start(self) -> Device:
        with self.claim(self.port) as held:
            return RunnerDevice(
                lambda: wait_for_port(lambda: self.port, self.baud),
                self.timeout,
                {"port": self.port},
                boot_timeout=BOARD_BOOT,
                held=held,
                restart=lambda: None,
            )
