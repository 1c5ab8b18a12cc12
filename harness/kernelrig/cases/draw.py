"""From a suite and a selection to cases."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from kernelrig.cases.case import Case, goldens
from kernelrig.cases.suite import Suite
from kernelrig.choices import Choices, Params
from kernelrig.choices.condition import Condition
from kernelrig.choices.stream import Stream
from kernelrig.errors import InputError
from kernelrig.model import Graph
from kernelrig.model.write import write_model
from kernelrig.numerics import Arithmetic
from kernelrig.ops import Draft, Operator
from kernelrig.ops.registry import located

PATIENCE = 20_000
"""Draws in a row that may miss a selection before an operator is taken to have no more."""
_SAMPLE = 240


@dataclass(frozen=True)
class Selection:
    dtypes: tuple[str, ...] = ()
    where: Condition | None = None

    def takes(self, params: Params, graph: Graph) -> bool:
        if self.where and not self.where.holds(params):
            return False
        # No NumPy type names int4, so it selects the cases that have such a tensor anywhere.
        types = {params["dtype"], *(t.type for t in graph.tensors if t.type == "int4")}
        return not self.dtypes or not types.isdisjoint(self.dtypes)

    def rules_out(self, params: Params) -> bool:
        """Whether the choices made so far already miss the selection."""
        if self.dtypes and "dtype" in params:
            wanted = ["int8" if name == "int4" else name for name in self.dtypes]
            if params["dtype"] not in wanted:
                return True
        return self.where is not None and self.where.decide(params) is False


class _UnwantedError(Exception):
    pass


def _draft(suite: Suite, op: Operator, index: int, selection: Selection) -> tuple[Params, Draft]:
    def watch(params: Params) -> None:
        if selection.rules_out(params):
            raise _UnwantedError

    draw = op.draw if suite.valid or not op.draw_invalid else op.draw_invalid
    choices = Choices(Stream(f"{suite.seed}/{op.name}/{int(suite.valid)}"), index, watch)
    try:
        draft = draw(choices)
        if "dtype" not in choices.params:
            raise ValueError("it makes no choice named dtype")
    except (_UnwantedError, InputError):
        raise
    except Exception as error:
        raise InputError(f"cannot draw case {index} of {op.name}: {located(error)}") from error
    if not selection.takes(choices.params, draft.graph):
        raise _UnwantedError
    return choices.params, draft


def _case(suite: Suite, op: Operator, index: int, params: Params, draft: Draft) -> Case:
    name = f"{op.name}{'' if suite.valid else '-invalid'}-s{suite.seed}-{index:04}"
    try:
        model = write_model(draft.graph)
        outputs = goldens(draft, suite.operators, Arithmetic()) if suite.valid else ()
    except Exception as error:
        raise InputError(f"cannot make case {name}: {located(error)}") from error
    dtype = str(params["dtype"])
    return Case(name, op.name, dtype, params, model, draft, outputs, suite.operators, suite.valid)


def _drafts(
    suite: Suite, op: Operator, selection: Selection
) -> Iterator[tuple[int, Params, Draft]]:
    misses = 0
    for index in itertools.count():
        try:
            yield index, *_draft(suite, op, index, selection)
            misses = 0
        except _UnwantedError:
            misses += 1
            if misses == PATIENCE:
                return


def draw_cases(
    suite: Suite, selection: Selection | None = None, shard: tuple[int, int] = (1, 1)
) -> Iterator[Case]:
    """The first `suite.cases` cases of each operator that the selection takes.

    A selection skips indices and never alters a case, so an id means the same bytes under any.
    """
    selection = selection or Selection()
    position = itertools.count()
    for op in suite.ops:
        if _is_hopeless(suite, op, selection):
            continue
        for drawn in itertools.islice(_drafts(suite, op, selection), suite.cases):
            if next(position) % shard[1] == shard[0] - 1:
                yield _case(suite, op, *drawn)


def _is_hopeless(suite: Suite, op: Operator, selection: Selection) -> bool:
    """Spares the full patience for an operator with none of the wanted types or choices."""
    if selection.where and not selection.where.names & choice_names(op, suite.valid):
        return not selection.where.holds({})
    if selection.dtypes:
        by_type = Selection(selection.dtypes)
        return not any(by_type.takes(params, graph) for params, graph in sample(op, suite.valid))
    return False


@functools.cache
def sample(op: Operator, valid: bool) -> list[tuple[Params, Graph]]:
    """Enough draws to show which choices and types an operator has."""
    drafts = _drafts(Suite("sample", (op,), _SAMPLE, 0, valid, {}), op, Selection())
    return [(params, draft.graph) for _, params, draft in itertools.islice(drafts, _SAMPLE)]


def choice_names(op: Operator, valid: bool) -> set[str]:
    return {name for params, _ in sample(op, valid) for name in params}
