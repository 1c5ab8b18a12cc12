"""Weights and scales that the recurrent layers' cases share."""

import numpy as np

from kernelrig.choices.stream import Shape
from kernelrig.choices.values import integers
from kernelrig.ops import Array, Choices, Quantisation, Tensor
from kernelrig.ops.linear.scales import power_below, single
from kernelrig.ops.stateful_sketch import StatefulSketch

WEIGHTS_PATTERNS = ("uniform", "uniform", "uniform", "uniform", "small", "rails", "high")


def width(c: Choices, name: str, usual: int, longest: int = 0) -> int:
    """Around the widths of vectors, and now and then up to `longest`."""
    if longest and c.flag(f"long_{name}", 5):
        return c.size(name, 1, longest, (longest - 3, longest - 2, longest - 1))
    return c.size(name, 1, usual, (3, 4, 5, 7, 8, 9, 15, 16, 17))


def symmetric(c: Choices, name: str, pattern: str, most: int, shape: Shape) -> Array:
    """Integers up to `most` either way, of which the first is not zero."""
    weights = integers(c.stream / name, pattern, -most, most, shape)
    weights.flat[0] = weights.flat[0] or 1
    return weights


def quantised(scale: float | Array, zero_point: int = 0, dyadic: bool = False) -> Quantisation:
    """`dyadic` scales are powers of two, whose multipliers make rounding ties common."""
    return Quantisation((float(power_below(scale) if dyadic else single(scale)),), (zero_point,))


def float_weights(c: Choices, name: str, shape: Shape, reach: float) -> Array:
    return np.asarray((c.stream / name).fractions(shape) * reach, np.float32)


def shown_state(c: Choices, series: StatefulSketch, state: list[Tensor]) -> list[Tensor]:
    """Integer state to compare as well, since the output's rounding hides its low bits."""
    # A kernel that keeps no state at all should still pass the cases that need none.
    carried = c.note("state_carried", series.longest_run > 1)
    small = series.invokes * sum(tensor.size for tensor in state) <= 800
    percent = 60 if carried and small and state[0].quantisation else 0
    return state if c.flag("state_shown", percent) else []
