"""The symbols and sections of a 32-bit ELF file.

pyelftools takes seconds for a TFLM library's tables, so these are read as arrays.
"""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_SYMBOL_TABLE, _OCCUPIES_MEMORY, _EXECUTABLE, _FUNCTION = 2, 2, 4, 2
_WRITABLE, _RISCV = 1, 243
_ELF_32 = b"\x7fELF\x01\x01\x01"


class Symbol(NamedTuple):
    name: str
    address: int
    size: int
    is_function: bool
    is_global: bool


class Section(NamedTuple):
    address: int
    size: int
    is_code: bool
    offset: int
    """In the file."""
    is_writable: bool = False


def is_elf_32(content: bytes) -> bool:
    return content.startswith(_ELF_32)


def is_riscv(elf: bytes) -> bool:
    return elf[18] == _RISCV


def _headers(elf: bytes, start: int = 0) -> list[tuple[int, ...]]:
    (offset,), (size, count) = (
        struct.unpack_from("<I", elf, start + 32),
        struct.unpack_from("<2H", elf, start + 46),
    )
    return [struct.unpack_from("<10I", elf, start + offset + i * size) for i in range(count)]


def sections(elf: bytes) -> list[Section]:
    """Those that take up memory on the device."""
    return [
        Section(address, size, bool(flags & _EXECUTABLE), offset, bool(flags & _WRITABLE))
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


def names_defined_in(path: Path) -> set[str]:
    """By an object file, or by any member of an archive."""
    content = path.read_bytes()
    # A member follows a header that ends in these two characters.
    members = re.finditer(rb"(?:\A|`\n)(?=" + _ELF_32 + rb")", content)
    return {symbol.name for member in members for symbol in symbols(content, member.end())}
