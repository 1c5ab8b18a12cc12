"""The fixed-point functions against the real ones."""

import numpy as np
import pytest

from kernelrig.numerics import elementary, sigmoid

Q0 = 2.0**31
EVERY_INT16 = np.arange(-32768, 32768)


def sweep(low, high):
    return np.unique(np.geomspace(low, high, 4000).astype(np.int64))


def real(multiplier):
    return np.ldexp(multiplier.mantissa / Q0, multiplier.shift.astype(np.int32))


def logistic(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize("integer_bits", [4, 5])
def test_exp_is_within_its_quartic_s_error(integer_bits):
    x = np.append(-sweep(1, 2**31), 0)
    found = elementary.exp_of_negative(x, integer_bits) / Q0
    assert np.abs(found - np.exp(x / 2.0 ** (31 - integer_bits))).max() < 3e-7


def test_reciprocal_also_of_more_than_32_bits():
    x = sweep(1, 2**40)
    assert np.abs(real(elementary.reciprocal(x, 12)) * x / 2**19 - 1).max() < 1e-8


def test_inverse_sqrt():
    n = sweep(1, 2**31 - 1)
    assert np.abs(real(elementary.inverse_sqrt(n)) * np.sqrt(n) - 1).max() < 3e-6
    assert real(elementary.inverse_sqrt(np.array(0))) == pytest.approx(1)


def test_logarithm():
    x = sweep(2**19, 2**31 - 1)
    assert np.abs(elementary.log_from_one(x, 12) / 2**26 - np.log(x / 2**19)).max() < 1e-6


@pytest.mark.parametrize(
    ("fixed", "true"), [(sigmoid.logistic_q4, logistic), (sigmoid.tanh_q4, np.tanh)]
)
def test_sigmoids_in_32_bits(fixed, true):
    x = EVERY_INT16 * 60000
    assert np.abs(fixed(x) / Q0 - true(x / 2**27)).max() < 3e-7


@pytest.mark.parametrize(
    ("fixed", "true", "steps"),
    [(sigmoid.logistic_int16, logistic, 1.1), (sigmoid.tanh_int16, np.tanh, 2)],
)
def test_sigmoids_from_the_table(fixed, true, steps):
    x = EVERY_INT16 * 5
    assert np.abs(fixed(x) - 32768 * true(x / 12288)).max() < steps
