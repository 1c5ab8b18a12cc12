"""What each of the user's object files and archives defines and needs.

Only little-endian ELF is understood. Any other object is taken to define nothing.
"""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from kernelrig.binary.elf import GlobalSymbol, global_symbols, is_elf
from kernelrig.errors import InputError

_ARCHIVE, _THIN_ARCHIVE = b"!<arch>\n", b"!<thin>\n"
_MEMBER_HEADER = struct.Struct("16s32x10s2x")
_WEAK_BINDING = 2 << 4


@dataclass(frozen=True, eq=False)
class ObjectFile:
    origin: Path
    """The source or library that the target lists."""
    content: bytes
    is_member: bool
    defined: dict[str, GlobalSymbol]
    needed: set[str]

    def weakened(self, names: Iterable[str]) -> bytes:
        """Its content, changed so that another object's definitions of these take their place."""
        content = bytearray(self.content)
        for name in names:
            at = self.defined[name].info_at
            content[at] = content[at] & 15 | _WEAK_BINDING
        return bytes(content)


def objects_in(origin: Path, code: Path) -> list[ObjectFile]:
    """`code` is the library `origin` itself, or the object that this source was compiled to."""
    content = code.read_bytes()
    is_archive = content.startswith((_ARCHIVE, _THIN_ARCHIVE))
    try:
        parts = _members(content, code.parent) if is_archive else [content]
        return [_object(origin, part, is_archive) for part in parts]
    except (ValueError, LookupError, struct.error) as error:
        raise InputError(f"{origin} is truncated or corrupt: {error}") from None


def _object(origin: Path, content: bytes, is_member: bool) -> ObjectFile:
    found = list(global_symbols(content)) if is_elf(content) else []
    defined = {each.name: each for each in found if each.is_defined}
    return ObjectFile(origin, content, is_member, defined, {e.name for e in found} - defined.keys())


def _members(archive: bytes, folder: Path) -> Iterator[bytes]:
    """A thin archive holds only its tables, and names files beside it."""
    at, long_names = len(_ARCHIVE), b""
    while at + _MEMBER_HEADER.size <= len(archive):
        name, size = (field.strip() for field in _MEMBER_HEADER.unpack_from(archive, at))
        at += _MEMBER_HEADER.size
        is_table = name in (b"/", b"//", b"/SYM64/")
        if archive.startswith(_THIN_ARCHIVE) and not is_table:
            path = long_names[int(name[1:].strip(b" /")) :].partition(b"/\n")[0]
            yield (folder / path.decode()).read_bytes()
            continue
        body, at = archive[at : at + int(size)], at + int(size) + int(size) % 2
        if name == b"//":
            long_names = body
        elif not is_table:
            # BSD's format puts a long name before the content.
            yield body[int(name[3:]) :] if name.startswith(b"#1/") else body
