"""Whose the content of a chip's flash is. Only what is blank or ours is replaced unasked."""

import struct
from collections.abc import Iterator
from typing import Any

from kernelrig.targets.probe.progress import Progress

_SIGNATURE, _SIGNATURE_AT = b"KRIG", 36
"""As firmware/arch/cortex-m/vectors.c has them. The address of the image's end follows."""
_LARGEST_BLOCK = 1024


def our_image(target: Any, start: int) -> range:
    """The addresses of the image of ours that begins at `start`. Empty if there is none."""
    signature, end = struct.unpack("<4sI", _read(target, start + _SIGNATURE_AT, 8) or bytes(8))
    is_ours = signature == _SIGNATURE and _region(target, end - 1) is not None
    return range(start, end if is_ours else start)


def first_foreign_byte(target: Any, stored: dict[int, bytes], ours: range) -> int | None:
    """In the sectors that writing `stored` erases: one that is not blank, ours or rewritten."""
    blocks = sorted(
        {each for at, data in stored.items() for each in _blocks(target, at, len(data))}
    )
    progress = Progress("checking that the flash is blank")
    for done, (start, size) in enumerate(blocks):
        progress(done / len(blocks))
        if start in ours and start + size - 1 in ours:
            continue
        blank = _region(target, start).erased_byte_value
        for address, byte in enumerate(_read(target, start, size), start):
            if byte != blank and address not in ours and byte != _byte_at(stored, address):
                return address
    return None


def blanked(target: Any, addresses: range) -> bytes:
    return bytes([_region(target, addresses.start).erased_byte_value]) * len(addresses)


def _byte_at(stored: dict[int, bytes], address: int) -> int | None:
    parts = (data[address - at] for at, data in stored.items() if 0 <= address - at < len(data))
    return next(parts, None)


def _region(target: Any, address: int) -> Any:
    region = target.memory_map.get_region_for_address(address)
    return region if region and region.is_flash else None


def _blocks(target: Any, address: int, count: int) -> Iterator[tuple[int, int]]:
    """The start and the size of each piece of the sectors that hold these bytes."""
    end = address + count
    while address < end:
        flash = _region(target, address).flash
        sector, page = flash.get_sector_info(address), flash.get_page_info(address)
        address, size = sector.base_addr + sector.size, min(page.size, sector.size, _LARGEST_BLOCK)
        yield from ((at, min(size, address - at)) for at in range(sector.base_addr, address, size))


def _read(target: Any, address: int, count: int) -> bytes:
    """Nothing for flash with error correction, which cannot be read while it is erased."""
    from pyocd.core.exceptions import TransferFaultError

    try:
        return bytes(target.read_memory_block8(address, count))
    except TransferFaultError:
        if _region(target, address).are_erased_sectors_readable:
            raise
        return b""
