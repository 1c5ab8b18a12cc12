"""Rows of int8 logits in which one share lies next to a rounding tie.

A share has 8 bits and its reciprocal 31, so random rows hide nearly any error in the reciprocal.
Here the total of a row's powers is built to the last bit, so that those errors change an output.
"""

import numpy as np

from kernelrig.numerics.elementary import reciprocal
from kernelrig.numerics.fixed import high_multiply, rounding_shift, wide
from kernelrig.numerics.softmax import powers_of
from kernelrig.ops import Arithmetic, Array

_ROWS = 32
_ONE = 1 << 19
"""A total of 1, in the Q12 of the kernels."""
_GAPS = np.arange(256)


def rows_near_ties(scale: float, depth: int) -> Array:
    """`scale` includes beta. From 1/16 up, the least input adds nothing to a total."""
    powers = powers_of(-_GAPS, scale, Arithmetic()).each
    terms = rounding_shift(powers, 12)
    # The totals at which the value at each gap would get n + 1/2 of the 256 steps.
    totals = wide(np.rint(powers[:, None] / 2.0**12 * 512 / np.arange(1, 512, 2)))
    least = (_ONE + terms * (_GAPS > 0))[:, None]
    gaps, ties = np.nonzero((totals >= least) & (totals < (depth - 12) * _ONE))
    totals = totals[gaps, ties]
    mantissa, shift = reciprocal(totals, 12)
    tie = ((2 * ties + 1) << (22 - shift)) - 0.5
    # By how much of itself a share must be off to land on the other side of its tie.
    margins = np.abs(high_multiply(powers[gaps], mantissa) - tie) / powers[gaps]
    nearest = np.argsort(margins, kind="stable")[:_ROWS]
    rows = [_row(terms, int(gaps[each]), int(totals[each]), depth) for each in nearest]
    return np.asarray(127 - np.array(rows), np.int8)


def _row(terms: Array, gap: int, total: int, depth: int) -> list[int]:
    """Gaps that include 0 and `gap`, and whose terms add up to `total`."""
    gaps = sorted({0, gap})
    while len(gaps) < depth:
        left = total - terms[gaps].sum()
        gaps.append(int(np.argmax(terms <= left)))
    return gaps
