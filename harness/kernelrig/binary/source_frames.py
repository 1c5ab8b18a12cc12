"""The functions and source lines of many addresses at once, from a firmware's symbols and DWARF."""

import bisect
import functools
import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from elftools.common.exceptions import DWARFError, ELFError
from elftools.dwarf.descriptions import describe_form_class

from kernelrig.binary.cpp_names import plain_name
from kernelrig.binary.elf import Elf, Symbol
from kernelrig.binary.line_table import LineRow, file_names, sequences, units_near
from kernelrig.errors import RigError

_INTRINSICS = re.compile(r"arm_(mve|acle|neon|nn_compiler)\.h|cmsis_(gcc|clang|armclang)\w*\.h")
"""A line of these headers only stands for one instruction, so its caller's says more."""
_OWNERS = ("DW_TAG_namespace", "DW_TAG_class_type", "DW_TAG_structure_type")
_SCOPES = ("DW_TAG_namespace", "DW_TAG_lexical_block")


class Frame(NamedTuple):
    function: str
    file: str = ""
    line: int = 0
    """It is 0, and `file` is empty, where the firmware has no line table."""


Frames = tuple[Frame, ...]
"""At one address: the function that was called, then each that was inlined in the one before."""


def frames_at(elf: Elf, addresses: Iterable[int]) -> dict[int, Frames]:
    """Only the units that hold an address are read, since a TFLM library has hundreds."""
    wanted = sorted({*addresses})
    names = {at: plain_name(each.name) if (each := routine_at(elf, at)) else "" for at in wanted}
    frames: dict[int, Frames] = {address: (Frame(names[address]),) for address in wanted}
    try:
        for unit in units_near(elf, wanted):
            if inside := _within(unit.get_top_DIE(), wanted):
                frames.update(_in_unit(unit, inside, names))
    except (ELFError, DWARFError, struct.error) as error:
        raise RigError(f"cannot read the firmware's debug information: {error}") from None
    return frames


def routine_at(elf: Elf, address: int) -> Symbol | None:
    routines = _routines(elf)
    if not (count := bisect.bisect_right(routines, address, key=lambda each: each.address)):
        return None
    last = routines[count - 1]
    is_in_code = any(each.is_code and each.holds(address) for each in elf.sections)
    return last if (address < last.address + last.size if last.size else is_in_code) else None


@functools.lru_cache(2)
def _routines(elf: Elf) -> list[Symbol]:
    """In order of address. Assembly may name a routine by a bare label, with no type or size."""
    named = (s for s in elf.symbols if s.is_function or (s.is_global and not s.is_data))
    by_start = {s.address: s for s in sorted(named, key=lambda s: (s.is_function, s.size))}
    return [by_start[start] for start in sorted(by_start)]


@functools.lru_cache(4096)
def _ranges_of(die: Any) -> list[tuple[int, int]]:
    """The start and the end of each stretch of code that a DWARF entry has."""
    attributes = die.attributes
    if "DW_AT_high_pc" in attributes:
        low, high = attributes["DW_AT_low_pc"].value, attributes["DW_AT_high_pc"]
        return [(low, high.value + (low if describe_form_class(high.form) == "constant" else 0))]
    found = []
    if "DW_AT_ranges" in attributes:
        base = getattr(die.cu.get_top_DIE().attributes.get("DW_AT_low_pc"), "value", 0)
        lists = die.dwarfinfo.range_lists()
        for entry in lists.get_range_list_at_offset(attributes["DW_AT_ranges"].value, die.cu):
            if hasattr(entry, "base_address"):
                base = entry.base_address
            else:
                start = 0 if entry.is_absolute else base
                found.append((start + entry.begin_offset, start + entry.end_offset))
    return found


def _within(die: Any, wanted: Sequence[int]) -> list[int]:
    # Code that the linker dropped is left at address 0 or 1.
    spans = ((low & ~1, high) for low, high in _ranges_of(die) if low > 1)
    parts = (
        wanted[bisect.bisect_left(wanted, a) : bisect.bisect_left(wanted, b)] for a, b in spans
    )
    return sorted({address for part in parts for address in part})


@functools.lru_cache(64)
def _line_table(unit: Any) -> tuple[list[str], list[LineRow], list[int]]:
    """Its files, its rows, and the address of each row."""
    rows = [row for sequence in sorted(sequences(unit)) for row in sequence]
    return file_names(unit), rows, [row.address for row in rows]


def _in_unit(unit: Any, wanted: list[int], names: dict[int, str]) -> Iterator[tuple[int, Frames]]:
    files, rows, starts = _line_table(unit)
    if not files:
        return
    inlined: dict[int, list[tuple[str, str, int]]] = defaultdict(list)
    """By address, from the outermost: the function, and the file and line that call it."""
    for die, inside in _inlined_calls(unit.get_top_DIE(), wanted):
        file, line = (_value(die, f"DW_AT_call_{each}") or 0 for each in ("file", "line"))
        call = _name(die), files[file], line
        for address in inside:
            inlined[address].append(call)
    found = {at: rows[i - 1] for at in wanted if (i := bisect.bisect_right(starts, at))}
    lines = {at: (row.file, row.line) for at, row in found.items() if row.line}
    chains = {at: (names[at], *inlined[at]) for at in wanted}
    # An instruction that the optimiser made from several lines has none. It gets the one before it
    # in its function, or else that function's first.
    nearest = {chains[at]: place for at, place in reversed(lines.items())}
    for address in wanted:
        chain = chains[address]
        last = nearest[chain] = lines.get(address) or nearest.get(chain, ("", 0))
        functions = [names[address], *(name for name, _, _ in inlined[address])]
        places = [*((file, line) for _, file, line in inlined[address]), last]
        frames = [Frame(name, *place) for name, place in zip(functions, places, strict=True)]
        while len(frames) > 1 and _INTRINSICS.fullmatch(PureWindowsPath(frames[-1].file).name):
            del frames[-1]
        yield address, (*frames,)


def _inlined_calls(die: Any, wanted: list[int]) -> Iterator[tuple[Any, list[int]]]:
    for child in die.iter_children():
        is_inlined = child.tag == "DW_TAG_inlined_subroutine"
        if child.tag in _SCOPES:
            yield from _inlined_calls(child, wanted)
        elif (is_inlined or child.tag == "DW_TAG_subprogram") and (
            inside := _within(child, wanted)
        ):
            if is_inlined:
                yield child, inside
            yield from _inlined_calls(child, inside)


def _value(die: Any, attribute: str) -> Any:
    return getattr(die.attributes.get(attribute), "value", None)


def _name(die: Any) -> str:
    """With its namespaces and its class, as far as the compiler gives them."""
    while not (name := _value(die, "DW_AT_linkage_name") or _value(die, "DW_AT_name")):
        links = (x for x in ("DW_AT_abstract_origin", "DW_AT_specification") if x in die.attributes)
        if not (link := next(links, None)):
            return "?"
        die = die.get_DIE_from_attribute(link)
    parts = [name]
    while not name.startswith(b"_Z") and (die := die.get_parent()) and die.tag in _OWNERS:
        parts.insert(0, _value(die, "DW_AT_name"))
    texts = (part.decode(errors="replace").partition("<")[0] for part in parts if part)
    return plain_name("::".join(texts))
