"""A firmware's Thumb or RV32 code, decoded just far enough to count it and to follow its jumps.

From the Armv8-M Architecture Reference Manual, C2.2 and C2.3, and the RISC-V Unprivileged ISA's
base and compressed encodings.
"""

import struct

from kernelrig.binary.elf import is_riscv, sections


class MachineCode:
    def __init__(self, elf: bytes) -> None:
        self._elf, self._sections = elf, sections(elf)
        self.is_riscv = is_riscv(elf)
        self._blocks: dict[tuple[int, int], list[int]] = {}

    def read(self, address: int, size: int) -> bytes:
        for section in self._sections:
            if 0 <= (inside := address - section.address) < section.size:
                start = section.offset + inside
                return self._elf[start : start + min(size, section.size - inside)]
        return b""

    def halfwords(self, address: int) -> tuple[int, int]:
        """The second is no part of an instruction of two bytes."""
        first, second = struct.unpack("<2H", self.read(address, 4).ljust(4, b"\0"))
        return first, second

    def size(self, address: int) -> int:
        first, _ = self.halfwords(address)
        is_wide = first & 3 == 3 if self.is_riscv else first >> 11 >= 0x1D
        return 4 if is_wide else 2

    def addresses(self, start: int, size: int) -> list[int]:
        """Of each instruction in a stretch of code, without one that is only partly in it."""
        if (start, size) not in self._blocks:
            found, address = [], start
            while address + self.size(address) <= start + size:
                found.append(address)
                address += self.size(address)
            self._blocks[start, size] = found
        return self._blocks[start, size]

    def calls_through_register(self, address: int) -> bool:
        first, _ = self.halfwords(address)
        if self.is_riscv:
            return first & 0xF07F == 0x9002 or first & 0x7F == 0x67
        return first & 0xFF87 == 0x4780

    def far_target(self, address: int) -> int | None:
        """Where the instruction leads, if it is a call or a jump that can leave its function."""
        first, second = self.halfwords(address)
        offset = _riscv_jump(first | second << 16) if self.is_riscv else _thumb_jump(first, second)
        return None if offset is None else address + offset


def signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)


def _thumb_jump(first: int, second: int) -> int | None:
    if first >> 11 == 0x1C:
        return 4 + signed(first & 0x7FF, 11) * 2
    if first >> 11 != 0x1E or not second >> 15:
        return None
    sign, j1, j2, low = first >> 10 & 1, second >> 13 & 1, second >> 11 & 1, second & 0x7FF
    if second & 0x1000:
        high = sign << 12 | (j1 ^ sign ^ 1) << 11 | (j2 ^ sign ^ 1) << 10 | first & 0x3FF
        return 4 + signed(high << 11 | low, 24) * 2
    if not second & 0x4000 and first >> 7 & 7 != 7:
        return 4 + signed((sign << 8 | j2 << 7 | j1 << 6 | first & 0x3F) << 11 | low, 20) * 2
    return None


def _riscv_jump(word: int) -> int | None:
    if word & 0x7F == 0x6F:
        middle = word & 0xFF000 | (word >> 20 & 1) << 11 | (word >> 21 & 0x3FF) << 1
        return signed(word >> 31 << 20 | middle, 21)
    if word & 0x6003 == 0x2001:
        # C.J and C.JAL hold these bits of the offset, from bit 2 of the instruction upwards.
        places = (5, 1, 2, 3, 7, 6, 10, 8, 9, 4, 11)
        return signed(sum((word >> at & 1) << bit for at, bit in enumerate(places, 2)), 12)
    return None
