"""Reads and writes FlatBuffers (flatbuffers.dev/internals) whose table fields fit in 32 bits.

The flatbuffers package moves a number at a time, which takes longer than running most cases.
"""

import functools
import struct
from collections.abc import Sequence
from typing import Any

_LARGEST_ALIGNMENT = 16
_MOST_FIELDS = 16
_UINT = struct.Struct("<I")


class Offset(int):
    """Where something starts, counted back from the end of the file."""


class Writer:
    """The file grows towards its start, so whatever a table points to is written before it."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []
        self._size = 0
        self._vtables: dict[tuple[bool, ...], int] = {}

    def _prepend(self, data: bytes) -> Offset:
        self._parts.append(data)
        self._size += len(data)
        return Offset(self._size)

    def vector(self, content: bytes, count: int, alignment: int = 4) -> Offset:
        padding = bytes(-(self._size + len(content)) % alignment)
        return self._prepend(struct.pack("<I", count) + content + padding)

    def numbers(self, code: str, values: Sequence[float]) -> Offset:
        """`code` is struct's, for an element of 4 or 8 bytes."""
        content = struct.pack(f"<{len(values)}{code}", *values)
        return self.vector(content, len(values), 8 if code == "q" else 4)

    def text(self, text: str) -> Offset:
        return self.vector(text.encode() + b"\0", len(text.encode()))

    def offsets(self, targets: Sequence[Offset]) -> Offset:
        first = self._size + 4 * len(targets)
        return self.numbers("I", [first - 4 * i - target for i, target in enumerate(targets)])

    def table(self, *fields: int) -> Offset:
        """Fields in the schema's order. A 0 is left out, so it must be the field's default."""
        layout = tuple(map(bool, fields))
        if layout not in self._vtables:
            self._vtables[layout] = self._prepend(_vtable(layout))
        present = [field for field in fields if field]
        start = self._size + 4 + 4 * len(present)
        values = [start - 4 * i - f if type(f) is Offset else f for i, f in enumerate(present, 1)]
        return self._prepend(
            struct.pack(f"<{1 + len(values)}i", self._vtables[layout] - start, *values)
        )

    def embed(self, other: bytes) -> Offset:
        """The root table of a finished FlatBuffer, whose size is a multiple of its alignment."""
        self._prepend(bytes(-self._size % 8))
        return Offset(self._prepend(other[4:]) + 4 - int.from_bytes(other[:4], "little"))

    def finish(self, root: Offset, identifier: bytes) -> bytes:
        head = identifier + bytes(-(self._size + 8) % _LARGEST_ALIGNMENT)
        root_position = 4 + len(head) + self._size - root
        return b"".join((struct.pack("<I", root_position), head, *reversed(self._parts)))


@functools.cache
def _vtable(layout: tuple[bool, ...]) -> bytes:
    slots = [4 * sum(layout[: i + 1]) if present else 0 for i, present in enumerate(layout)]
    while slots and not slots[-1]:
        slots.pop()
    entries = [4 + 2 * len(slots), 4 + 4 * sum(layout), *slots] + [0] * (len(slots) % 2)
    return struct.pack(f"<{len(entries)}H", *entries)


class Table:
    """Fields are numbered as in the schema. Raises struct.error or ValueError at a bad offset."""

    def __init__(self, file: bytes, pointer: int = 0) -> None:
        """The table to which the offset at `pointer` leads: by default, the root."""
        self._file = file
        self.position = pointer + _UINT.unpack_from(file, pointer)[0]
        vtable = self.position - struct.unpack_from("<i", file, self.position)[0]
        if vtable < 0:
            raise ValueError("an offset leads before its start")
        count = struct.unpack_from("<H", file, vtable)[0] // 2 - 2
        self._slots = struct.unpack_from(f"<{min(count, _MOST_FIELDS)}H", file, vtable + 4)

    def __contains__(self, field: int) -> bool:
        return field < len(self._slots) and self._slots[field] != 0

    def scalar(self, field: int, code: str, default: int = 0) -> int:
        if field not in self:
            return default
        return int(
            struct.unpack_from(f"<{code}", self._file, self.position + self._slots[field])[0]
        )

    def table(self, field: int) -> "Table | None":
        return Table(self._file, self.position + self._slots[field]) if field in self else None

    def _vector(self, field: int, width: int, limit: int) -> range:
        """The position of each element."""
        if field not in self:
            return range(0)
        pointer = self.position + self._slots[field]
        head = pointer + _UINT.unpack_from(self._file, pointer)[0]
        (count,) = _UINT.unpack_from(self._file, head)
        if head + 4 + count * width > len(self._file):
            raise ValueError(f"a list of {count} items runs past its end")
        if count > limit:
            raise ValueError(f"a list of {count} items, where the limit is {limit}")
        return range(head + 4, head + 4 + count * width, width)

    def numbers(self, field: int, code: str, limit: int) -> tuple[Any, ...]:
        places = self._vector(field, struct.calcsize(code), limit)
        return struct.unpack_from(f"<{len(places)}{code}", self._file, places.start)

    def content(self, field: int) -> memoryview:
        places = self._vector(field, 1, len(self._file))
        return memoryview(self._file)[places.start : places.stop]

    def tables(self, field: int, limit: int) -> list["Table"]:
        return [Table(self._file, pointer) for pointer in self._vector(field, 4, limit)]
