"""The function and the source line of a fault or an access."""

import contextlib
import functools
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from kernelrig.binary.elf import Elf, Symbol, read_elf
from kernelrig.binary.helpers import is_helper
from kernelrig.binary.source_frames import frames_at, routine_at
from kernelrig.errors import InputError, RigError
from kernelrig.outcome import Fault, Site

_LOOK_BACK = 128
"""Bytes. An instruction that has no line of its own gets that of one before it."""


def located(fault: Fault, elf_path: Path | None) -> Fault:
    """With the names of its places, where the image has them."""
    site, caller = fault.site, fault.caller
    if elf_path and site:
        site = _sites(elf_path, site.address)[0]
    if site and site.line and not is_helper(site.function or ""):
        # The return address is a sure guide only in a leaf such as memcpy, where it is most needed.
        caller = None
    elif elf_path and caller:
        call, *_ = _sites(elf_path, (caller.address & ~1) - 1)
        # A helper may have used that register for something else.
        is_junk = site and site.line and not call.function
        caller = None if is_junk else replace(call, address=caller.address)
    return replace(fault, site=site, caller=caller)


def inlined_around(elf_path: Path | None, address: int) -> tuple[str, ...]:
    """All the functions that were inlined in the one that holds this address."""
    with contextlib.suppress(InputError, RigError):
        if elf_path and (routine := routine_at(elf := read_elf(elf_path), address)):
            return _inlined_in(elf, routine)
    return ()


@functools.lru_cache(256)
def _inlined_in(elf: Elf, routine: Symbol) -> tuple[str, ...]:
    frames = frames_at(elf, range(routine.address, routine.address + routine.size, 2))
    return (*dict.fromkeys(each.function for chain in frames.values() for each in chain[1:]),)


def site_and_caller(elf_path: Path, address: int, caller: int | None) -> tuple[Site, Site | None]:
    """For an access. `caller` is the call of a helper such as memcpy, which then takes the blame.

    If the site was inlined, the second is the line of the outermost function that it came from.
    """
    site, *outer = _sites(elf_path, caller or address)
    return site, replace(outer[-1], inlined_in=None) if outer else None


def _sites(elf_path: Path, address: int) -> list[Site]:
    """The place in each function that was inlined at the address, from the innermost outwards."""
    try:
        return _sites_in(read_elf(elf_path), address)
    except (InputError, RigError):
        # The fault stands without its names, as in a program for macOS or Windows.
        return [Site(address)]


@functools.lru_cache(4096)
def _sites_in(elf: Elf, address: int) -> list[Site]:
    routine = routine_at(elf, address)
    start = max(routine.address if routine else address, address - _LOOK_BACK)
    frames = frames_at(elf, range(address, start - 1, -2))[address]
    outermost = frames[0].function or None
    # A copy or a fill is the compiler's own, and its caller says more.
    if not frames[-1].line or frames[-1].file.endswith(".zig"):
        return [Site(address, outermost)]
    host = outermost if len(frames) > 1 else None
    # PureWindowsPath splits at either kind of slash.
    return [
        Site(address, function or None, host, PureWindowsPath(file).name, line)
        for function, file, line in reversed(frames)
    ]
