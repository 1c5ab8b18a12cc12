"""Whether a board runs a given image, by the GNU build id that the linker hashes from all of it."""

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


def build_id(elf: Path) -> str:
    """In hexadecimal; empty if the image has none."""
    try:
        with elf.open("rb") as file:
            sections = (s for s in ELFFile(file).iter_sections() if isinstance(s, NoteSection))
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
