"""The simple tests on params from which a condition is put together."""

import functools
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from kernelrig.choices import Value
from kernelrig.conditions.table import MAX_TEXT, ChoiceTable
from kernelrig.tflite import Array

MAX_NAMES = 96
_MAX_OPTIONS, _MAX_THRESHOLDS, _MAX_PRODUCT_THRESHOLDS, _MAX_PAIRED = 48, 20, 5, 24
_FEW_VALUES = 12
_BLOCKS = (2, 4, 8, 16, 32, 64, 128)
_RELATIONS: dict[str, Callable[[Array, Value], Array]] = {
    ">": np.greater,
    ">=": np.greater_equal,
    "<": np.less,
    "==": np.equal,
    "!=": lambda a, b: (a > b) | (a < b),
}
_AXIS = re.compile(r"(?:_[hw]|_\d|height|width)$")
_DIVISOR = re.compile("stride|step|block_|groups|kernel")

Join = Literal["", "-", "*", "%", "or"]


class Clause(NamedTuple):
    """It compares a term with a value, and does not hold for a case that lacks a name.

    The term is one name, or several that `join` combines. With `or`, any of them may meet the
    test, and with `-` two are compared with each other. `block` takes the term's remainder.
    """

    names: tuple[str, ...]
    relation: str
    value: Value
    join: Join = ""
    block: int = 0

    @property
    def text(self) -> str:
        if isinstance(self.value, bool):
            return f"{'not ' * (not self.value)}{self.names[0]}"
        if self.join == "-":
            return f" {self.relation} ".join(self.names)
        test = f"{f' % {self.block}' * bool(self.block)} {self.relation} {self.value!r}"
        if self.join == "or":
            return f"({' or '.join(name + test for name in self.names)})"
        return f" {self.join} ".join(self.names) + test

    @property
    def is_threshold(self) -> bool:
        return self.relation in ("<", ">") and self.join in ("", "*", "or")

    @property
    def is_on_type(self) -> bool:
        return self.names == ("dtype",)

    def term(self, table: ChoiceTable) -> Array:
        term = _joined(self.join, [table.column(name) for name in self.names])
        return term % self.block if self.block else term

    def applies_to(self, table: ChoiceTable) -> bool:
        """Whether a table of other cases has its names, and any option that it names."""
        has_names = {*self.names} <= {*table.names}
        is_text = isinstance(self.value, str)
        return has_names and (not is_text or self.value in table.options(self.names[0]))

    def holds(self, table: ChoiceTable) -> Array:
        term, value = self.term(table), self.value
        if isinstance(value, str):
            value = table.options(self.names[0]).index(value)
        return np.asarray(_RELATIONS[self.relation](term, value))


Rule = tuple[Clause, ...]
"""It holds where all of its clauses do."""


def rule_text(rule: Iterable[Clause]) -> str:
    texts = [clause.text for clause in sorted(rule, key=lambda each: not each.is_on_type)]
    if len(texts) == 1:
        return texts[0].removeprefix("(").removesuffix(")")
    return " and ".join(texts) or "true"


def rule_holds(rule: Iterable[Clause], table: ChoiceTable) -> Array:
    each = (clause.holds(table) for clause in rule)
    return functools.reduce(np.logical_and, each, np.ones(len(table), bool))


def number(value: float) -> int | float:
    return int(value) if value.is_integer() else value


def _joined(join: Join, columns: Sequence[Array]) -> Array:
    operations = {"-": np.subtract, "*": np.multiply, "%": np.fmod, "or": np.fmax}
    with np.errstate(all="ignore"):
        return functools.reduce(operations[join], columns) if join else columns[0]


class Candidate(NamedTuple):
    clause: Clause
    holds: Array
    bits: float
    """What it takes to single it out among all clauses: the evidence that it must earn."""


def candidates(
    table: ChoiceTable, names: Iterable[str], rows: Array, failed: Array
) -> Iterator[Candidate]:
    """The clauses that could set some of these rows apart. `failed` marks those that failed."""
    columns = {name: table.column(name)[rows] for name in names}
    varied = [name for name, x in columns.items() if len(np.unique(np.nan_to_num(x, nan=0.5))) > 1]
    sizes: dict[str, float] = {}
    for name in varied[:MAX_NAMES]:
        x = columns[name]
        # A test on a choice that only some cases have partly says that they have it, and obscurely.
        bits: float = math.log2(len(varied) + 1) + 4 * bool(np.isnan(x).any()) - (name == "dtype")
        if table.kind(name) is not float:
            yield from _of_options(name, table, x, bits)
            continue
        yield from _of_number(name, x, failed, bits)
        if np.nanmin(x) >= 0 and not np.nansum(x % 1) and len(sizes) < _MAX_PAIRED:
            sizes[name] = bits
    axes = defaultdict(list)
    for name in sizes:
        axes[_AXIS.sub("", name)].append(name)
    for twins in (tuple(sorted(each)) for each in axes.values() if len(each) > 1):
        greatest = _joined("or", [columns[name] for name in twins])
        bits = min(sizes[name] for name in twins) + 3
        for value in _spread(greatest, failed, _MAX_THRESHOLDS):
            yield Candidate(Clause(twins, ">", number(value), "or"), greatest > value, bits + 3)
    for a, b in itertools.combinations(sizes, 2):
        # Such a pair would mostly say which cases have the rarer name, unless it is two axes.
        are_twins = _AXIS.sub("", a) == _AXIS.sub("", b) and not a[-1].isdigit()
        if not are_twins and (np.isnan(columns[a]) != np.isnan(columns[b])).any():
            continue
        # Kernels seldom compare sizes that have nothing to do with each other.
        bits = max(sizes[a], sizes[b]) + (3 if _are_related(a, b) else 8)
        yield from _of_pair(a, b, columns[a], columns[b], failed, bits)


