"""A `Decoder` of RV32, from the RISC-V Unprivileged ISA's base and compressed encodings."""

from collections.abc import Iterator, Sequence

from kernelrig.binary.encoding import Halfwords, Instruction, signed

_IMMEDIATE, _AUIPC, _LUI, _BRANCH, _JALR, _JAL = 0x13, 0x17, 0x37, 0x63, 0x67, 0x6F


def size(first: int) -> int:
    return 4 if first & 3 == 3 else 2


def instructions(code: Sequence[Halfwords]) -> Iterator[Instruction]:
    for address, first, second in code:
        if first not in (0, 1):
            is_branch = first & 0x7F == _BRANCH or first & 0xC003 == 0xC001
            yield Instruction(address, size(first), is_branch, _constant(first, second))


def _constant(first: int, second: int) -> int | None:
    """Of an operation with an immediate, or of C.LI."""
    if first & 0x7F == _IMMEDIATE:
        return signed(second >> 4, 12)
    return signed(first >> 7 & 32 | first >> 2 & 31, 6) if first & 0xE003 == 0x4001 else None


def far_offset(first: int, second: int) -> int | None:
    word = first | second << 16
    if word & 0x7F == _JAL:
        middle = word & 0xFF000 | (word >> 20 & 1) << 11 | (word >> 21 & 0x3FF) << 1
        return signed(word >> 31 << 20 | middle, 21)
    if word & 0x6003 == 0x2001:
        # C.J and C.JAL hold these bits of the offset, from bit 2 of the instruction upwards.
        places = (5, 1, 2, 3, 7, 6, 10, 8, 9, 4, 11)
        return signed(sum((word >> at & 1) << bit for at, bit in enumerate(places, 2)), 12)
    return None


def calls_through_register(first: int) -> bool:
    return first & 0xF07F == 0x9002 or first & 0x7F == _JALR


def formed_numbers(code: Sequence[Halfwords]) -> Iterator[int]:
    """Those that a LUI or an AUIPC begins, and an ADDI or a JALR ends."""
    highs = {}
    for address, first, second in code:
        word, operation = first | second << 16, first & 0x7F
        if operation in (_LUI, _AUIPC):
            highs[word >> 7 & 31] = (word & ~0xFFF) + address * (operation == _AUIPC)
        elif operation in (_IMMEDIATE, _JALR) and (high := highs.get(word >> 15 & 31)) is not None:
            yield high + signed(word >> 20, 12) & 0xFFFFFFFF
