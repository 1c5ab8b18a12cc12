"""A `Decoder` of Thumb, from the Armv8-M Architecture Reference Manual, C2.2 to C2.4."""

from collections.abc import Iterator, Sequence

from kernelrig.binary.encoding import Halfwords, Instruction, signed


def size(first: int) -> int:
    return 4 if first >> 11 >= 0x1D else 2


def instructions(code: Sequence[Halfwords]) -> Iterator[Instruction]:
    conditional = 0
    for address, first, second in code:
        if first != 0xBF00 and (first, second) != (0xF3AF, 0x8000):
            is_branch = _branches(first, second) or (conditional > 0 and _jumps(first, second))
            yield Instruction(address, size(first), is_branch, _constant(first, second))
        conditional = max(0, conditional - 1)
        if first >> 8 == 0xBF and (mask := first & 15):
            # An IT instruction. Its mask's lowest set bit says how many it governs.
            conditional = 5 - (mask & -mask).bit_length()


def _is_control(first: int, second: int) -> bool:
    """Whether it is among the long encodings of branches."""
    return first >> 11 == 0x1E and second >> 15 == 1


def _is_long_branch(first: int, second: int) -> bool:
    """B with a condition."""
    return _is_control(first, second) and not second & 0x5000 and first >> 7 & 7 != 7


def _branches(first: int, second: int) -> bool:
    """By a condition of its own."""
    if size(first) == 2:
        return (first >> 12 == 0xD and first >> 9 & 7 != 7) or first & 0xF500 == 0xB100
    # LE and LETP end a loop, and WLS and WLSTP may skip one.
    is_loop = first in (0xF00F, 0xF01F) or (first & 0xFF80 == 0xF000 and first & 15 != 15)
    return (is_loop and second & 0xF001 == 0xC001) or _is_long_branch(first, second)


def _jumps(first: int, second: int) -> bool:
    """B, BX, POP with the pc, or LDR into the pc."""
    if size(first) == 2:
        return first >> 11 == 0x1C or first >> 7 == 0x8E or first >> 8 == 0xBD
    return (
        (_is_control(first, second) and second & 0x5000 == 0x1000)
        or (first == 0xE8BD and second >> 15 == 1)
        or (first == 0xF85D and second >> 12 == 15)
    )


def _twelve_bits(first: int, second: int) -> int:
    return (first >> 10 & 1) << 11 | (second >> 12 & 7) << 8 | second & 0xFF


def _constant(first: int, second: int) -> int | None:
    """Of a data-processing instruction with an immediate, where that is a plain number."""
    if first >> 13 == 1:
        return first & 0xFF
    if first >> 11 != 0x1E or second >> 15:
        return None
    twelve = _twelve_bits(first, second)
    if first & 0x3F0 == 0x240:
        return (first & 15) << 12 | twelve
    if first & 0x200 or twelve < 0x100:
        return twelve
    return (0x80 | twelve & 0x7F) << 32 - (twelve >> 7) if twelve >= 0xC00 else None


def far_offset(first: int, second: int) -> int | None:
    if first >> 11 == 0x1C:
        return 4 + signed(first & 0x7FF, 11) * 2
    sign, j1, j2, low = first >> 10 & 1, second >> 13 & 1, second >> 11 & 1, second & 0x7FF
    if _is_control(first, second) and second & 0x1000:
        high = sign << 12 | (j1 ^ sign ^ 1) << 11 | (j2 ^ sign ^ 1) << 10 | first & 0x3FF
        return 4 + signed(high << 11 | low, 24) * 2
    if _is_long_branch(first, second):
        return 4 + signed((sign << 8 | j2 << 7 | j1 << 6 | first & 0x3F) << 11 | low, 20) * 2
    return None


def calls_through_register(first: int) -> bool:
    return first & 0xFF87 == 0x4780


def formed_numbers(code: Sequence[Halfwords]) -> Iterator[int]:
    """By a MOVW and a MOVT."""
    lows = {}
    for _, first, second in code:
        if first & 0xFB70 == 0xF240 and not second >> 15:
            half, register = (first & 15) << 12 | _twelve_bits(first, second), second >> 8 & 15
            if not first & 0x80:
                lows[register] = half
            elif register in lows:
                yield half << 16 | lows[register]
