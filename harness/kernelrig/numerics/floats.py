"""IEEE 754 float32 operations under the declared arithmetic."""

import numpy as np

from kernelrig.numerics.arithmetic import Arithmetic
from kernelrig.tflite import Array

SMALLEST_NORMAL = 2.0**-126
_FEW_TERMS, _FEW_SUMS = 4, 256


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


def multiply(a: Array, b: Array, arithmetic: Arithmetic) -> Array:
    return rounded(operand(a, arithmetic) * operand(b, arithmetic), arithmetic)


def divide(a: Array, b: Array, arithmetic: Arithmetic) -> Array:
    return rounded(operand(a, arithmetic) / operand(b, arithmetic), arithmetic)


def multiply_add(a: Array, b: Array, c: Array, arithmetic: Arithmetic) -> Array:
    """a * b + c, where a compiler may fuse the two: rounded twice, or if fused once."""
    if "fused-multiply-add" not in arithmetic:
        return add(multiply(a, b, arithmetic), c, arithmetic)
    product = operand(a, arithmetic) * operand(b, arithmetic)
    return rounded(_sum_rounded_to_odd(product, operand(c, arithmetic)), arithmetic)


def _sum_rounded_to_odd(a: Array, b: Array) -> Array:
    """An inexact float64 sum gets an odd last bit, so it cannot pass for a tie of float32."""
    total = np.asarray(a + b)
    part = total - a
    lost = (a - (total - part)) + (b - part)
    # With an infinity among the operands `lost` is NaN, which compares false.
    misleading = (np.abs(lost) > 0) & (total.view(np.int64) & 1 == 0)
    return np.where(misleading, np.nextafter(total, np.copysign(np.inf, lost)), total)


def accumulate(total: Array, a: Array, b: Array, arithmetic: Arithmetic) -> Array:
    """`total += a[..., i] * b[..., i]` for each i in turn."""
    if a.shape[-1] > _FEW_TERMS and total.size <= _FEW_SUMS:
        totals = _checked_guess(total, a, b, arithmetic)
        if totals is not None:
            return totals[..., -1].copy()
    plain = "separate-multiply-add" in arithmetic and "keep-subnormals" in arithmetic
    for i in range(a.shape[-1]):
        p, q = a[..., i], b[..., i]
        total = total + p * q if plain else multiply_add(p, q, total, arithmetic)
    return total


def _checked_guess(total: Array, a: Array, b: Array, arithmetic: Arithmetic) -> Array | None:
    """Every running total of a few long sums, without several NumPy calls for each term.

    They are guessed as if nothing were flushed or rounded twice, and then all the steps are taken
    properly at once, each from the guess before it. None if any comes out otherwise.
    """
    is_fused = "fused-multiply-add" in arithmetic
    products = np.multiply(a, b, dtype=np.float64 if is_fused else np.float32)
    if products.shape[:-1] != total.shape:
        return None
    totals = np.concatenate([total[..., None], products], axis=-1, dtype=np.float32)
    if is_fused:
        for i in range(a.shape[-1]):
            totals[..., i + 1] = totals[..., i] + products[..., i]
    else:
        totals = np.add.accumulate(totals, axis=-1)
    if arithmetic.variants:
        proper = multiply_add(a, b, totals[..., :-1], arithmetic)
        if proper.tobytes() != totals[..., 1:].tobytes():
            return None
    # Which of two NaNs a sum keeps depends on how NumPy was asked for it.
    return None if np.isnan(totals[..., -1]).any() else totals
