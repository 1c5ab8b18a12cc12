"""The symbols and sections of a little-endian ELF file.

pyelftools takes seconds for a TFLM library's tables, so these are read as arrays.
"""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_SYMBOL_TABLE, _OCCUPIES_MEMORY, _EXECUTABLE, _FUNCTION = 2, 2, 4, 2
_WRITABLE, _RISCV = 1, 243
_DATA, _WEAK, _NO_BITS, _NOTE, _COMMON = 1, 2, 8, 7, 0xFFF2
_ELF_32, _ELF_64 = b"\x7fELF\x01\x01\x01", b"\x7fELF\x02\x01\x01"


class Symbol(NamedTuple):
    name: str
    address: int
    size: int
    is_function: bool
    is_global: bool


class GlobalSymbol(NamedTuple):
    name: str
    size: int
    is_defined: bool
    is_data: bool
    is_weak: bool
    info_at: int
    """Where in the file its binding and type are."""


class ElfSection(NamedTuple):
    address: int
    size: int
    is_code: bool
    offset: int
    """In the file."""
    is_writable: bool = False


def is_elf_32(content: bytes) -> bool:
    return content.startswith(_ELF_32)


def is_elf(content: bytes) -> bool:
    return content.startswith((_ELF_32, _ELF_64))


def is_riscv(elf: bytes) -> bool:
    return elf[18] == _RISCV


def _headers(elf: bytes, start: int = 0) -> list[tuple[int, ...]]:
    is_32 = elf.startswith(_ELF_32, start)
    table, header = ("<32xI10x2H", "<10I") if is_32 else ("<40xQ10x2H", "<2I4Q2I2Q")
    offset, size, count = struct.unpack_from(table, elf, start)
    return [struct.unpack_from(header, elf, start + offset + i * size) for i in range(count)]


def sections(elf: bytes) -> list[ElfSection]:
    """Those that take up memory on the device."""
    return [
        ElfSection(address, size, bool(flags & _EXECUTABLE), offset, bool(flags & _WRITABLE))
        for _, _, flags, address, offset, size, *_ in _headers(elf)
        if flags & _OCCUPIES_MEMORY and size
    ]


def symbols(elf: bytes, start: int = 0) -> Iterator[Symbol]:
    """Those that it defines. A Thumb function's address is given without its lowest bit."""
    headers = _headers(elf, start)
    for _, kind, _, _, offset, size, link, *_ in headers:
        if kind != _SYMBOL_TABLE:
            continue
        names, table = start + headers[link][4], elf[start + offset : start + offset + size]
        for name, address, length, about, _, section in struct.iter_unpack("<3I2BH", table):
            if section and name:
                text = elf[names + name : elf.index(0, names + name)].decode(errors="replace")
                is_function = about & 15 == _FUNCTION
                yield Symbol(text, address & ~is_function, length, is_function, about >> 4 > 0)


def global_symbols(elf: bytes) -> Iterator[GlobalSymbol]:
    """Those that it defines for other files, and those that it needs from them."""
    headers, is_32 = _headers(elf), is_elf_32(elf)
    for _, kind, _, _, offset, size, link, first_global, _, width in headers:
        if kind != _SYMBOL_TABLE:
            continue
        names = headers[link][4]
        for at in range(offset + first_global * width, offset + size, width):
            if is_32:
                name, length, about, section = struct.unpack_from("<I4xIBxH", elf, at)
            else:
                name, about, section, length = struct.unpack_from("<IBxH8xQ", elf, at)
            text = elf[names + name : elf.index(0, names + name)].decode(errors="replace")
            is_weak = about >> 4 == _WEAK or section == _COMMON
            facts = bool(section), about & 15 == _DATA, is_weak, at + (12 if is_32 else 4)
            yield GlobalSymbol(text, length, *facts)


def loaded_content(elf: bytes) -> list[bytes | int]:
    """Each section's bytes, or size if it has none. The build id covers more, so it is left out."""
    return [
        size if kind == _NO_BITS else elf[offset : offset + size]
        for _, kind, flags, _, offset, size, *_ in _headers(elf)
        if flags & _OCCUPIES_MEMORY and size and kind != _NOTE
    ]


def names_defined_in(path: Path) -> set[str]:
    """By an object file, or by any member of an archive."""
    content = path.read_bytes()
    # A member follows a header that ends in these two characters.
    members = re.finditer(rb"(?:\A|`\n)(?=" + _ELF_32 + rb")", content)
    return {symbol.name for member in members for symbol in symbols(content, member.end())}
