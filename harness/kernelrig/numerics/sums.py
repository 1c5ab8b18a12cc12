"""Float32 sums along the last axis, in a kernel's order, and what another order can change."""

import numpy as np

from kernelrig.numerics import floats
from kernelrig.numerics.arithmetic import Arithmetic
from kernelrig.numerics.libm import roundings
from kernelrig.tflite import Array


def running(terms: Array, arithmetic: Arithmetic) -> Array:
    """The total before each term and after the last, starting from +0."""
    totals = np.concatenate([np.zeros_like(terms[..., :1]), terms], axis=-1)
    if "flush-to-zero" not in arithmetic:
        return np.cumsum(totals, axis=-1)
    for i in range(terms.shape[-1]):
        totals[..., i + 1] = floats.add(totals[..., i], terms[..., i], arithmetic)
    return totals


def total(terms: Array, arithmetic: Arithmetic) -> Array:
    return running(terms, arithmetic)[..., -1]


def reordering(terms: Array) -> Array:
    """How far two orders of addition can differ, for each total that `running` gives.

    In either order a term goes through at most n - 1 additions, each of which rounds once. Nothing
    is allowed where a term is not finite.
    """
    sizes = np.concatenate([np.zeros_like(terms[..., :1]), np.abs(terms)], axis=-1)
    totals = np.cumsum(sizes, axis=-1, dtype=np.float64)
    additions = np.maximum(np.arange(sizes.shape[-1]) - 1, 0)
    return np.asarray(2 * roundings(additions) * np.where(np.isfinite(totals), totals, 0))
