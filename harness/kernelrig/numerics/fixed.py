"""The integer arithmetic of quantised kernels.

Every function takes scalars or arrays that broadcast, and gives integers as int64, so that the
caller decides where a value is clamped or narrowed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kernelrig.numerics.arithmetic import Arithmetic
from kernelrig.tflite import Array


class Multiplier(NamedTuple):
    """The real number `mantissa * 2**(shift - 31)`, or one for each channel."""

    mantissa: Array
    shift: Array


def wide(x: ArrayLike) -> Array:
    return np.asarray(x, np.int64)


def wrapped(x: ArrayLike, bits: int = 32) -> Array:
    """What a signed register of `bits` bits keeps of `x`."""
    return wide(wide(x).astype(f"int{bits}"))


def clamped(x: ArrayLike, low: int, high: int) -> Array:
    """As `np.clip`, whose checks take longer than its work on a small array."""
    return wide(np.minimum(np.maximum(wide(x), low), high))


def saturated(x: ArrayLike, bits: int = 32) -> Array:
    return clamped(x, -(1 << bits - 1), (1 << bits - 1) - 1)


def round_half_away(x: ArrayLike) -> Array:
    """C's `round`, in the float type of `x`. Adding a half first would round twice."""
    fraction, whole = np.modf(x)
    return np.asarray(whole + np.trunc(fraction + fraction))


def quantise_multiplier(real: ArrayLike) -> Multiplier:
    """Rounds to 31 significant bits, ties away from zero. Below 2**-32 it gives zero."""
    fraction, exponent = np.frexp(np.asarray(real, np.float64))
    mantissa = wide(round_half_away(fraction * 2.0**31))
    carry = wide(mantissa == 1 << 31)
    shift = exponent + carry
    kept = shift >= -31
    return Multiplier(wide((mantissa >> carry) * kept), wide(shift * kept))


def high_multiply(a: ArrayLike, b: ArrayLike, bits: int = 32) -> Array:
    """The product of two fractions of `bits` bits, as Arm's SQRDMULH gives it.

    Ties round up, and -1 * -1 saturates.
    """
    rounded = (wide(a) * wide(b) + (1 << bits - 2)) >> bits - 1
    return wide(np.minimum(rounded, (1 << bits - 1) - 1))


def rounding_shift(x: ArrayLike, places: ArrayLike) -> Array:
    """x / 2**places, with ties away from zero."""
    x, places = wide(x), wide(places)
    return wide(np.sign(x) * ((np.abs(x) + (1 << places >> 1)) >> places))


def requantise(x: ArrayLike, multiplier: Multiplier, arithmetic: Arithmetic) -> Array:
    """A 32-bit value times a multiplier.

    Double rounding shifts left in 32 bits, rounds the high multiply (ties up), and then rounds
    the right shift (ties away from zero). Single rounding rounds the whole product once, ties up.
    """
    mantissa, shift = multiplier
    if "single-rounding" in arithmetic:
        return _shifted_ties_up(wide(x) * mantissa, 31 - shift)
    product = high_multiply(wrapped(wide(x) << np.maximum(shift, 0)), mantissa)
    return rounding_shift(product, np.maximum(-shift, 0))


def requantise_wide(x: ArrayLike, multiplier: Multiplier) -> Array:
    """A 48-bit value times a multiplier whose mantissa is first rounded to 15 bits.

    The product is rounded once, ties up, whichever rounding the build has.
    """
    mantissa, shift = multiplier
    short = np.minimum((mantissa + (1 << 15)) >> 16, 0x7FFF)
    return _shifted_ties_up(wide(x) * short, 15 - shift)


def _shifted_ties_up(x: Array, places: Array) -> Array:
    return wrapped((x + (1 << wide(places) - 1)) >> places)