def _are_related(a: str, b: str) -> bool:
    def parts(name: str) -> set[str]:
        return set(name.replace("height", "h_image").replace("width", "w_image").split("_"))

    return bool(parts(a) & parts(b))


def _of_options(name: str, table: ChoiceTable, x: Array, bits: float) -> Iterator[Candidate]:
    if table.kind(name) is bool:
        yield from (Candidate(Clause((name,), "==", on), x == on, bits + 1) for on in (True, False))
        return
    options = table.options(name)
    for code, option in enumerate(options if len(options) <= _MAX_OPTIONS else ()):
        if len(option) <= MAX_TEXT:
            cost = bits + math.log2(len(options) + 1)
            yield Candidate(Clause((name,), "==", option), x == code, cost)
            yield Candidate(Clause((name,), "!=", option), (x > code) | (x < code), cost + 0.5)


def _spread(x: Array, failed: Array, most: int) -> list[float]:
    """Values to try as thresholds, with those just outside what the failures have."""
    seen = np.unique(x[~np.isnan(x)])
    if len(seen) <= most:
        return [*map(float, seen)]
    failing = np.sort(x[failed & ~np.isnan(x)])
    places = np.searchsorted(
        seen, failing[np.linspace(0, len(failing) - 1, most, dtype=int)] if len(failing) else [0]
    )
    places = np.clip([0, places[0] - 1, *places, places[-1] + 1], 0, len(seen) - 1)
    return [*map(float, seen[np.unique(places)])]


def _of_number(name: str, x: Array, failed: Array, bits: float) -> Iterator[Candidate]:
    values, one = _spread(x, failed, _MAX_THRESHOLDS), (name,)
    values += [0.0] * (0 not in values and 0 in x)
    for place, value in enumerate(map(number, values)):
        # Most triggers set the least value, such as a batch of 1, against all the others.
        yield Candidate(Clause(one, ">", value), x > value, bits + (4 if place else 1.25))
        yield Candidate(Clause(one, "<", value), x < value, bits + 4.5)
        cost = bits + (1.5 if not place else 4.25 if value else 3)
        yield Candidate(Clause(one, "==", value), x == value, cost)
        if len(values) <= _FEW_VALUES or value in (values[0], 0):
            yield Candidate(Clause(one, "!=", value), (x > value) | (x < value), cost + 1.5)
    if np.nanmin(x) >= 0:
        yield from _of_remainders(Clause(one, "", 0), x, (*_BLOCKS, 3), bits + 4.75)


def _of_remainders(
    term: Clause, x: Array, blocks: Iterable[int], bits: float
) -> Iterator[Candidate]:
    is_whole = np.abs(x) < 1 << 53
    whole = np.where(is_whole, x, 0).astype(np.int64)
    is_whole &= whole == x
    # Among a few small values, a remainder is only an obscure way to list some of them.
    for block in (
        each for each in blocks if whole.max(initial=0) >= 2 * min(each, _FEW_VALUES // 2)
    ):
        rest = whole % block if block & block - 1 else whole & block - 1
        of_rest = term._replace(block=block, relation="==")
        yield Candidate(of_rest._replace(relation="!="), is_whole & (rest != 0), bits)
        yield Candidate(of_rest, is_whole & (rest == 0), bits)
        for value in range(1, block if block in (4, 8) and not term.join else 0):
            yield Candidate(of_rest._replace(value=value), is_whole & (rest == value), bits + 3)


def _of_pair(a: str, b: str, x: Array, y: Array, failed: Array, bits: float) -> Iterator[Candidate]:
    are_related = _are_related(a, b)
    for names, first, second in ((a, b), x, y), ((b, a), y, x):
        yield Candidate(Clause(names, ">", 0, "-"), first > second, bits + 2)
        if are_related:
            yield Candidate(Clause(names, ">=", 0, "-"), first >= second, bits + 2.5)
        if _DIVISOR.search(names[1]) and _AXIS.sub("", a) != _AXIS.sub("", b):
            rest = _joined("%", [first, second])
            yield Candidate(Clause(names, "!=", 0, "%"), rest > 0, bits + 4)
            yield Candidate(Clause(names, "==", 0, "%"), rest == 0, bits + 4.5)
    if are_related:
        yield Candidate(Clause((a, b), "==", 0, "-"), x == y, bits + 2)
        yield Candidate(Clause((a, b), "!=", 0, "-"), (x > y) | (x < y), bits + 2)
        product = _joined("*", [x, y])
        for value in _spread(product, failed, _MAX_PRODUCT_THRESHOLDS):
            yield Candidate(Clause((a, b), ">", number(value), "*"), product > value, bits + 6)
        yield from _of_remainders(Clause((a, b), "", 0, "*"), product, (2, 4), bits + 6)
