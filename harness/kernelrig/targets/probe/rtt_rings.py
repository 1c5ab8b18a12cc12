"""Channel 0 of a control block in the layout of SEGGER's Real Time Transfer.

pyOCD has channels of its own, which take about twice the USB transfers: they ask for the offsets
before every write, and move the ends of the data byte by byte. Transfers are what takes the time.
"""

import struct
from typing import Any

from kernelrig.errors import RigError
from kernelrig.link.stream import DeviceEndedError

_ID = b"SEGGER RTT\0\0"
_BELL_MARK = int.from_bytes(b"KRIG", "little")
_CORE_REGISTERS = range(0xE000E000, 0xE000F000, 4)
# In words: the header, which ends with the counts of rings; a ring's descriptor; and its fields.
_HEADER, _DESCRIPTOR = 6, 6
_BYTES, _SIZE, _WRITTEN, _TAKEN = 1, 2, 3, 4
_MOST_RINGS, _LARGEST_RING = 32, 1 << 20


def is_ready(target: Any, address: int) -> bool:
    return _packed(target.read_memory_block32(address, len(_ID) // 4)) == _ID


class Rings:
    """Its writes may wait in the probe's driver until something is next read."""

    def __init__(self, target: Any, address: int) -> None:
        self._target = target
        to_host, from_host = target.read_memory_block32(address + 4 * (_HEADER - 2), 2)
        if not (0 < to_host <= _MOST_RINGS and 0 < from_host <= _MOST_RINGS):
            raise RigError("the image's RTT block needs a channel each way")
        self._address, self._down_at = address + 4 * _HEADER, _DESCRIPTOR * to_host
        words = target.read_memory_block32(self._address, self._down_at + _DESCRIPTOR + 2)
        self._up, self._down = list(words[:_DESCRIPTOR]), list(words[self._down_at : -2])
        if not all(1 < ring[_SIZE] <= _LARGEST_RING for ring in (self._up, self._down)):
            raise RigError(f"the image's RTT channel 0 needs 2 to {_LARGEST_RING} bytes each way")
        self._check(self._up, self._down)
        self.bell: int = (
            words[-1] if words[-2] == _BELL_MARK and words[-1] in _CORE_REGISTERS else 0
        )
        """The address of the runner's bell, or 0."""
        # With a copy of the ring, a write can be widened to whole words.
        is_aligned = not (self._down[_BYTES] % 4 or self._down[_SIZE] % 4)
        self._grain, self._copy = 4 if is_aligned else 1, bytearray(self._down[_SIZE])

    def read(self) -> bytes:
        """All that the runner has written. It also learns how much room there is for a write."""
        words = self._target.read_memory_block32(self._address, self._down_at + _DESCRIPTOR)
        up, down = list(words[:_DESCRIPTOR]), list(words[self._down_at :])
        self._check(up, down)
        self._up, self._down = up, down
        start, end = up[_TAKEN], up[_WRITTEN]
        if start == end:
            return b""
        spans = [(start, end)] if start < end else [(start, up[_SIZE]), (0, end)]
        data = b"".join(self._fetch(up[_BYTES] + a, b - a) for a, b in spans if a < b)
        up[_TAKEN] = end
        self._target.write32(self._address + 4 * _TAKEN, end)
        return data

    def write(self, data: bytes) -> int:
        """As much as there was room for at the last `read`. Returns how much that is."""
        ring, grain = self._down, self._grain
        count = min(len(data), (ring[_TAKEN] - ring[_WRITTEN] - 1) % ring[_SIZE])
        before_wrap = min(count, ring[_SIZE] - ring[_WRITTEN])
        for at, part in ((ring[_WRITTEN], data[:before_wrap]), (0, data[before_wrap:count])):
            if part:
                self._copy[at : (end := at + len(part))] = part
                start = at - at % grain
                widened = self._copy[start : end + -end % grain]
                self._target.write_memory_block8(ring[_BYTES] + start, widened)
        if count:
            ring[_WRITTEN] = (ring[_WRITTEN] + count) % ring[_SIZE]
            self._target.write32(self._address + 4 * (self._down_at + _WRITTEN), ring[_WRITTEN])
        return count

    def _fetch(self, address: int, count: int) -> bytes:
        skip = address % 4
        words = self._target.read_memory_block32(address - skip, (skip + count + 3) // 4)
        return _packed(words)[skip : skip + count]

    def _check(self, up: list[int], down: list[int]) -> None:
        """Of each ring, the runner may change one offset and nothing else."""
        for seen, known, ours in ((up, self._up, _TAKEN), (down, self._down, _WRITTEN)):
            is_kept = all(seen[field] == known[field] for field in (_BYTES, _SIZE, ours))
            if not is_kept or max(seen[_WRITTEN], seen[_TAKEN]) >= seen[_SIZE]:
                raise DeviceEndedError("the link's control block in RAM was overwritten")


def _packed(words: list[int]) -> bytes:
    return struct.pack(f"<{len(words)}I", *words)
