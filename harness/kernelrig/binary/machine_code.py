"""A firmware's Thumb or RV32 code, decoded just far enough to count it and to follow its jumps."""

import bisect
import functools
import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kernelrig.binary import riscv, thumb
from kernelrig.binary.elf import RISCV, Elf, Symbol
from kernelrig.binary.encoding import Decoder, Halfwords, Instruction


class CodeOrData(NamedTuple):
    start: int
    size: int
    is_code: bool


class MachineCode:
    def __init__(self, elf: Elf) -> None:
        self.elf, self.is_riscv = elf, elf.machine == RISCV
        self.decoder: Decoder = riscv if self.is_riscv else thumb
        self._addresses: dict[tuple[int, int], list[int]] = {}

    def halfwords(self, address: int) -> tuple[int, int]:
        """The second is no part of an instruction of two bytes."""
        first, second = struct.unpack("<2H", self.elf.read(address, 4).ljust(4, b"\0"))
        return first, second

    def size(self, address: int) -> int:
        return self.decoder.size(self.halfwords(address)[0])

    def encoded(self, start: int, size: int) -> list[Halfwords]:
        """Each instruction in a stretch of code, without one that is only partly in it."""
        words = struct.unpack_from(
            f"<{size // 2 + 1}H", self.elf.read(start, size).ljust(size + 2, b"\0")
        )
        found, at = [], 0
        while (following := at + self.decoder.size(words[at]) // 2) < len(words):
            found.append((start + 2 * at, words[at], words[at + 1]))
            at = following
        return found

    def addresses(self, start: int, size: int) -> list[int]:
        """Of those instructions."""
        if (start, size) not in self._addresses:
            self._addresses[start, size] = [each[0] for each in self.encoded(start, size)]
        return self._addresses[start, size]

    def calls_through_register(self, address: int) -> bool:
        return self.decoder.calls_through_register(self.halfwords(address)[0])

    def spans(self, start: int, end: int, is_code: bool) -> Iterator[CodeOrData]:
        """The stretches of code and of data between two addresses. `is_code` is for the first."""
        low, high = (bisect.bisect_left(self._marks, (at, False)) for at in (start, end))
        for following, is_next_code in (*self._marks[low:high], (end, False)):
            yield CodeOrData(start, following - start, is_code)
            start, is_code = following, is_next_code

    @functools.cached_property
    def _marks(self) -> list[tuple[int, bool]]:
        """An assembler marks where data begins among the code with $d, and code with $t or $x."""
        marks = (each for each in self.elf.symbols if each.name[:2] in ("$d", "$t", "$x"))
        return sorted((each.address, each.name[1] != "d") for each in marks)

    def functions(
        self, is_wanted: Callable[[Symbol], bool] = bool
    ) -> Iterator[tuple[Symbol, list[Instruction]]]:
        for section in (each for each in self.elf.sections if each.is_code):
            # Assembly may name a routine by a bare label, with no type or size.
            named = {
                each.address: each
                for each in sorted(self.elf.symbols, key=lambda each: each.size)
                if section.holds(each.address) and (each.is_function or each.is_global or each.size)
            }
            starts = sorted(named)
            ends = [*starts[1:], section.address + section.size]
            for start, following in zip(starts, ends, strict=False):
                symbol = named[start]
                if (symbol.size and not symbol.is_function) or not is_wanted(symbol):
                    continue
                end = min(following, start + symbol.size) if symbol.size else following
                parts = (self.encoded(*s[:2]) for s in self.spans(start, end, True) if s.is_code)
                if code := [each for part in parts for each in self.decoder.instructions(part)]:
                    yield symbol, code
