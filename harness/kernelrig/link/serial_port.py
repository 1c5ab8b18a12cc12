"""A pyserial port or URL as a stream."""

import time
from collections.abc import Callable
from typing import Annotated

import serial
from pydantic import Field

from kernelrig.errors import InputError
from kernelrig.link.stream import LinkLostError

Baud = Annotated[int, Field(ge=300, le=100_000_000)]

PORT_WAIT = 5.0
_POLL = 0.02


class SerialPort:
    def __init__(self, url: str, baud: int) -> None:
        self.name = url
        self.baud: int | None = baud
        try:
            self._port = serial.serial_for_url(
                url, baud, timeout=_POLL, write_timeout=10 + 100_000 / baud, exclusive=True
            )
        except ValueError as error:
            raise InputError(f"`port` {url!r} at {baud} baud: {error}") from None
        except OSError as error:
            raise LinkLostError(f"cannot open {url}: {error.strerror or error}") from None

    def write(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except OSError as error:
            raise LinkLostError(f"lost {self.name}: {error}") from None

    def read(self, timeout: float) -> bytes:
        try:
            data = bytearray(self._port.read(1))
            # A socket's in_waiting is only ever 0 or 1.
            while data and len(data) < 4096 and (waiting := self._port.in_waiting):
                data += self._port.read(waiting)
        except OSError as error:
            raise LinkLostError(f"lost {self.name}: {error}") from None
        return bytes(data)

    def close(self) -> None:
        self._port.close()


def wait_for_port(find: Callable[[], str], baud: int, wait: float = PORT_WAIT) -> SerialPort:
    """A USB port is gone for a moment whenever its device restarts, and may change its name.

    `find` gives the name, and raises LinkLostError while there is none.
    """
    deadline = time.monotonic() + wait
    while True:
        try:
            return SerialPort(find(), baud)
        except LinkLostError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
