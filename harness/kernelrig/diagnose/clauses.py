"""The simple tests on params from which a condition is put together."""

import itertools
import keyword
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kernelrig.choices import Params, Value
from kernelrig.model import Array

MAX_NAMES = 96
_MAX_OPTIONS = 48
_MAX_TEXT = 40
_RARE_BITS = 5
_VECTORS = (2, 4, 8, 16, 32)


@dataclass(frozen=True)
class Clause:
    text: str
    rows: int
    """Bit i is set if it holds for row i. It does not hold for a row that lacks a name."""
    bits: float
    """What it takes to single it out among all clauses: the evidence that it must earn."""
    is_threshold: bool = False


def clauses(rows: Sequence[Params]) -> list[Clause]:
    """Of those that hold for the same rows, only the simplest, and the simplest threshold."""
    names = [name for name in dict.fromkeys(itertools.chain(*rows)) if _can_be_named(name)]
    columns = {name: [row.get(name) for row in rows] for name in names}
    varied = [name for name in names if len(set(columns[name])) > 1][:MAX_NAMES]
    # A test on a choice that only some cases have mostly says that they have it, and obscurely.
    bits = {
        name: math.log2(len(varied) + 1) + _RARE_BITS * (None in columns[name]) for name in varied
    }
    found: list[Clause] = []
    numbers: dict[str, Array] = {}
    for name in varied:
        kinds = {type(value) for value in columns[name] if value is not None}
        if kinds <= {int, float}:
            numbers[name] = np.array(columns[name], float)
            found += _of_number(name, numbers[name], bits[name])
        elif kinds in ({bool}, {str}):
            found += _of_options(name, columns[name], bits[name])
    for a, b in itertools.permutations(numbers, 2):
        found += _of_pair(a, b, numbers[a], numbers[b], bits[a] + bits[b])
    simplest: dict[tuple[int, bool], Clause] = {}
    for clause in sorted(found, key=lambda each: each.bits):
        simplest.setdefault((clause.rows, clause.is_threshold), clause)
    return list(simplest.values())


def _can_be_named(name: str) -> bool:
    reserved = keyword.iskeyword(name) or name in ("true", "false")
    return name.isascii() and name.isidentifier() and len(name) <= _MAX_TEXT and not reserved


def _rows(holds: Sequence[bool] | Array) -> int:
    return int.from_bytes(np.packbits(holds, bitorder="little").tobytes(), "little")


def _of_options(name: str, column: list[Value | None], bits: float) -> Iterator[Clause]:
    options = sorted({value for value in column if value is not None})
    if len(options) > _MAX_OPTIONS:
        return
    present = _rows([value is not None for value in column])
    for option in options:
        rows = _rows([value == option for value in column])
        if isinstance(option, bool):
            yield Clause(name if option else f"not {name}", rows, bits + 1)
        elif len(str(option)) <= _MAX_TEXT:
            cost = bits + math.log2(len(options) + 1)
            yield Clause(f"{name} == {option!r}", rows, cost)
            yield Clause(f"{name} != {option!r}", present & ~rows, cost + 0.5)


def _of_number(name: str, x: Array, bits: float) -> Iterator[Clause]:
    """NaN stands for a row that lacks the name."""
    present = ~np.isnan(x)
    seen = [int(v) if v.is_integer() else v for v in np.unique(x[present]).tolist()]
    any_value = bits + 1 + math.log2(len(seen))
    for place, value in enumerate(seen):
        # Most triggers set the least value, such as a batch of 1, against all the others.
        cost = any_value if place else bits + 1.25
        if place + 1 < len(seen):
            above = _roundest(value, seen[place + 1]) if place else value
            yield Clause(f"{name} > {above}", _rows(x > value), cost, is_threshold=True)
        if place > 1:
            below = _roundest(value, seen[place - 1])
            yield Clause(f"{name} < {below}", _rows(x < value), cost, is_threshold=True)
        if len(seen) <= _MAX_OPTIONS or value in (seen[0], 0, seen[-1]):
            yield Clause(f"{name} == {value}", _rows(x == value), cost + bool(place))
            yield Clause(f"{name} != {value}", _rows(present & (x != value)), any_value + 1)
    for step in _VECTORS:
        rest = np.where(present, np.nan_to_num(x) % step, np.nan)
        yield Clause(f"{name} % {step} != 0", _rows(rest > 0), bits + 4)
        yield Clause(f"{name} % {step} == 0", _rows(rest == 0), bits + 4)
        for value in range(1, step if step <= 4 else 0):
            yield Clause(f"{name} % {step} == {value}", _rows(rest == value), bits + 7)


def _roundest(start: float, end: float) -> float:
    """No case lies between the two, and a kernel's limit is most likely a power of two."""
    powers = (2**n for n in range(31, 1, -1))
    return next((n for n in powers if min(start, end) <= n <= max(start, end) and n != end), start)


def _of_pair(a: str, b: str, x: Array, y: Array, bits: float) -> Iterator[Clause]:
    yield Clause(f"{a} > {b}", _rows(x > y), bits + 2)
    yield Clause(f"{a} >= {b}", _rows(x >= y), bits + 2.5)
    if a < b:
        yield Clause(f"{a} == {b}", _rows(x == y), bits + 2)
        yield Clause(f"{a} != {b}", _rows((x > y) | (x < y)), bits + 2)
    with np.errstate(all="ignore"):
        yield Clause(f"{a} % {b} != 0", _rows(np.abs(x % y) > 0), bits + 5)
