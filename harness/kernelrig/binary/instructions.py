"""Where the instructions of Thumb or RV32 code lie, and which of them branch on a condition.

From the Armv8-M Architecture Reference Manual, C2.4, and the RISC-V Unprivileged ISA's base and
compressed encodings. Nothing else is decoded, but for compared constants.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple


class Instruction(NamedTuple):
    address: int
    size: int
    is_branch: bool
    """Whether it jumps or goes straight on, by a condition."""
    constant: int | None
    """A small number that it compares with or loads, which a search may try as a value."""


def _halfwords(code: bytes) -> list[int]:
    return [*struct.unpack_from(f"<{len(code) // 2}H", code), 0]


def thumb(code: bytes, start: int) -> Iterator[Instruction]:
    """NOPs are left out, since they mostly pad what nothing reaches."""
    words, at, conditional = _halfwords(code), 0, 0
    while at < len(words) - 1:
        first, second = words[at], words[at + 1]
        is_wide = first >> 11 >= 0x1D
        if is_wide:
            is_control = first >> 11 == 0x1E and second >> 15
            is_loop = is_control and second & 0xF001 == 0xC001 and _is_loop_branch(first)
            branches = is_loop or (is_control and not second & 0x5000 and first >> 7 & 7 != 7)
            # B, POP with the pc, and LDR into the pc.
            jumps = (
                (is_control and second & 0x5000 == 0x1000)
                or (first == 0xE8BD and second >> 15)
                or (first == 0xF85D and second >> 12 == 15)
            )
        else:
            branches = (first >> 12 == 0xD and first >> 9 & 7 != 7) or first & 0xF500 == 0xB100
            jumps = first >> 11 == 0x1C or first >> 7 == 0x8E or first >> 8 == 0xBD
        if first != 0xBF00 and (first, second) != (0xF3AF, 0x8000):
            constant = _wide_constant(first, second) if is_wide else _narrow_constant(first)
            is_branch = bool(branches or (jumps and conditional))
            yield Instruction(start + 2 * at, 4 if is_wide else 2, is_branch, constant)
        conditional = max(0, conditional - 1)
        if first >> 8 == 0xBF and (mask := first & 15):
            # An IT instruction. Its mask's lowest set bit says how many it governs.
            conditional = 5 - (mask & -mask).bit_length()
        at += 1 + is_wide


def _is_loop_branch(first: int) -> bool:
    """LE and LETP, which end a loop, and WLS and WLSTP, which may skip one."""
    return first in (0xF00F, 0xF01F) or (first & 0xFF80 == 0xF000 and first & 15 != 15)


def _narrow_constant(word: int) -> int | None:
    """Of MOVS, CMP, ADDS or SUBS."""
    return word & 0xFF if word >> 13 == 1 else None


def _wide_constant(first: int, second: int) -> int | None:
    """Of any data-processing instruction with an immediate, where that is a plain number."""
    if first >> 11 != 0x1E or second >> 15:
        return None
    twelve = (first >> 10 & 1) << 11 | (second >> 12 & 7) << 8 | second & 0xFF
    if first & 0x3F0 == 0x240:
        return (first & 15) << 12 | twelve
    if first & 0x200 or twelve < 0x100:
        return twelve
    return (0x80 | twelve & 0x7F) << 32 - (twelve >> 7) if twelve >= 0xC00 else None


def riscv(code: bytes, start: int) -> Iterator[Instruction]:
    words, at = _halfwords(code), 0
    while at < len(words) - 1:
        first, is_wide = words[at], words[at] & 3 == 3
        if is_wide:
            is_branch = first & 0x7F == 0x63
            constant = _signed(words[at + 1] >> 4, 12) if first & 0x7F == 0x13 else None
        else:
            is_branch = first & 0xC003 == 0xC001
            constant = (
                _signed(first >> 7 & 32 | first >> 2 & 31, 6) if first & 0xE003 == 0x4001 else None
            )
        if first not in (0, 1):
            yield Instruction(start + 2 * at, 4 if is_wide else 2, is_branch, constant)
        at += 1 + is_wide


def _signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)
