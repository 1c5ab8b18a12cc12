"""Carrying a failing case's values into a smaller case, whose own values might pass."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from kernelrig.cases.case import Case
from kernelrig.cases.recipes import Recipe
from kernelrig.diagnose.shrink_values import values_of, with_values
from kernelrig.judge.facts import WrongValues
from kernelrig.ops.registry import Operators
from kernelrig.results.bug_report import Failure
from kernelrig.tflite import Array, Quantisation, Tensor
from kernelrig.tflite.rewriting import holds_reals, substituted

_Cut = Callable[[Array, tuple[int, ...]], Array]
"""From a tensor's values, those for a smaller shape. Raises ValueError if there are none."""


@dataclass(frozen=True)
class Carried:
    """The recipe of another case with other values and scales."""

    base: Recipe
    tensors: tuple[tuple[int, Quantisation | None, Array | None], ...]
    """Each by its number. One that a node computes has no values."""

    def make(self, operators: Operators) -> Case:
        case = self.base.make(operators)
        assert case, "the base has made a case before"
        return self.applied_to(case)

    def applied_to(self, case: Case) -> Case:
        for number, quantisation, values in self.tensors:
            old = case.graph.tensors[number]
            graph = substituted(case.graph, {old: replace(old, quantisation=quantisation)})
            case = replace(case, draft=replace(case.draft, graph=graph))
            if values is not None:
                case = with_values(case, graph.tensors[number], values)
        return case


def at_the_wrong_element(failure: Failure, smaller: Case, base: Recipe) -> Iterator[Carried]:
    """For an operator that works on each element: its inputs are filled with the failing ones."""
    if not isinstance(facts := failure.judgement.facts, WrongValues):
        return
    whole, first = failure.case.graph.outputs[facts.place.output].shape, facts.place.first

    def cut(values: Array, shape: tuple[int, ...]) -> Array:
        return np.full(shape, np.broadcast_to(values, whole)[first])

    yield from _carried(failure, smaller, base, cut)


def at_either_end(failure: Failure, smaller: Case, base: Recipe) -> Iterator[Carried]:
    """The first elements along each axis, and then the last."""

    def start(values: Array, shape: tuple[int, ...]) -> Array:
        return np.asarray(values[tuple(map(slice, shape))]).reshape(shape)

    def end(values: Array, shape: tuple[int, ...]) -> Array:
        return np.flip(start(np.flip(values), shape))

    for cut in start, end:
        yield from _carried(failure, smaller, base, cut)


def _carried(failure: Failure, smaller: Case, base: Recipe, cut: _Cut) -> Iterator[Carried]:
    case, facts = failure.case, failure.judgement.facts
    step = facts.place.step if isinstance(facts, WrongValues) else 0

    def carried(old: Tensor, new: Tensor) -> tuple[int, Quantisation | None, Array | None]:
        if old.type != new.type:
            raise ValueError
        values = None
        if new.data is not None or new in smaller.graph.inputs:
            given = values_of(case, old)
            values = cut(given if old.data is not None else given[step], new.shape).copy()
            if new.data is None:
                values = np.stack([values] * len(smaller.draft.inputs))
        return smaller.graph.tensors.index(new), _quantisation(old, new, cut), values

    # Two graphs that differ in more than their sizes have nothing to carry.
    with contextlib.suppress(ValueError, IndexError):
        ((old,), (new,)) = case.graph.all_nodes, smaller.graph.all_nodes
        pairs = zip((*old.inputs, *old.outputs), (*new.inputs, *new.outputs), strict=False)
        tensors = tuple(carried(a, b) for a, b in pairs if a and b and holds_reals(b))
        yield from [Carried(base, tensors)] * bool(tensors)


def _quantisation(old: Tensor, new: Tensor, cut: _Cut) -> Quantisation | None:
    if not (old.quantisation and new.quantisation) or len(old.quantisation.scales) == 1:
        return old.quantisation
    shape = (len(new.quantisation.scales),)
    scales, zero_points = (
        tuple(cut(np.array(each), shape).tolist())
        for each in (old.quantisation.scales, old.quantisation.zero_points)
    )
    return Quantisation(scales, zero_points, new.quantisation.axis)
