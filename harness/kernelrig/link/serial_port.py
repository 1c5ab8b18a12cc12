"""A pyserial port or URL as a stream."""

import serial

from kernelrig.errors import InputError
from kernelrig.link.stream import LinkLostError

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
