"""Setting to zero the values that a failure does not need."""

import functools
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kernelrig.cases.case import Case
from kernelrig.cases.draw import draw_case
from kernelrig.cases.recipes import Recipe
from kernelrig.diagnose.trials import Experiment, Shrinking
from kernelrig.errors import InputError
from kernelrig.ops.registry import Operators
from kernelrig.tflite import Array, Tensor
from kernelrig.tflite.rewriting import holds_reals, substituted

_SAMPLE, _FEW = 40, 3

_Place = tuple[str, int]
"""An operator, and the position of one of its inputs."""
_Span = tuple[int, int, int]
"""A tensor's number, and where a stretch of its values starts and ends."""


@dataclass(frozen=True)
class Zeroed:
    """The recipe of another case with some of its values set to zero."""

    base: Recipe
    spans: tuple[_Span, ...] = ()

    def make(self, operators: Operators) -> Case:
        case = self.base.make(operators)
        assert case, "the base has made a case before"
        return functools.reduce(_zeroed, self.spans, case)


def shrink_values(shrinking: Shrinking) -> Experiment[None]:
    """Whole tensors first, then halves, and so on."""
    case, base = shrinking.best.failure.case, shrinking.best.recipe
    allowed = _places_with_zeros(case)
    pending = deque(
        (number, 0, values_of(case, tensor).size)
        for number, tensor in enumerate(case.graph.tensors)
        if (places := {place for place, each in _operands(case) if each is tensor})
        and places <= allowed
    )
    spans: tuple[_Span, ...] = ()
    while pending and not shrinking.is_spent:
        span = number, start, end = pending.popleft()
        if (candidate := _zeroed(case, span)) is case:
            continue
        if (yield from shrinking.fails(candidate, Zeroed(base, (*spans, span)))):
            case, spans = candidate, (*spans, span)
        elif end - start > 1:
            middle = (start + end) // 2
            pending += [(number, start, middle), (number, middle, end)]


def needed_values(case: Case) -> str | None:
    """Those of a shrunk case that are not zero, in words, if they are few."""
    parts = []
    for (_, slot), tensor in _operands(case) if case.valid and len(case.graph.nodes) == 1 else ():
        values = values_of(case, tensor).ravel()
        needed = values if len({*values}) == 1 else values[values != tensor.zero_point]
        if len(distinct := dict.fromkeys(map(str, needed))) > _FEW:
            return None
        parts += [f"{', '.join(distinct)} in input {slot}"] * bool(distinct)
    return " with ".join(parts) or None


def _zeroed(case: Case, span: _Span) -> Case:
    """The same case if those values are zero already."""
    number, start, end = span
    tensor = case.graph.tensors[number]
    values = values_of(case, tensor).copy()
    part = values.reshape(-1)[start:end]
    if (part == tensor.zero_point).all():
        return case
    part[:] = tensor.zero_point
    return with_values(case, tensor, values)


def _operands(case: Case) -> Iterator[tuple[_Place, Tensor]]:
    for node in case.graph.nodes:
        for slot, tensor in enumerate(node.inputs):
            is_given = tensor and (tensor.data is not None or tensor in case.graph.inputs)
            if tensor and is_given and holds_reals(tensor):
                yield (node.op, slot), tensor


def _places_with_zeros(case: Case) -> set[_Place]:
    """Zero is no valid divisor or argument of RSQRT, so go by the operator's own cases."""
    op = case.operators.get(case.op)
    if op is None:
        return set()
    if op.moves_data:
        return {place for place, _ in _operands(case)}
    places = set()
    for index in range(_SAMPLE):
        try:
            other, _ = draw_case(case.operators, op.name, (0, index), given={"dtype": case.dtype})
        except InputError:
            continue
        for place, tensor in _operands(other):
            if (values_of(other, tensor) == tensor.zero_point).any():
                places.add(place)
    return places


def values_of(case: Case, tensor: Tensor) -> Array:
    """An input's have a first axis for the invokes."""
    if tensor.data is not None:
        return tensor.data
    position = case.graph.inputs.index(tensor)
    return np.stack([inputs[position] for inputs in case.draft.inputs])


def with_values(case: Case, tensor: Tensor, values: Array) -> Case:
    if tensor.data is not None:
        graph = substituted(case.graph, {tensor: replace(tensor, data=values)})
        draft = replace(case.draft, graph=graph)
    else:
        at = case.graph.inputs.index(tensor)
        steps = enumerate(case.draft.inputs)
        inputs = tuple((*old[:at], values[step, ...], *old[at + 1 :]) for step, old in steps)
        draft = replace(case.draft, inputs=inputs)
    return replace(case, draft=draft, stored_model=None, stored_outputs=None)
