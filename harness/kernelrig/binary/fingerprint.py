"""What an object file makes a device do, as digests that two builds of one source share.

Debug information and the text of messages are left out. Both hold the path of the source, so they
differ between two checkouts of the same code.
"""

import hashlib
from collections import defaultdict
from typing import NamedTuple

from kernelrig.binary.elf import Elf, Relocation, Symbol

_ABOUT_THE_CODE = (".ARM.ex", ".eh_frame", ".note")
_ADDRESS_BYTES = 4


class Fingerprint(NamedTuple):
    functions: dict[str, bytes]
    rest: bytes
    """Of its data, and of any code that lies in no function."""


def fingerprint(elf: Elf) -> Fingerprint:
    by_section: dict[int, list[Symbol]] = defaultdict(list)
    for symbol in (each for each in elf.symbols if each.is_function and each.size):
        by_section[symbol.section].append(symbol)
    relocations, functions, rest = elf.relocations(), {}, []
    for number, section in elf.by_number.items():
        if section.holds_strings or elf.name_of(section).startswith(_ABOUT_THE_CODE):
            continue
        content, references = bytearray(elf.bytes_of(section)), []
        for each in relocations.get(number, ()):
            if name := _target_of(elf, each):
                references.append((each.offset, each.kind, name, each.addend))
            else:
                content[each.offset : each.offset + _ADDRESS_BYTES] = bytes(_ADDRESS_BYTES)
        for symbol in by_section[number]:
            start, end = symbol.address, symbol.address + symbol.size
            own = [(at - start, *what) for at, *what in references if start <= at < end]
            functions[symbol.name] = _digest(content[start:end], own)
        if not by_section[number]:
            rest.append(_digest(content, (section.size, references)))
    return Fingerprint(functions, _digest(b"".join(rest), ()))


def _target_of(elf: Elf, relocation: Relocation) -> str | None:
    """None for a string. A compiler numbers its own labels, so those go by where they lie."""
    symbol = relocation.symbol
    home = elf.by_number.get(symbol.section)
    if symbol.is_global or symbol.is_function or not home:
        return symbol.name or "none"
    return None if home.holds_strings else f"{elf.name_of(home)}+{symbol.address}"


def _digest(content: bytes | bytearray, references: object) -> bytes:
    return hashlib.sha256(content + ascii(references).encode()).digest()
