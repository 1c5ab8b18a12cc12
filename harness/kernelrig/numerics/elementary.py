"""Exponential, reciprocal, inverse square root and logarithm in 32-bit fixed point.

A value in Qn has n integer bits, so it is stored times 2**(31 - n). Each product is a
`high_multiply`, whose integer bits are the sum of its factors'. The methods and their number of
steps are gemmlowp's and TFLite's: a better approximation would give other bits.
"""

import math

import numpy as np

from kernelrig.numerics.fixed import Multiplier, high_multiply, rounding_shift, saturated, wide
from kernelrig.tflite import Array

ONE = (1 << 31) - 1
"""As near as Q0 gets."""


def _constant(real: float, integer_bits: int = 0) -> Array:
    return wide(round(real * 2.0 ** (31 - integer_bits)))


def bit_length(x: Array) -> Array:
    """Of integers from 0 to 2**53."""
    return wide(np.frexp(np.asarray(x, np.float64))[1])


def exp_of_negative(x: Array, integer_bits: int) -> Array:
    """e**x in Q0, for x <= 0 with at most 5 integer bits.

    x is split into a part in [-1/4, 0), which takes a quartic about -1/8, and a whole number of
    quarters, each bit of which brings one more factor, the lowest bit first.
    """
    places = 29 - integer_bits
    quarters = ~(x >> places)
    t = ((x + (quarters << places)) << integer_bits) + _constant(1 / 8)
    square = high_multiply(t, t)
    cube_and_more = high_multiply(square, t) + rounding_shift(high_multiply(square, square), 2)
    series = t + rounding_shift(high_multiply(cube_and_more, _constant(1 / 3)) + square, 1)
    centre = _constant(math.exp(-1 / 8))
    result = centre + high_multiply(centre, series)
    for bit in range(integer_bits + 2):
        factor = _constant(math.exp(-(2**bit) / 4))
        result = np.where(quarters >> bit & 1, high_multiply(result, factor), result)
    return np.where(x == 0, ONE, result)


def two_over_one_plus(x: Array) -> Array:
    """2 / (1 + x) in Q2, for x in [0, 1] in Q0: three Newton steps from a straight line."""
    half = rounding_shift(x + ONE, 1)
    estimate = _constant(48 / 17, 2) + high_multiply(half, _constant(-32 / 17, 2))
    for _ in range(3):
        shortfall = _constant(1, 2) - high_multiply(half, estimate)
        estimate = estimate + (high_multiply(estimate, shortfall) << 2)
    return wide(estimate)


def one_over_one_plus(x: Array) -> Array:
    """1 / (1 + x) in Q0."""
    return saturated(two_over_one_plus(x) << 1)


def reciprocal(x: Array, integer_bits: int) -> Multiplier:
    """1 / x for x > 0."""
    length = bit_length(x)
    fraction = (x << 62 - length >> 30) - (1 << 31)
    return Multiplier(one_over_one_plus(fraction), 32 - length - integer_bits)


def inverse_sqrt(n: Array) -> Multiplier:
    """1 / sqrt(n) for a whole number, by five Newton steps from 1 in Q3. Zero counts as one."""
    # Pairs of bits are dropped or added until the number has 28 or 29.
    pairs = (29 - bit_length(n)) // 2
    scaled = (n << np.maximum(2 * pairs, 0)) >> np.maximum(-2 * pairs, 0)
    half = rounding_shift(scaled >> 1, 1)
    root = _constant(1, 3)
    for _ in range(5):
        cube = saturated(high_multiply(high_multiply(root, root), root) << 6)
        root = saturated((high_multiply(_constant(1.5, 3), root) - high_multiply(half, cube)) << 3)
    mantissa = high_multiply(root, _constant(math.sqrt(0.5))) << np.maximum(pairs - 11, 0)
    return Multiplier(np.where(n > 1, mantissa, ONE), np.minimum(pairs - 11, 0))


def log_from_one(x: Array, integer_bits: int) -> Array:
    """ln x in Q5, for x >= 1.

    x is split into a power of sqrt(2) and a rest within a factor 2**(1/4) of 2**(-1/4), whose
    logarithm is a ratio of cubics. The two are added in Q6.
    """
    root_half, fourth_root = _constant(math.sqrt(0.5)), 2**0.25
    length, lower = bit_length(x), bit_length(high_multiply(x, root_half))
    rest = np.minimum(
        saturated(high_multiply(x << 31 - length, root_half) << 1), saturated(x << 31 - lower)
    )
    quarters = np.maximum(4 * length - 3, 4 * lower - 1) + 4 * (integer_bits - 31)

    centre = _constant(1 / fourth_root)
    mean, gap = rounding_shift(rest + centre, 1), 2 * (rest - centre)
    square = high_multiply(gap, gap)
    above = high_multiply(gap, rest) + high_multiply(
        high_multiply(gap, square), _constant(11 / 240 * fourth_root)
    )
    inner = _constant(2 / fourth_root - fourth_root) + gap
    inner = inner + high_multiply(_constant(fourth_root / 20), square)
    below = high_multiply(mean, inner) + high_multiply(_constant(fourth_root / 4), gap)
    ratio = high_multiply(rounding_shift(above, 6), one_over_one_plus(below))
    return saturated((high_multiply(quarters << 23, _constant(math.log(2))) + ratio) << 1)
