"""The functions and source lines of many addresses at once, from a firmware's symbols and DWARF."""

import bisect
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from elftools.common.exceptions import DWARFError, ELFError
from elftools.elf.elffile import ELFFile

from kernelrig.binary.cpp_names import plain_name
from kernelrig.binary.elf import symbols
from kernelrig.binary.line_table import file_names, sequences
from kernelrig.binary.sites import is_intrinsic, ranges_of
from kernelrig.errors import RigError

_OWNERS = ("DW_TAG_namespace", "DW_TAG_class_type", "DW_TAG_structure_type")
_SCOPES = ("DW_TAG_namespace", "DW_TAG_lexical_block")


class Frame(NamedTuple):
    function: str
    file: str = ""
    line: int = 0
    """It is 0, and `file` is empty, where the firmware has no line table."""


Frames = tuple[Frame, ...]
"""At one address: the function that was called, then each that was inlined in the one before."""


def frames_at(elf: bytes, addresses: Iterable[int]) -> dict[int, Frames]:
    """Only the units that hold an address are read, since a TFLM library has hundreds."""
    wanted = sorted({*addresses})
    names = _symbol_names(elf, wanted)
    frames: dict[int, Frames] = {address: (Frame(names[address]),) for address in wanted}
    try:
        file: Any = ELFFile(io.BytesIO(elf))
        dwarf = file.get_dwarf_info() if file.has_dwarf_info(strict=True) else None
        for unit in dwarf.iter_CUs() if dwarf else ():
            if inside := _within(unit.get_top_DIE(), wanted):
                frames.update(_in_unit(dwarf, unit, inside, names))
    except (ELFError, DWARFError) as error:
        raise RigError(f"cannot read the firmware's debug information: {error}") from None
    return frames


def _symbol_names(elf: bytes, wanted: Sequence[int]) -> dict[int, str]:
    # Assembly may name a routine by a bare label, with no type or size.
    named = (each for each in symbols(elf) if each.is_function or each.is_global)
    by_start = {s.address: s.name for s in sorted(named, key=lambda s: (s.is_function, s.size))}
    starts = sorted(by_start)
    return {at: plain_name(by_start[starts[bisect.bisect_right(starts, at) - 1]]) for at in wanted}


def _within(die: Any, wanted: Sequence[int]) -> list[int]:
    # Code that the linker dropped is left at address 0 or 1.
    spans = ((low & ~1, high) for low, high in ranges_of(die) if low > 1)
    parts = (
        wanted[bisect.bisect_left(wanted, a) : bisect.bisect_left(wanted, b)] for a, b in spans
    )
    return sorted({address for part in parts for address in part})


def _in_unit(
    dwarf: Any, unit: Any, wanted: list[int], names: dict[int, str]
) -> Iterator[tuple[int, Frames]]:
    if not (files := file_names(dwarf, unit)):
        return
    rows = [row for sequence in sorted(sequences(dwarf, unit)) for row in sequence]
    starts = [row.address for row in rows]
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
        while len(frames) > 1 and is_intrinsic(frames[-1].file):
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
