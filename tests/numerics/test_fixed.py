import math
from fractions import Fraction

import numpy as np
import pytest

from kernelrig.choices.stream import Stream
from kernelrig.numerics import Arithmetic, fixed

HALF = Fraction(1, 2)
SINGLE = Arithmetic.of(["single-rounding"])


def up(x):
    return math.floor(x + HALF)


def away(x):
    return up(x) if x >= 0 else -up(-x)


def numbers(name, bits, count=2000):
    """Values of every length, many of them ending in zeros so that ties are common."""
    stream = Stream(name)
    full = stream.integers(-(2**31), 2**31 - 1, (count,)) << 16 >> 48 - bits
    zeros = (stream / "zeros").integers(0, bits - 1, (count,))
    return full >> zeros << zeros >> (stream / "length").integers(0, bits - 1, (count,))


def multipliers(lowest, highest):
    zeros = Stream("zeros").integers(0, 30, (2000,))
    mantissas = Stream("mantissa").integers(2**30, 2**31 - 1, (2000,)) >> zeros << zeros
    return fixed.Multiplier(mantissas, Stream("shift").integers(lowest, highest, (2000,)))


def each(*arrays):
    return zip(*(array.tolist() for array in arrays), strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_round_half_away_rounds_once(dtype):
    below_half = np.nextafter(dtype(0.5), dtype(0))
    x = np.array([0.5, -0.5, 2.5, -2.5, below_half, -below_half, 2**23 + 1, -np.inf], dtype)
    got = fixed.round_half_away(x)
    assert got.dtype == dtype
    assert got.tolist() == [1, -1, 3, -3, 0, 0, 2**23 + 1, -np.inf]
    assert np.signbit(got[5])


@pytest.mark.parametrize(
    ("real", "expected"),
    [
        (0.0, (0, 0)),
        (1.0, (2**30, 1)),
        (0.75, (3 << 29, 0)),
        (1 - 2.0**-33, (2**30, 1)),
        (0.5 + 2.0**-32, (2**30 + 1, 0)),
        (-0.5 - 2.0**-32, (-(2**30) - 1, 0)),
        (2.0**-32, (2**30, -31)),
        (2.0**-33, (0, 0)),
    ],
)
def test_quantise_multiplier(real, expected):
    assert fixed.quantise_multiplier(real) == expected


@pytest.mark.parametrize("bits", [16, 32])
def test_high_multiply_rounds_ties_up_and_saturates(bits):
    a, b, one = numbers("a", bits), numbers("b", bits), 1 << bits - 1
    expected = [min(up(Fraction(p * q, one)), one - 1) for p, q in each(a, b)]
    assert fixed.high_multiply(a, b, bits).tolist() == expected
    assert fixed.high_multiply(-one, -one, bits) == one - 1


def test_rounding_shift_rounds_ties_away():
    x, places = numbers("x", 32), Stream("places").integers(0, 31, (2000,))
    expected = [away(Fraction(value, 1 << n)) for value, n in each(x, places)]
    assert fixed.rounding_shift(x, places).tolist() == expected


def test_requantise_rounds_twice_or_once():
    x, multiplier = numbers("x", 28), multipliers(-12, 3)
    products = [
        (Fraction(value * mantissa, 2**31), Fraction(2) ** shift)
        for value, mantissa, shift in each(x, *multiplier)
    ]
    twice = [away(up(high * max(power, 1)) * min(power, 1)) for high, power in products]
    once = [up(high * power) for high, power in products]
    assert twice != once
    assert fixed.requantise(x, multiplier, Arithmetic()).tolist() == twice
    assert fixed.requantise(x, multiplier, SINGLE).tolist() == once


def test_requantise_wide_keeps_15_bits_of_the_mantissa():
    x, multiplier = numbers("x", 40), multipliers(-31, -9)
    expected = [
        up(value * min(up(Fraction(mantissa, 2**16)), 32767) * Fraction(2) ** (shift - 15))
        for value, mantissa, shift in each(x, *multiplier)
    ]
    assert fixed.requantise_wide(x, multiplier).tolist() == expected
    assert fixed.requantise_wide(2**20, fixed.quantise_multiplier(1 - 2.0**-20)) == 32767 * 32


def test_narrowing():
    assert fixed.wrapped([2**31, -(2**31) - 1]).tolist() == [-(2**31), 2**31 - 1]
    assert fixed.saturated([40000, -40000, 5], 16).tolist() == [32767, -32768, 5]
