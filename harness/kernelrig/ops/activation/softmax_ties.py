"""Rows of int8 logits in which one share lies next to a rounding tie.

A share has 8 bits and its reciprocal 31, so random rows hide nearly any error in the reciprocal.
Here the total of a row's powers is built to the last bit, so that those errors change an output.
"""

import numpy as np

from kernelrig.numerics.fixed import rounding_shift
from kernelrig.numerics.softmax import powers_of
from kernelrig.ops import Arithmetic, Array

_ROWS, _DEPTH = 80, 24
_ONE = 1 << 19
"""A total of 1, in the Q12 of the kernels."""
_GAPS = np.arange(256)


def rows_near_ties(scale: float) -> Array:
    """`scale` includes beta. From 1/16 up, the least input adds nothing to a total."""
    powers = powers_of(-_GAPS, scale, Arithmetic()).each
    terms = rounding_shift(powers, 12)
    # The totals at which the value at each gap would get n + 1/2 of the 256 steps.
    totals = powers[:, None] / 2.0**12 * 512 / np.arange(1, 512, 2)
    least = (_ONE + terms * (_GAPS > 0))[:, None]
    is_possible = (totals >= least) & (totals < _DEPTH // 2 * _ONE)
    # How far the nearest whole total leaves the share from its tie, as a part of the share.
    misses = np.abs(totals - np.rint(totals)) / np.maximum(totals, 1)
    nearest = np.argsort(np.where(is_possible, misses, np.inf), axis=None, kind="stable")[:_ROWS]
    places = zip(*np.unravel_index(nearest, totals.shape), strict=True)
    rows = [_row(terms, int(gap), round(totals[gap, n])) for gap, n in places]
    return (127 - np.array(rows)).astype(np.int8)


def _row(terms: Array, gap: int, total: int) -> list[int]:
    """Gaps that include 0 and `gap`, and whose terms add up to `total`."""
    gaps = sorted({0, gap})
    while len(gaps) < _DEPTH:
        left = total - terms[gaps].sum()
        gaps.append(int(np.argmax(terms <= left)))
    return gaps
