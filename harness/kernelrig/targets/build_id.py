"""Whether a board runs a given image, by a build id that is hashed from all of it."""

import hashlib
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from kernelrig.binary.elf import read_elf
from kernelrig.errors import RigError
from kernelrig.link.channel import Channel
from kernelrig.link.session import Session
from kernelrig.link.stream import ByteStream

_GLANCE = 1.0
_ID_IS_SHA256 = "kr_id_is_elf_sha256"
"""A symbol of our ESP-IDF application, whose id is the hash that esptool puts in every image."""


def build_id(elf: Path) -> str:
    """In hexadecimal; empty if the image has none."""
    image = read_elf(elf)
    is_hashed = _ID_IS_SHA256 in image.named
    return hashlib.sha256(image.content).hexdigest() if is_hashed else image.build_id


def is_running(elf: Path, connect: Callable[[], ByteStream]) -> bool:
    """False in any doubt, since flashing again does no harm."""
    if not (wanted := build_id(elf)):
        return False
    try:
        with closing(connect()) as stream:
            return Session(Channel(stream), _GLANCE).engine.build_id == wanted
    except RigError:
        return False
