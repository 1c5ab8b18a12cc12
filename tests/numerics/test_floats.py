from fractions import Fraction

import numpy as np
import pytest

from kernelrig.choices.stream import Stream
from kernelrig.choices.values import values
from kernelrig.numerics import Arithmetic, floats

FUSED = Arithmetic.of(["fused-multiply-add"])
FLUSH = Arithmetic.of(["flush-to-zero"])


def nearest(x):
    """The float32 nearest to a fraction, ties to even."""
    unit = Fraction(1, 2**149)
    while abs(x) >= unit * 2**24:
        unit *= 2
    return round(x / unit) * unit


@pytest.mark.parametrize("patterns", ["wide wide wide", "tiny uniform tiny", "whole wide tiny"])
def test_multiply_add_rounds_twice_or_once(patterns):
    a, b, c = (
        values(Stream(str(i)), pattern, "float32", (200,))
        for i, pattern in enumerate(patterns.split())
    )
    exact = [map(Fraction, map(float, row)) for row in zip(a, b, c, strict=True)]
    pairs = [(p * q, r) for p, q, r in exact]
    twice = [nearest(nearest(product) + addend) for product, addend in pairs]
    once = [nearest(product + addend) for product, addend in pairs]
    assert twice != once
    assert floats.multiply_add(a, b, c, Arithmetic()).tolist() == twice
    assert floats.multiply_add(a, b, c, FUSED).tolist() == once


def test_a_tiny_addend_breaks_a_fused_tie():
    a = np.float32(1 + 2**-12)
    c = np.array([2**-80, 0, -(2**-80)], np.float32)
    tie = 1 + 2**-11 + 2**-24
    assert floats.multiply_add(a, a, c, FUSED).tolist() == [tie + 2**-24, *[tie - 2**-24] * 2]


def test_a_fused_product_does_not_overflow_and_infinity_stays():
    big, c = np.float32(2.0**127), np.array([-(2.0**127), np.inf], np.float32)
    with np.errstate(all="ignore"):
        assert floats.multiply_add(big, np.float32(2), c, FUSED).tolist() == [big, np.inf]
        assert floats.multiply_add(big, np.float32(2), c, Arithmetic()).tolist() == [np.inf] * 2


def test_flushing_takes_operands_and_results():
    a, b = np.array([2**-140, -(2**-100)], np.float32), np.array([2**30, 2**-30], np.float32)
    assert floats.multiply(a, b, Arithmetic()).tolist() == [2**-110, -(2**-130)]
    assert floats.multiply(a, b, FLUSH).tobytes() == np.array([0.0, -0.0], np.float32).tobytes()


@pytest.mark.parametrize(
    "names", ["", "fused-multiply-add", "flush-to-zero", "fused-multiply-add flush-to-zero"]
)
@pytest.mark.parametrize("pattern", ["uniform", "wide", "tiny", "special"])
def test_a_few_long_sums_are_those_of_one_term_at_a_time(names, pattern):
    arithmetic = Arithmetic.of(names.split())
    a, b = (values(Stream(name), pattern, "float32", (9, 40)) for name in "ab")
    b = b if pattern != "tiny" else values(Stream("b"), "uniform", "float32", b.shape)
    total = np.zeros(9, np.float32)
    with np.errstate(all="ignore"):
        found = floats.accumulate(total, a, b, arithmetic)
        for p, q in zip(a.T, b.T, strict=True):
            total = floats.multiply_add(p, q, total, arithmetic)
    np.testing.assert_array_equal(found, total)
