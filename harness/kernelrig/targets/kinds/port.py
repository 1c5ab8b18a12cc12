"""A runner that is already running, on a pyserial port or URL."""

import time
from typing import Annotated

from pydantic import Field

from kernelrig.link.serial_port import SerialPort
from kernelrig.link.stream import LinkLostError, Stream
from kernelrig.targets.runner_device import RunnerDevice
from kernelrig.targets.target import BaseTarget, Device

_BOOT = 3.0
_PORT_WAIT = 5.0


class Target(BaseTarget):
    port: str
    baud: Annotated[int, Field(ge=300, le=100_000_000)] = 115200

    def start(self) -> Device:
        return RunnerDevice(self._connect, self.timeout, {"port": self.port}, boot_timeout=_BOOT)

    def _connect(self) -> Stream:
        """A USB port is gone for a moment whenever its device restarts."""
        deadline = time.monotonic() + _PORT_WAIT
        while True:
            try:
                return SerialPort(self.port, self.baud)
            except LinkLostError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
