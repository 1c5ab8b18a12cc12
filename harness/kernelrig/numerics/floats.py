"""IEEE 754 float32 operations under the declared arithmetic."""

import numpy as np

from kernelrig.model import Array
from kernelrig.numerics.arithmetic import Arithmetic

SMALLEST_NORMAL = 2.0**-126


def operand(x: Array, arithmetic: Arithmetic) -> Array:
    """A float32 value as float64, in which sums and products of two of them round harmlessly."""
    return _flushed(np.asarray(x, np.float64), arithmetic)


def rounded(x: Array, arithmetic: Arithmetic) -> Array:
    # Arm flushes a result that is below the smallest normal before it is rounded.
    return np.asarray(_flushed(x, arithmetic), np.float32)


def _flushed(x: Array, arithmetic: Arithmetic) -> Array:
    if "flush-to-zero" in arithmetic:
        return np.where(np.abs(x) < SMALLEST_NORMAL, np.copysign(0.0, x), x)
    return x


def add(a: Array, b: Array, arithmetic: Arithmetic) -> Array:
    return rounded(operand(a, arithmetic) + operand(b, arithmetic), arithmetic)
