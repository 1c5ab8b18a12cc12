"""The function and line at an address, from an ELF's symbols and DWARF."""

import functools
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from elftools.common.exceptions import DWARFError, ELFError
from elftools.dwarf.descriptions import describe_form_class
from elftools.elf.elffile import ELFFile

from kernelrig.binary.elf import Symbol, is_elf_32, symbols
from kernelrig.outcome import Fault, Site

_FUNCTIONS = ("DW_TAG_subprogram", "DW_TAG_inlined_subroutine")
_INTRINSICS = re.compile(r"arm_(mve|acle|neon|nn_compiler)\.h|cmsis_(gcc|clang|armclang)\w*\.h")


def located(fault: Fault, elf_path: Path | None) -> Fault:
    """With the names of its places, where the image has them."""
    site, caller = fault.site, fault.caller
    if elf_path and site:
        site = _locate(elf_path, site.address)
    if site and site.line:
        # The return address is a sure guide only in a leaf such as memcpy, where it is most needed.
        caller = None
    elif elf_path and caller:
        caller = replace(_locate(elf_path, (caller.address & ~1) - 1), address=caller.address)
    return replace(fault, site=site, caller=caller)


def site_and_caller(elf_path: Path, address: int, caller: int | None) -> tuple[Site, Site | None]:
    """For an access. `caller` is the call of a helper such as memcpy, which then takes the blame.

    If the site was inlined, the second is the line of the outermost function that it came from.
    """
    site, *outer = _frames(elf_path, caller or address)
    return site, replace(outer[-1], inlined_in=None) if outer else None


def is_intrinsic(file: str) -> bool:
    """Whether a line of this header only stands for one instruction, so its caller's says more."""
    return bool(_INTRINSICS.fullmatch(PureWindowsPath(file).name))


def _locate(elf_path: Path, address: int) -> Site:
    return _frames(elf_path, address)[0]


@functools.cache
def _frames(elf_path: Path, address: int) -> list[Site]:
    """The place in each function that was inlined at the address, from the innermost outwards."""
    symbol = _symbol(elf_path, address)
    try:
        dwarf = _dwarf(elf_path)
        for unit in dwarf.iter_CUs() if dwarf else ():
            top = unit.get_top_DIE()
            if _covers(top, address) and (line := _line(dwarf, unit, address)):
                # A copy or a fill is the compiler's own, and its caller says more.
                if line[0].endswith(".zig"):
                    break
                functions = list(_nested_functions(top, address))[::-1]
                names: list[str | None] = [_name(die) for die in functions] or [symbol]
                lines = [line, *(_call_line(dwarf, die) for die in functions[:-1])]
                frames = list(zip(names, lines, strict=True))
                while len(frames) > 1 and is_intrinsic(frames[0][1][0]):
                    del frames[0]
                outermost = frames[-1][0] if len(frames) > 1 else None
                return [Site(address, name, outermost, *place) for name, place in frames]
    except (ELFError, DWARFError):
        return [Site(address)]
    return [Site(address, symbol)]


@functools.lru_cache(2)
def _dwarf(elf_path: Path) -> Any:
    elf: Any = ELFFile(io.BytesIO(elf_path.read_bytes()))
    return elf.get_dwarf_info() if elf.has_dwarf_info() else None


def _call_line(dwarf: Any, inlined: Any) -> tuple[str, int]:
    file, line = (
        getattr(inlined.attributes.get(f"DW_AT_call_{x}"), "value", 0) for x in ("file", "line")
    )
    return _file_name(dwarf.line_program_for_CU(inlined.cu), file), line


def _file_name(program: Any, number: int) -> str:
    file = program["file_entry"][number - (program["version"] < 5)]
    # This splits at either kind of slash.
    return PureWindowsPath(file.name.decode(errors="replace")).name


@functools.lru_cache(2)
def _functions(elf_path: Path) -> list[Symbol]:
    content = elf_path.read_bytes()
    return [each for each in symbols(content) if each.is_function] if is_elf_32(content) else []


def _symbol(elf_path: Path, address: int) -> str | None:
    return next((f.name for f in _functions(elf_path) if 0 <= address - f.address < f.size), None)


def ranges_of(die: Any) -> Iterator[tuple[int, int]]:
    """The start and the end of each stretch of code that a DWARF entry has."""
    attributes = die.attributes
    if "DW_AT_high_pc" in attributes:
        low, high = attributes["DW_AT_low_pc"].value, attributes["DW_AT_high_pc"]
        yield low, high.value + (low if describe_form_class(high.form) == "constant" else 0)
    elif "DW_AT_ranges" in attributes:
        base = getattr(die.cu.get_top_DIE().attributes.get("DW_AT_low_pc"), "value", 0)
        lists = die.dwarfinfo.range_lists()
        for entry in lists.get_range_list_at_offset(attributes["DW_AT_ranges"].value, die.cu):
            if hasattr(entry, "base_address"):
                base = entry.base_address
            else:
                start = 0 if entry.is_absolute else base
                yield start + entry.begin_offset, start + entry.end_offset


def _covers(die: Any, address: int) -> bool:
    # Code that the linker dropped is left at address 0 or 1.
    return any(low > 1 and low & ~1 <= address < high for low, high in ranges_of(die))


def _nested_functions(die: Any, address: int) -> Iterator[Any]:
    for child in die.iter_children():
        if child.tag == "DW_TAG_namespace" or _covers(child, address):
            if child.tag in _FUNCTIONS:
                yield child
            yield from _nested_functions(child, address)


def _name(die: Any) -> str:
    for link in ("DW_AT_abstract_origin", "DW_AT_specification"):
        if "DW_AT_name" not in die.attributes and link in die.attributes:
            return _name(die.get_DIE_from_attribute(link))
    return str(getattr(die.attributes.get("DW_AT_name"), "value", b"?").decode(errors="replace"))


def _line(dwarf: Any, unit: Any, address: int) -> tuple[str, int] | None:
    program = dwarf.line_program_for_CU(unit)
    start = previous = known = None
    for state in (entry.state for entry in program.get_entries() if entry.state):
        start = state.address if previous is None else start
        if previous and known and start and previous.address <= address < state.address:
            return _file_name(program, known.file), known.line
        previous = None if state.end_sequence else state
        # Line 0 marks an instruction that the optimiser made from several lines.
        known = state if state.line else known
    return None
