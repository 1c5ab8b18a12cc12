"""Whether a board runs a given image, by a build id that is hashed from all of it."""

import hashlib
import io
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import NoteSection

from kernelrig.errors import InputError, RigError
from kernelrig.link.channel import Channel
from kernelrig.link.session import Session
from kernelrig.link.stream import ByteStream

_GLANCE = 1.0
_ID_IS_SHA256 = b"kr_id_is_elf_sha256\0"
"""A symbol of our ESP-IDF application, whose id is the hash that esptool puts in every image."""


def build_id(elf: Path) -> str:
    """In hexadecimal; empty if the image has none."""
    try:
        content = elf.read_bytes()
        image = ELFFile(io.BytesIO(content))
        if _ID_IS_SHA256 in content:
            return hashlib.sha256(content).hexdigest()
        sections = (s for s in image.iter_sections() if isinstance(s, NoteSection))
        notes = (note for section in sections for note in section.iter_notes())
        return next((str(n["n_desc"]) for n in notes if n["n_type"] == "NT_GNU_BUILD_ID"), "")
    except OSError as error:
        raise InputError(f"cannot read the image {elf}: {error.strerror}") from None
    except ELFError as error:
        raise InputError(f"{elf} is not an ELF file ({error}): give the linker's output") from None


def is_running(elf: Path, connect: Callable[[], ByteStream]) -> bool:
    """False in any doubt, since flashing again does no harm."""
    if not (wanted := build_id(elf)):
        return False
    try:
        with closing(connect()) as stream:
            return Session(Channel(stream), _GLANCE).engine.build_id == wanted
    except RigError:
        return False
