"""The source line of each address in a firmware, from its DWARF."""

import functools
import io
import os.path
from collections.abc import Collection, Iterator
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from kernelrig.binary.elf import Elf


class LineRow(NamedTuple):
    """It holds from its address up to the next row's. A line of 0 is none."""

    address: int
    file: str
    line: int
    is_statement: bool
    """Whether a statement of that line begins here, which other instructions may only serve."""
    unit: str
    """The file that was compiled."""


@functools.lru_cache(2)
def dwarf_of(elf: Elf) -> Any:
    """As pyelftools has it, or None for a file without debug information."""
    # It takes a while to import, and most runs never get here.
    from elftools.elf.elffile import ELFFile

    file: Any = ELFFile(io.BytesIO(elf.content))
    return file.get_dwarf_info() if file.has_dwarf_info(strict=True) else None


def rows_of(elf: Elf, sources: Collection[str] | None = None) -> list[LineRow]:
    """In order of address, and at one address in the compiler's order.

    With `sources`, it reads only the units that were compiled from files of those names.
    """
    units = dwarf.iter_CUs() if (dwarf := dwarf_of(elf)) else ()
    if sources is not None:
        units = (u for u in units if PureWindowsPath(_folder_and_name(u)[1]).name in sources)
    found = [each for unit in units for each in sequences(unit)]
    return [row for sequence in sorted(found) for row in sequence]


def _folder_and_name(unit: Any) -> list[str]:
    about = unit.get_top_DIE().attributes
    keys = "DW_AT_comp_dir", "DW_AT_name"
    return [os.fsdecode(getattr(about.get(key), "value", b"")) for key in keys]


def file_names(unit: Any) -> list[str]:
    """Whole paths, by the numbers that one unit has for them. Empty if it has no line table."""
    if not (program := unit.dwarfinfo.line_program_for_CU(unit)):
        return []
    folder, name = _folder_and_name(unit)
    # Before version 5, files count from 1, and folder 0 is the one in which the compiler ran.
    is_old = program["version"] < 5
    folders = [""] * is_old + [*map(os.fsdecode, program["include_directory"])]
    return [name] * is_old + [
        _joined(folder, folders[entry.dir_index], os.fsdecode(entry.name))
        for entry in program["file_entry"]
    ]


def sequences(unit: Any) -> Iterator[list[LineRow]]:
    """The rows of each unbroken stretch of one unit's code."""
    if not (files := file_names(unit)):
        return
    program = unit.dwarfinfo.line_program_for_CU(unit)
    sequence, source = [], _joined(*_folder_and_name(unit))
    for state in (entry.state for entry in program.get_entries() if entry.state):
        line = 0 if state.end_sequence else state.line
        sequence.append(LineRow(state.address, files[state.file], line, state.is_stmt, source))
        if state.end_sequence:
            # Code that the linker dropped is left at address 0 or 1, or at the very end.
            if 1 < sequence[0].address < 0xFFFFFFF0:
                yield sequence
            sequence = []


def _joined(*parts: str) -> str:
    return os.path.normpath(os.path.join(*parts))  # noqa: PTH118
