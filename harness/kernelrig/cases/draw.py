"""From a suite and a selection to cases."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from kernelrig.cases.case import Case
from kernelrig.cases.pairs import pair_cases
from kernelrig.choices import Choices, Params
from kernelrig.choices.condition import Condition
from kernelrig.choices.record import Domain, Steer
from kernelrig.choices.stream import Stream
from kernelrig.errors import InputError
from kernelrig.ops import Operator
from kernelrig.ops.registry import Operators, located

PATIENCE = 20_000
"""Draws in a row that may miss a selection before an operator is taken to have no more."""
SAMPLE = 300
"""Draws that are enough to show which choices and types an operator has."""


@dataclass(frozen=True)
class Suite:
    name: str
    ops: tuple[Operator, ...]
    cases: int
    """For each operator."""
    seed: int
    valid: bool
    operators: Operators
    """Every operator there is, selected or not."""
    pairs: bool = False
    """Whether cases follow that hold every pair of an operator's choices."""

    @property
    def kinds(self) -> list[tuple[str, bool]]:
        """Each selected operator's name, and whether its cases are the valid ones."""
        return [(op.name, self.valid) for op in self.ops]


@dataclass(frozen=True)
class Selection:
    dtypes: tuple[str, ...] = ()
    where: Condition | None = None

    def takes(self, case: Case) -> bool:
        if self.where and not self.where.holds(case.params):
            return False
        if not self.dtypes or case.dtype in self.dtypes:
            return True
        # No NumPy type names int4, so it selects the cases that have such a tensor anywhere.
        return "int4" in self.dtypes and any(t.type == "int4" for t in case.graph.tensors)

    def watch(self, params: Params) -> None:
        """Abandons a draw as soon as its choices so far miss the selection."""
        other_type = "dtype" in params and params["dtype"] not in self.dtypes
        if self.dtypes and "int4" not in self.dtypes and other_type:
            raise _UnwantedError
        if self.where and self.where.decide(params) is False:
            raise _UnwantedError


class _UnwantedError(Exception):
    pass


def draw_case(
    operators: Operators,
    name: str,
    origin: tuple[int, int],
    valid: bool = True,
    given: Params | None = None,
    watch: Callable[[Params], None] | None = None,
    steer: Steer | None = None,
) -> tuple[Case, dict[str, Domain]]:
    """The operator's case at a seed and index, and what each of its choices could have been.

    Negative indices are those of the cases that complete the pairs.
    """
    (seed, index), op = origin, operators[name]
    draw = op.draw if valid or not op.draw_invalid else op.draw_invalid
    choices = Choices(Stream(f"{seed}/{name}/{int(valid)}"), index, watch, given, steer)
    try:
        draft = draw(choices)
        if "dtype" not in choices.params:
            raise ValueError("it makes no choice named dtype")
    except (_UnwantedError, InputError):
        raise
    except Exception as error:
        raise InputError(f"cannot draw case {index} of {name}: {located(error)}") from error
    number = f"{index:04}" if index >= 0 else f"p{-index:03}"
    label = f"{name}{'' if valid else '-invalid'}-s{seed}-{number}"
    dtype = str(choices.params["dtype"])
    case = Case(label, name, dtype, choices.params, draft, operators, valid, origin=origin)
    return case, choices.domains


def _taken(suite: Suite, op: Operator, selection: Selection) -> Iterator[Case]:
    if _is_hopeless(suite, op, selection):
        return
    watch = selection.watch if selection != Selection() else None
    last = -1
    for index in itertools.count():
        if index - last > PATIENCE:
            return
        try:
            case, _ = draw_case(
                suite.operators, op.name, (suite.seed, index), suite.valid, None, watch
            )
        except _UnwantedError:
            continue
        if selection.takes(case):
            last = index
            yield case


def draw_cases(suite: Suite, selection: Selection | None = None) -> Iterator[Case]:
    """The first `suite.cases` cases of each operator that the selection takes.

    A selection skips indices and never alters a case, so an id means the same bytes under any.
    """
    selection = selection or Selection()
    for op in suite.ops:
        yield from itertools.islice(_taken(suite, op, selection), suite.cases)
        if suite.pairs:
            yield from filter(selection.takes, _paired(suite, op))


def _paired(suite: Suite, op: Operator) -> Iterator[Case]:
    def draw(
        number: int, given: Params | None, steer: Steer | None
    ) -> tuple[Case, dict[str, Domain]]:
        origin = suite.seed, -number
        return draw_case(suite.operators, op.name, origin, suite.valid, given, steer=steer)

    return pair_cases(draw)


def draw_without_end(suite: Suite, selection: Selection) -> Iterator[Case]:
    """One case of each operator in turn, so that stopping at any time is fair to all."""
    streams = [_taken(suite, op, selection) for op in suite.ops]
    for turn in itertools.zip_longest(*streams):
        yield from filter(None, turn)


def shard_of(source: Callable[[], Iterable[Case]], first: int, stride: int) -> Iterator[Case]:
    """`first` counts from 1."""
    return itertools.islice(source(), first - 1, None, stride)


def _is_hopeless(suite: Suite, op: Operator, selection: Selection) -> bool:
    """Spares the full patience for an operator that lacks the wanted types or choices."""
    if selection.dtypes and not any(map(Selection(selection.dtypes).takes, _sample(suite, op))):
        return True
    if selection.where is None:
        return False
    unseen = set(selection.where.names)
    for case in _sample(suite, op):
        unseen -= case.params.keys()
        if not unseen or selection.where.holds(case.params):
            return False
    return True


def _sample(suite: Suite, op: Operator) -> Iterator[Case]:
    return draw_cases(replace(suite, ops=(op,), cases=SAMPLE, seed=0, pairs=False))
