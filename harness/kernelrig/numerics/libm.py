"""Float results that IEEE 754 does not fix, and how far off they may be. See docs/arithmetic.md."""

from collections.abc import Callable

import numpy as np

from kernelrig.numerics import floats
from kernelrig.numerics.arithmetic import Arithmetic
from kernelrig.tflite import Array

ULPS = 3.5
"""A libm is trusted to 3 units in the last place, and a golden is within half of one."""
CALL_ROUNDINGS = int(2 * ULPS)
"""The same as a relative error, in roundings: a last place is at most two of them."""

_ROUNDING = 2.0**-24
_LOGISTIC_IS_ONE = 16.619047164916992
_LOGISTIC_IS_EXP = -9


def call(function: Callable[[Array], Array], x: Array, arithmetic: Arithmetic) -> Array:
    """What a perfect libm gives: `function` in float64, rounded once."""
    return floats.rounded(function(floats.operand(x, arithmetic)), arithmetic)


def logistic(x: Array, arithmetic: Arithmetic) -> Array:
    """1 / (1 + e**-x) in three float32 steps, for which TFLite takes e**x or 1 far from zero."""
    one = np.ones((), np.float32)
    full = floats.divide(one, floats.add(one, call(np.exp, -x, arithmetic), arithmetic), arithmetic)
    tail = np.where(x < _LOGISTIC_IS_EXP, call(np.exp, x, arithmetic), full)
    return np.where(x > _LOGISTIC_IS_ONE, one, tail)


def roundings(count: int | Array) -> Array:
    """The relative error that `count` float32 roundings can compound to."""
    return np.asarray(count * _ROUNDING / (1 - count * _ROUNDING))


def magnitude(golden: Array) -> Array:
    """As float64, and zero for NaN and infinity, from which no error is allowed."""
    return np.abs(np.where(np.isfinite(golden), golden, 0), dtype=np.float64)


def underflow(golden: Array) -> Array:
    """C lets a libm return anything up to the smallest normal where its result underflows."""
    return np.where(np.abs(golden) < floats.SMALLEST_NORMAL, floats.SMALLEST_NORMAL, 0.0)


def call_error(golden: Array) -> Array:
    size = magnitude(golden)
    last_place = np.where(size > 0, np.ldexp(_ROUNDING, np.frexp(size)[1]), 0)
    return np.asarray(np.maximum(ULPS * last_place, underflow(golden)))
