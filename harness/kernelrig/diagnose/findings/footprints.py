"""The code that each trial ran, and so the code that only failing cases run."""

import bisect
import functools
import operator
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from kernelrig.coverage.code_map import CodeMap
from kernelrig.tflite import Array

_SAMPLE = 80
_NEARLY_ALL, _HARDLY_ANY = 0.9, 0.1


class SourceLine(NamedTuple):
    file: str
    number: int


class TestedCode:
    """The instructions of the code under test, in the order of their addresses."""

    def __init__(self, code_map: CodeMap) -> None:
        placed = sorted(
            (each.address, line, function.name)
            for function in code_map.functions
            for each, line in zip(function.instructions, function.lines, strict=True)
        )
        self.addresses = [address for address, _, _ in placed]
        self._placed, self._files = placed, code_map.files

    def within(self, start: int, size: int) -> range:
        return range(*(bisect.bisect_left(self.addresses, at) for at in (start, start + size)))

    def line(self, instruction: int) -> SourceLine:
        """Code without a line table has its function in place of a file."""
        _, (file, number), function = self._placed[instruction]
        return SourceLine(self._files[file] or function, number)

    def lines_in(self, footprint: bytes) -> set[SourceLine]:
        blocks = np.frombuffer(footprint, ">u4").reshape(-1, 2).tolist()
        return {self.line(each) for block in blocks for each in self.within(*block)}


class TellingLine(NamedTuple):
    """A line that sets failing cases apart from their passing neighbours."""

    line: SourceLine
    address: int
    contrast: float
    """The share of failing cases that run it, less that of passing ones."""
    is_exclusive: bool
    """Whether passing cases run no other copy of the line either."""
    instructions: int


class Footprints:
    """Those of one operator's trials. A set of instructions is the bits of an integer."""

    def __init__(self, code: TestedCode) -> None:
        self._code = code
        self._by_row: dict[int, int] = {}
        self._blocks: dict[int, int] = {}
        self._bits: dict[int, int] = {}
        """For each instruction that has run, its bit."""

    def add(self, row: int, footprint: bytes) -> None:
        blocks = np.frombuffer(footprint, ">u8").tolist()
        for block in set(blocks) - self._blocks.keys():
            inside = self._code.within(block >> 32, block & 0xFFFFFFFF)
            self._blocks[block] = sum(
                1 << self._bits.setdefault(i, len(self._bits)) for i in inside
            )
        self._by_row[row] = functools.reduce(operator.or_, map(self._blocks.__getitem__, blocks), 0)

    def traced(self, marks: Array) -> list[int]:
        return [row for row in np.flatnonzero(marks).tolist() if row in self._by_row]

    def run_by_any(self, rows: Iterable[int]) -> Array:
        union = functools.reduce(operator.or_, (self._by_row[row] for row in rows), 0)
        return np.asarray(self._marks([union])[0])

    def run_by_nearly_all(self, rows: Sequence[int]) -> Array:
        return self._shares(rows) >= _NEARLY_ALL

    def has_run(self, address: int, rows: Iterable[int]) -> bool | None:
        """None for an address outside the code under test."""
        # A call's site is given by its last byte.
        bits = [self._bits[i] for i in self._code.within(address - 3, 4)[-1:] if i in self._bits]
        return bool(self.run_by_any(rows)[bits[0]]) if bits else None

    def lines(self, marks: Array) -> set[SourceLine]:
        return {self._code.line(each) for each, bit in self._bits.items() if marks[bit]}

    def leads(
        self, failing: Sequence[int], near: Sequence[int], far: Sequence[int]
    ) -> list[TellingLine]:
        """`near` are the passing cases most like the failing ones, and `far` all that pass."""
        fails, nears, fars = map(self._shares, (failing, near, far))
        apart = (fails >= min(_NEARLY_ALL, fails.max(initial=1))) & (nears <= _HARDLY_ANY)
        if not apart.any():
            # Each type, or each branch of a condition, may have a copy of the line for itself.
            apart = (fails >= 0.25) & ~self.run_by_any(far)
        shared = self.lines(self.run_by_any(far))
        found: dict[SourceLine, TellingLine] = {}
        for instruction, bit in sorted(self._bits.items()):
            if apart[bit]:
                line, contrast = self._code.line(instruction), float(fails[bit] - fars[bit])
                new = TellingLine(
                    line, self._code.addresses[instruction], contrast, line not in shared, 0
                )
                old = found.get(line, new)
                best = max(old, new, key=lambda each: each.contrast)
                found[line] = best._replace(instructions=old.instructions + 1)
        return [*found.values()]

    def _shares(self, rows: Sequence[int]) -> Array:
        sample = [self._by_row[row] for row in rows[:: len(rows) // _SAMPLE + 1]]
        return np.asarray(self._marks(sample or [0]).mean(axis=0))

    def _marks(self, sets: Sequence[int]) -> Array:
        size = len(self._bits) // 8 + 1
        packed = np.frombuffer(b"".join(each.to_bytes(size, "little") for each in sets), np.uint8)
        return np.unpackbits(packed.reshape(-1, size), axis=1, bitorder="little").view(bool)
