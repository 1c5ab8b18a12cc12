"""The function and line at an address, from an ELF's symbols and DWARF."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from elftools.common.exceptions import DWARFError, ELFError
from elftools.dwarf.descriptions import describe_form_class
from elftools.elf.elffile import ELFFile

from kernelrig.outcome import Fault, Site

_FUNCTIONS = ("DW_TAG_subprogram", "DW_TAG_inlined_subroutine")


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


@functools.cache
def _locate(elf_path: Path, address: int) -> Site:
    with elf_path.open("rb") as file:
        try:
            elf: Any = ELFFile(file)
            symbol = _symbol(elf, address)
            dwarf = elf.get_dwarf_info() if symbol and elf.has_dwarf_info() else None
            for unit in dwarf.iter_CUs() if dwarf else ():
                top = unit.get_top_DIE()
                if _covers(top, address) and (line := _line(dwarf, unit, address)):
                    # A copy or a fill is the compiler's own, and its caller says more.
                    if line[0].endswith(".zig"):
                        break
                    names = [_name(die) for die in _nested_functions(top, address)] or [str(symbol)]
                    return Site(address, names[-1], names[0] if len(names) > 1 else None, *line)
        except (ELFError, DWARFError):
            return Site(address)
    return Site(address, symbol)


def _symbol(elf: Any, address: int) -> str | None:
    table = elf.get_section_by_name(".symtab")
    for symbol in table.iter_symbols() if table else ():
        start = symbol["st_value"] & ~1
        if symbol["st_info"]["type"] == "STT_FUNC" and 0 <= address - start < symbol["st_size"]:
            return str(symbol.name)
    return None


def _ranges(die: Any) -> Iterator[tuple[int, int]]:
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
    return any(low > 1 and low & ~1 <= address < high for low, high in _ranges(die))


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
            file = program["file_entry"][known.file - (program["version"] < 5)]
            # This splits at either kind of slash.
            return PureWindowsPath(file.name.decode(errors="replace")).name, known.line
        previous = None if state.end_sequence else state
        # Line 0 marks an instruction that the optimiser made from several lines.
        known = state if state.line else known
    return None
