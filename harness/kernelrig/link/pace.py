"""How large a frame may be, and how long its answer may take, as learnt from the link."""

from kernelrig.link.stream import ByteStream

HEADER_ROOM = 64
"""The most that a request or a reply holds besides its data."""
SMALLEST_CHUNK = 32

_FIRST_LOSSY_CHUNK = 512
_LARGEST_LOSSY_CHUNK = 2048
_TURNAROUND = 0.02  # a USB serial bridge may hold bytes back for 16 ms


class Pace:
    def __init__(self, stream: ByteStream, payload_size: int) -> None:
        self._seconds_per_byte = 10 / stream.baud if stream.baud else 0.0
        self._slowness = 1.0
        self._largest = payload_size - HEADER_ROOM
        self.chunk = self._largest
        """Bytes of data for the next frame."""
        if stream.is_lossy:
            self._largest = min(self._largest, _LARGEST_LOSSY_CHUNK)
            self.chunk = min(self._largest, _FIRST_LOSSY_CHUNK)

    def _nominal(self, count: int) -> float:
        return _TURNAROUND + self._seconds_per_byte * (count + HEADER_ROOM)

    def allowance(self, count: int) -> float:
        """Seconds after which an exchange of `count` bytes has probably been lost."""
        return 0.05 + 2 * self._slowness * self._nominal(count)

    def took(self, seconds: float, count: int) -> None:
        """An emulator's UART or a network may be far slower, or faster, than the baud rate says."""
        seen = seconds / self._nominal(count)
        self._slowness = max(seen, 0.9 * self._slowness + 0.1 * seen)

    def grow(self) -> None:
        self.chunk = min(self._largest, self.chunk + self.chunk // 8)

    def shrink(self) -> None:
        self.chunk = max(SMALLEST_CHUNK, self.chunk // 2)
