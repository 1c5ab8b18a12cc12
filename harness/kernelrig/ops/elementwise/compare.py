"""The six comparisons, MAXIMUM and MINIMUM."""

import functools

import numpy as np

from kernelrig.choices.stream import Shape, Stream
from kernelrig.choices.values import limits
from kernelrig.numerics import floats
from kernelrig.numerics.affine import centred, rescaled
from kernelrig.ops import (
    Arithmetic,
    Array,
    Choices,
    Draft,
    Inputs,
    Node,
    Operator,
    Quantisation,
    State,
    Tensor,
)
from kernelrig.ops.elementwise.operands import QUANTISED, Operands, without_nan
from kernelrig.ops.elementwise.shapes import draw_pair

_NUMBERS = ("int8", "float32", "int32", "int64")
_RELATIONS = {
    "EQUAL": (np.equal, (*_NUMBERS, "bool")),
    "NOT_EQUAL": (np.not_equal, (*_NUMBERS, "bool")),
    "GREATER": (np.greater, (*_NUMBERS, "int16")),
    "GREATER_EQUAL": (np.greater_equal, _NUMBERS),
    "LESS": (np.less, _NUMBERS),
    "LESS_EQUAL": (np.less_equal, _NUMBERS),
}


def compare(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """Quantised inputs are first requantised to 256ths, so nearer values than that can be equal."""

    def comparable(x: Array, tensor: Tensor) -> Array:
        if tensor.type in QUANTISED and tensor.quantisation:
            return rescaled(centred(x, tensor) << 8, tensor.scale, arithmetic)
        return _as_compared(x, arithmetic)

    relation, _ = _RELATIONS[node.op]
    return [relation(*map(comparable, inputs, node.tensors))]


def extreme(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """Stored values are compared as they are. Of two that compare equal, the second is taken."""
    a, b = inputs
    beats = np.greater if node.op == "MAXIMUM" else np.less
    return [np.where(beats(_as_compared(a, arithmetic), _as_compared(b, arithmetic)), a, b)]


def _as_compared(x: Array, arithmetic: Arithmetic) -> Array:
    return floats.operand(x, arithmetic) if x.dtype == np.float32 else x


def _close_calls(stream: Stream, drawn: Array, pivot: Array) -> Array:
    """`drawn`, with its first value and half of the rest replaced by `pivot` or a neighbour."""
    if drawn.dtype == bool:
        return drawn
    if drawn.dtype == np.float32:
        near = [np.nextafter(pivot, np.float32(end)) for end in (-np.inf, np.inf)]
    else:
        low, high = limits(drawn.dtype.name)
        near = [max(int(pivot) - 1, low), min(int(pivot) + 1, high)]
    slots = stream.integers(0, 5, drawn.shape)
    slots.flat[0] = 0
    return np.where(slots < 3, np.array([pivot, *near], drawn.dtype)[slots % 3], drawn)


def _draw_inputs(operands: Operands, dtype: str, ordered: bool) -> list[Tensor]:
    """With `ordered`, as MAXIMUM and MINIMUM need them: quantised alike, and with no NaN."""
    c = operands.choices
    quantisations: list[Quantisation | None] = [None, None]
    if dtype in QUANTISED:
        # The scale is 2**(exponent + 1 - bits) at most.
        top = np.iinfo(dtype).bits - 2
        reach = (top + 2, top + 3) if not ordered and c.flag("scale_from_1", 3) else (top - 7, top)
        quantisations = [operands.quantisation("input", dtype, reach)] * 2
        if not ordered and not c.flag("same_quantisation"):
            quantisations[1] = operands.quantisation("other", dtype, reach)
    pivot = (c.stream / "pivot").fractions(()) * (
        1 if dtype in ("float32", "bool") else limits(dtype)[1] / 2
    )

    def draw_input(name: str, shape: Shape, quantisation: Quantisation | None) -> Tensor:
        drawn = operands.values(name, dtype, shape, ("bits",) if dtype == "int64" else ())
        # Zero is the one real value that any two quantisations share.
        centre = quantisation.zero_points[0] if quantisation and differ else pivot
        values = _close_calls(c.stream / name / "slots", drawn, np.asarray(centre).astype(dtype))
        return operands.feed(name, without_nan(values) if ordered else values, quantisation)

    differ = quantisations[0] != quantisations[1]
    return list(map(draw_input, ("input", "other"), draw_pair(c), quantisations))


def _draw(op: str, c: Choices) -> Draft:
    ordered = op not in _RELATIONS
    dtype = c.cycle("dtype", (*_NUMBERS, "int16") if ordered else _RELATIONS[op][1])
    operands = Operands(c)
    a, b = _draw_inputs(operands, dtype, ordered)
    shape = np.broadcast_shapes(a.shape, b.shape)
    output = Tensor(dtype, shape, a.quantisation) if ordered else Tensor("bool", shape)
    return operands.sketch.one_node(op, [a, b], output)


EQUAL, NOT_EQUAL, GREATER, GREATER_EQUAL, LESS, LESS_EQUAL = (
    Operator(op, functools.partial(_draw, op), compare, settings=("rounding", "subnormals"))
    for op in _RELATIONS
)
MAXIMUM, MINIMUM = (
    Operator(op, functools.partial(_draw, op), extreme, settings=("subnormals",))
    for op in ("MAXIMUM", "MINIMUM")
)
