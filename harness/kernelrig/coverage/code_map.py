"""The instructions of the code under test, each with its function and its source line."""

import bisect
import contextlib
import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import kernelrig
from kernelrig.binary.elf import Symbol, is_riscv, names_defined_in, sections, symbols
from kernelrig.binary.instructions import Instruction, riscv, thumb
from kernelrig.binary.line_table import LineRow, rows_of
from kernelrig.shipped import FIRMWARE
from kernelrig.toolchain.compiler import cache_folder, digest, write_whole

_STOCK_KERNELS = FIRMWARE / "engines" / "builtin" / "kernels"

LineKey = tuple[int, int]
"""A file's place in `CodeMap.files`, and a line's number. It is (0, 0) where there is no line."""


class MappedFunction(NamedTuple):
    name: str
    instructions: Sequence[Instruction]
    lines: Sequence[LineKey]
    """One for each instruction."""
    statements: Sequence[tuple[int, int, int]]
    """The address at which a statement begins, with its file and line."""


class CodeMap(NamedTuple):
    files: list[str]
    """The first is empty."""
    functions: list[MappedFunction]


def code_map(elf: Path, sources: Sequence[Path], libraries: Sequence[Path]) -> CodeMap:
    """The code under test is the user's or, if there is none, that of the stock kernels.

    The map is cached, since that of a TFLM library takes many seconds to make.
    """
    content = elf.read_bytes()
    key = digest(kernelrig.__version__, content, *map(str, (*sources, "", *libraries)))
    cached = cache_folder() / "code-maps" / key
    with contextlib.suppress(OSError, ValueError):
        files, functions = json.loads(cached.read_bytes())
        return CodeMap(
            files,
            [
                MappedFunction(
                    name, [Instruction(*each) for each in code], [*map(tuple, lines)], starts
                )
                for name, code, lines, starts in functions
            ],
        )
    made = _made(content, sources, libraries)
    write_whole(cached, json.dumps(made).encode())
    return made


def _made(elf: bytes, sources: Sequence[Path], libraries: Sequence[Path]) -> CodeMap:
    rows, defined = rows_of(elf), list(symbols(elf))
    starts = [row.address for row in rows]
    in_libraries = {name for library in libraries for name in names_defined_in(library)}
    units = {unit: Path(unit).resolve() for unit in {row.unit for row in rows}}
    own = {*map(Path.resolve, sources if sources or libraries else _STOCK_KERNELS.glob("*.c"))}
    files, functions = {"": 0}, []

    def row_at(address: int) -> LineRow | None:
        row = rows[at - 1] if (at := bisect.bisect_right(starts, address)) else None
        return row if row and row.line else None

    def line_of(row: LineRow | None) -> LineKey:
        return (files.setdefault(row.file, len(files)), row.line) if row else (0, 0)

    for symbol, code in _functions(elf, defined):
        first = next(filter(None, (row_at(each.address) for each in code)), None)
        unit = units[first.unit] if first else Path()
        # Our adapter has its own copies of some of the library's inline functions.
        if unit in own or (
            symbol.name in in_libraries and not unit.is_relative_to(FIRMWARE.resolve())
        ):
            low, high = (
                bisect.bisect_left(starts, at) for at in (code[0].address, code[-1].address + 1)
            )
            statements = [
                (r.address, *line_of(r)) for r in rows[low:high] if r.line and r.is_statement
            ]
            lines = [line_of(row_at(each.address)) for each in code]
            functions.append(MappedFunction(symbol.name, code, lines, statements))
    return CodeMap([*files], functions)


def _functions(elf: bytes, defined: list[Symbol]) -> Iterator[tuple[Symbol, list[Instruction]]]:
    decode = riscv if is_riscv(elf) else thumb
    # An assembler marks where data begins among the code with $d, and where it ends with another $.
    marks = sorted(
        (each.address, each.name[1] != "d")
        for each in defined
        if each.name[:2] in ("$d", "$t", "$x")
    )
    for section in (each for each in sections(elf) if each.is_code):
        end = section.address + section.size
        # Assembly may name a routine by a bare label, with no type or size.
        named = {
            each.address: each
            for each in sorted(defined, key=lambda each: each.size)
            if section.address <= each.address < end
            and (each.is_function or each.is_global or each.size)
        }
        starts = sorted(named)
        for start, following in zip(starts, [*starts[1:], end], strict=True):
            symbol, code = named[start], list[Instruction]()
            if symbol.size and not symbol.is_function:
                continue
            stop = min(following, start + symbol.size) if symbol.size else following
            inner = marks[
                bisect.bisect_left(marks, (start, False)) : bisect.bisect_left(marks, (stop, False))
            ]
            parts = [(start, True), *inner, (stop, False)]
            for (low, is_code), (high, _) in itertools.pairwise(parts):
                at = section.offset - section.address
                code += decode(elf[at + low : at + high], low) if is_code else ()
            if code:
                yield symbol, code
