"""The flash that a kernel takes, found by following the calls and addresses in a firmware."""

import bisect
import re
import struct
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from kernelrig.binary.cpp_names import plain_name
from kernelrig.binary.elf import Symbol, is_elf_32, sections, symbols
from kernelrig.binary.machine_code import MachineCode, signed

_KERNEL = re.compile(r"kr_(?:stock|kernel|custom_kernel)_(\w+)|tflite::(?:\w+::)*Register_(\w+)")
_ENTRY = "kr_reset_handler"


def code_sizes(elf: Path, ops: Iterable[str], registrations: Mapping[str, str]) -> dict[str, int]:
    """Bytes of functions and named tables that each kernel needs, and the engine alone does not.

    What two kernels share counts for both. An operator whose kernel has no known name is left out.
    """
    if not is_elf_32(content := elf.read_bytes()):
        return {}
    image = _Image(content)
    chosen = {name.rpartition("::")[2]: op for op, name in registrations.items()}
    kernels: dict[str, list[Symbol]] = {}
    for symbol in image.symbols:
        name = plain_name(symbol.name)
        found = _KERNEL.fullmatch(name)
        if op := chosen.get(name.rpartition("::")[2]) or (found and (found[1] or found[2])):
            kernels.setdefault(_folded(op), []).append(symbol)
    every = {symbol for listed in kernels.values() for symbol in listed}
    engine = image.reached([each for each in image.symbols if each.name == _ENTRY], every) - every
    return {
        op: sum(map(image.flash_bytes, image.reached(kernels[_folded(op)], engine) - engine))
        for op in ops
        if _folded(op) in kernels
    }


def _folded(op: str) -> str:
    """TFLM registers SignalOverlapAdd as OVERLAP_ADD."""
    return op.replace("_", "").casefold().removeprefix("signal")


class _Image:
    def __init__(self, elf: bytes) -> None:
        self._code, defined = MachineCode(elf), list(symbols(elf))
        self._flash = [each for each in sections(elf) if not each.is_writable]
        sized = {each.address: each for each in sorted(defined, key=lambda s: s.size) if each.size}
        self._starts = sorted(sized)
        self.symbols = [sized[start] for start in self._starts]
        # An assembler marks where data begins among the code with $d, and its end with another $.
        self._marks = sorted((s.address, s.name[1] == "d") for s in defined if _is_mark(s.name))

    def flash_bytes(self, symbol: Symbol) -> int:
        is_in_flash = any(0 <= symbol.address - each.address < each.size for each in self._flash)
        return symbol.size * is_in_flash

    def reached(self, roots: list[Symbol], but_not_through: set[Symbol]) -> set[Symbol]:
        found, waiting = {*roots}, [*roots]
        while waiting:
            for symbol in self._referred_to(waiting.pop()):
                if symbol and symbol not in found and symbol not in but_not_through:
                    found.add(symbol)
                    waiting.append(symbol)
        return found

    def _holding(self, address: int) -> Symbol | None:
        symbol = self.symbols[bisect.bisect_right(self._starts, address) - 1]
        return symbol if 0 <= address - symbol.address < symbol.size else None

    def _pointed_at(self, number: int) -> Symbol | None:
        """Flash often starts at 0, so a number counts only if it is just what a pointer would be.

        That is a symbol's start, with the Thumb bit for a function, or the first entry of a vtable.
        """
        if not (symbol := self._holding(number)) or not symbol.address:
            return None
        offset = not self._code.is_riscv if symbol.is_function else 8 * ("_ZTV" in symbol.name)
        return symbol if number == symbol.address + offset else None

    def _referred_to(self, symbol: Symbol) -> Iterator[Symbol | None]:
        start, end = symbol.address, symbol.address + symbol.size
        if not self.flash_bytes(symbol):
            return
        low, high = (bisect.bisect_left(self._marks, (at, False)) for at in (start, end))
        parts = [(start, not symbol.is_function), *self._marks[low:high]]
        for (first, is_data), (last, _) in zip(parts, [*parts[1:], (end, True)], strict=True):
            if is_data:
                words = self._code.read(first + -first % 4, max(0, last - first - -first % 4))
                numbers = struct.unpack_from(f"<{len(words) // 4}I", words)
                yield from map(self._pointed_at, numbers)
                continue
            addresses = self._code.addresses(first, last - first)
            targets = filter(None, map(self._code.far_target, addresses))
            yield from (self._holding(target) for target in targets if not start <= target < end)
            pairs = _riscv_constants if self._code.is_riscv else _thumb_constants
            yield from map(self._pointed_at, pairs(self._code, addresses))


def _is_mark(name: str) -> bool:
    return name[:2] in ("$d", "$t", "$x")


def _thumb_constants(code: MachineCode, addresses: list[int]) -> Iterator[int]:
    """Those that a MOVW and a MOVT put together."""
    lows = {}
    for first, second in map(code.halfwords, addresses):
        if first & 0xFB70 == 0xF240 and not second >> 15:
            half = (first & 15) << 12 | (first & 0x400) << 1 | (second & 0x7000) >> 4 | second & 255
            if not first & 0x80:
                lows[second >> 8 & 15] = half
            elif (low := lows.get(second >> 8 & 15)) is not None:
                yield half << 16 | low


def _riscv_constants(code: MachineCode, addresses: list[int]) -> Iterator[int]:
    """Those that a LUI or an AUIPC begins, and an ADDI or a JALR ends."""
    highs = {}
    for address in addresses:
        first, second = code.halfwords(address)
        word, operation = first | second << 16, first & 0x7F
        if operation in (0x37, 0x17):
            highs[word >> 7 & 31] = (word & ~0xFFF) + address * (operation == 0x17)
        elif operation in (0x13, 0x67) and (high := highs.get(word >> 15 & 31)) is not None:
            yield high + signed(word >> 20, 12) & 0xFFFFFFFF
