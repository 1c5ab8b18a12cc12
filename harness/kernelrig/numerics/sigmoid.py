"""The logistic function and tanh of quantised kernels."""

import numpy as np

from kernelrig.numerics.elementary import (
    ONE,
    exp_of_negative,
    one_over_one_plus,
    two_over_one_plus,
)
from kernelrig.numerics.fixed import saturated, wide
from kernelrig.tflite import Array


def logistic_q4(x: Array) -> Array:
    """From Q4 to Q0, as 1 / (1 + e**-|x|), reflected for a negative x."""
    upper = one_over_one_plus(exp_of_negative(-np.abs(x), 4))
    return np.where(x == 0, 1 << 30, np.where(x > 0, upper, ONE - upper))


def tanh_q4(x: Array) -> Array:
    """From Q4 to Q0, as 2 / (1 + e**-2|x|) - 1, with the sign of x."""
    upper = two_over_one_plus(exp_of_negative(-np.abs(x), 5)) - (1 << 29)
    return wide(np.sign(x) * saturated(upper << 2))


def _table() -> Array:
    """The logistic function at steps of 1/24, times 2**16.

    TFLite's entries lie a little above the curve, so that the chords between them straddle it.
    Raising each by 29/240 of the curve's sag there gives them all; the last is the largest uint16.
    """
    curve = 65536 / (1 + np.exp(-np.arange(-1, 256) / 24))
    sag = curve[1:-1] - (curve[:-2] + curve[2:]) / 2
    return wide(np.append(np.rint(curve[1:-1] + sag * 29 / 240), 0xFFFF))


_TABLE = _table()


def _interpolated(x: Array, places: int, beyond: int) -> Array:
    """The table at |x| / 2**places, times 2**places; `beyond` from its last entry on."""
    whole, part = np.divmod(np.abs(x), 1 << places)
    index = np.minimum(whole, len(_TABLE) - 2)
    chord = (_TABLE[index] << places) + part * (_TABLE[index + 1] - _TABLE[index])
    return np.where(whole > index, beyond << places, chord)


def logistic_int16(x: Array) -> Array:
    """From units of 1 / (3 * 4096) to units of 2**-15, rounded with ties away from one half."""
    upper = (_interpolated(x, 9, 0xFFFE) + 512) >> 10
    return wide(np.where(x >= 0, upper, 32768 - upper))


def tanh_int16(x: Array) -> Array:
    """From units of 1 / (3 * 4096) to units of 2**-15, rounded with ties away from zero."""
    upper = ((_interpolated(x, 8, 0xFFFF) + 128) >> 8) - 32768
    return wide(np.where(x >= 0, upper, -upper))
