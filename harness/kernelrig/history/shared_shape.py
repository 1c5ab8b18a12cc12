"""What some cases' choices have in common that sets them apart from other cases."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from kernelrig.choices.record import Params, Value
from kernelrig.results.text import plural

_MOST_CLAUSES = 3
_MOST_OTHERS = 400
"""By which the clauses are chosen. More would seldom change them."""
_VECTOR_WIDTHS = (2, 4, 8, 16)
_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
}


class _Clause(NamedTuple):
    name: str
    test: str
    value: Value
    modulus: int | None = None

    def __str__(self) -> str:
        if isinstance(self.value, bool):
            return self.name if self.value else f"not {self.name}"
        remainder = f" % {self.modulus}" if self.modulus else ""
        return f"{self.name}{remainder} {self.test} {self.value!r}"

    def holds(self, params: Params) -> bool:
        found: Any = params.get(self.name)
        if isinstance(found, int) and self.modulus:
            found %= self.modulus
        return type(found) is type(self.value) and _TESTS[self.test](found, self.value)


def shared_shape(cases: Sequence[Params], others: Sequence[Params]) -> str | None:
    """Words that are true of all `cases`, with a condition that `--where` takes.

    They describe these cases and are no tested cause, so they also count the `others` that fit.
    """
    if len(cases) == 1:
        # Nearly any choice would set a lone case apart, so none is singled out.
        sizes = [f"{name}={value}" for name, value in cases[0].items() if _is_size(name, value)]
        return f"it has {' '.join(sizes)}" if sizes else None
    left, chosen = list(others[:_MOST_OTHERS]), list[_Clause]()
    candidates = list(_true_of_all(cases))
    while left and candidates and len(chosen) < _MOST_CLAUSES:
        # Of clauses that do equally well, the earliest is the plainest.
        best = min(candidates, key=lambda clause: len(_fitting(clause, left)))
        fitting = _fitting(best, left)
        if len(fitting) > 0.75 * len(left):
            break
        left = fitting
        chosen.append(best)
    if not chosen:
        return None
    condition = " and ".join(map(str, chosen))
    alike = sum(all(clause.holds(each) for clause in chosen) for each in others)
    return f"they all have {condition}, as do {alike:,} of the {plural(len(others), 'other')}"


def _is_size(name: str, value: object) -> bool:
    is_arithmetic = any(word in name for word in ("zero_point", "scale", "seed"))
    return "shape" in name or (type(value) is int and value > 1 and not is_arithmetic)


def _fitting(clause: _Clause, cases: Sequence[Params]) -> list[Params]:
    return list(filter(clause.holds, cases))


def _true_of_all(cases: Sequence[Params]) -> Iterator[_Clause]:
    names = [name for name in cases[0] if all(name in each for each in cases)] if cases else []
    values = {name: {each[name] for each in cases} for name in names}
    whole = {
        name: numbers
        for name, seen in values.items()
        if len(numbers := {each for each in seen if type(each) is int}) == len(seen)
    }
    for name, (value, *more) in values.items():
        if not more and isinstance(value, int | str):
            yield _Clause(name, "==", value)
    for name, numbers in whole.items():
        yield from (_Clause(name, ">=", min(numbers)), _Clause(name, "<=", max(numbers)))
    for width in _VECTOR_WIDTHS:
        for name, numbers in whole.items():
            remainders = {number % width for number in numbers}
            if len(remainders) == 1:
                yield _Clause(name, "==", min(remainders), width)
            if 0 not in remainders:
                yield _Clause(name, "!=", 0, width)
