"""Functions of one float: those that IEEE 754 fixes, and those that a kernel leaves to libm."""

import functools
from collections.abc import Callable

import numpy as np

from kernelrig.choices.values import FLOAT_PATTERNS
from kernelrig.numerics import libm
from kernelrig.ops import Arithmetic, Array, Choices, Draft, Inputs, Node, Operator, State
from kernelrig.ops.elementwise.operands import Adjust, Operands, spread
from kernelrig.ops.elementwise.shapes import draw_shape
from kernelrig.ops.sketch import like


def _round(x: Array) -> Array:
    """Ties go to even. TFLite rounds up by adding one to the floor, so -0.3 gives +0."""
    return np.where(x == 0, x, np.rint(x) + 0.0)


_EXACT: dict[str, Callable[[Array], Array]] = {
    "CEIL": np.ceil,
    "FLOOR": np.floor,
    "ROUND": _round,
    "SQRT": np.sqrt,
    "SQUARE": np.square,
}
_LIBM: dict[str, Callable[[Array], Array]] = {
    "COS": np.cos,
    "EXP": np.exp,
    "LOG": np.log,
    "SIN": np.sin,
}


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """The true value, rounded once."""
    return [libm.call((_EXACT | _LIBM)[node.op], inputs[0], arithmetic)]


def negate(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """Only the sign bit changes, so even a subnormal is kept."""
    return [-inputs[0]]


def one_call(node: Node, inputs: Inputs, golden: Array) -> Array:
    """The bound of a result that is one libm call."""
    return libm.call_error(golden)


def mostly_positive(x: Array) -> Array:
    """Keeps a few values below zero, and zeros of both signs."""
    return np.where((x < 0) & (x.view(np.uint32) % 8 > 0), -x, x)


def _about_halves(x: Array) -> Array:
    """Moves half of the values onto a multiple of 1/2, or one float to either side of it."""
    slot = x.view(np.uint32) % 6
    half = np.rint(x * 2) / 2
    near = np.nextafter(half, np.choose(slot % 3, [half, half - 1, half + 1]))
    return np.where(slot < 3, near, x)


_ADJUST: dict[str, Adjust] = {
    **dict.fromkeys(("LOG", "SQRT"), mostly_positive),
    **dict.fromkeys(("CEIL", "FLOOR", "ROUND"), _about_halves),
}


def _draw(op: str, c: Choices) -> Draft:
    dtype = c.cycle("dtype", ("float32",))
    patterns = FLOAT_PATTERNS if op in ("LOG", "NEG", "SIN", "SQRT") else spread(dtype)
    operands = Operands(c)
    x = operands.input("input", dtype, draw_shape(c), patterns, adjust=_ADJUST.get(op))
    return operands.sketch.one_node(op, [x], like(x, x.shape))


NEG = Operator("NEG", functools.partial(_draw, "NEG"), negate)
CEIL, FLOOR, ROUND, SQRT, SQUARE, COS, EXP, LOG, SIN = (
    Operator(
        op,
        functools.partial(_draw, op),
        reference,
        settings=("subnormals",),
        bound=one_call if op in _LIBM else None,
    )
    for op in _EXACT | _LIBM
)
