"""Scales that spread accumulators over the output's range, and put some where rounding shows."""

from dataclasses import dataclass

import numpy as np

from kernelrig.choices.stream import Stream
from kernelrig.numerics import fixed
from kernelrig.ops import Arithmetic, Array, Choices
from kernelrig.ops.linear.layer import UPPER_LIMITS, rectifies
from kernelrig.ops.linear.products import scaled
from kernelrig.tflite.graph import limits

MULTIPLIERS = (
    *("fitted", "fitted", "fitted", "boundary", "boundary", "boundary"),
    *("power_of_two", "power_of_two", "above_one", "above_one", "below_power_of_two"),
)
_CANDIDATES = 48
# A 64-bit accumulator's multiplier must be below 128.
_LARGEST_MULTIPLIER = 60.0


@dataclass(frozen=True)
class Span:
    """An output's quantisation, and the steps that its values have above and below zero."""

    scale: float
    zero_point: int
    up: float
    down: float

    @property
    def reach(self) -> float:
        return max(self.up, self.down)


def single(x: Array | float) -> Array:
    """Rounded to float32, as a model stores it, and still a float64."""
    return np.asarray(x, np.float32).astype(float)


def any_scales(stream: Stream, count: int) -> Array:
    exponents = (stream / "exponent").integers(-10, 0, (count,)).astype(np.int32)
    return single(np.ldexp(3 + stream.fractions((count,)), exponents))


def power_below(x: Array | float) -> Array:
    return np.asarray(np.ldexp(0.5, np.frexp(x)[1]))


def draw_span(c: Choices, dtype: str, activation: str, accumulators: Array, dyadic: bool) -> Span:
    """The zero point leaves room on a side that the accumulators take."""
    low, high = limits(dtype)
    positive = int(np.count_nonzero(accumulators > 0)) / accumulators.size
    if dtype == "int16":
        zero_point = c.note("output_zero_point", 0)
    else:
        least = low if positive >= 0.5 else -64 if positive > 0.2 else 0
        most = 96 if rectifies(activation) else high if positive <= 0.5 else 64 * (positive < 0.8)
        zero_point = c.between("output_zero_point", least, most, (low, low, -1, 0, 1))
    up, down = float(high - zero_point), 0.0 if rectifies(activation) else zero_point - low
    scale, reach = float(any_scales(c.stream / "output_scale", 1)[0]), int(max(up, down))
    top = UPPER_LIMITS.get(activation)
    if top:
        # In quarters, so that rounding the limit often meets a tie.
        scale = float(single(4 * top / c.between("limit_quarters", reach, reach * 9 // 2)))
    if dyadic:
        scale = float(power_below(2 * scale))
    if top:
        up, down = min(up, 1.25 * top / scale), min(down, 1.25 * top / scale)
    return Span(scale, zero_point, up, down)


def fitted_multipliers(stream: Stream, accumulators: Array, span: Span, count: int) -> Array:
    """The largest accumulator comes to about the end of the span, and the middle one within it."""
    room = np.where(accumulators > 0, span.up, span.down)
    shares = np.sort((np.abs(accumulators) / np.maximum(room, span.reach / 4)).ravel())
    peak = max(1, int(np.abs(accumulators).max())) / span.reach
    fit = 1 / max(peak, shares[shares.size // 2] * 1.4, 1.6 / _LARGEST_MULTIPLIER)
    return np.asarray(fit * (1 + stream.fractions((count,)) * (0.6 if count > 1 else 0.35)))


def anchors(accumulators: Array, multipliers: Array, reach: float) -> Array:
    """For each multiplier, its greatest accumulator that is likely not to be clamped."""
    columns = accumulators.reshape(-1, multipliers.size)
    kept = np.abs(columns) * multipliers < 0.75 * reach
    return np.asarray(np.where(kept.any(0), np.where(kept, columns, columns.min()).max(0), 0))


def tie_distances(stream: Stream, accumulators: Array, multipliers: Array) -> Array:
    """What to add to each channel to put its first accumulator on a tie, or next to one."""
    firsts = accumulators.reshape(-1, accumulators.shape[-1])[0]
    step = fixed.wide(np.maximum(1 / multipliers, 1))
    nudge = np.array([0, 0, -1, 1])[stream.integers(0, 3, firsts.shape)]
    return np.asarray(step // 2 - firsts % step + nudge)


def boundary_scales(
    stream: Stream, anchors: Array, multipliers: Array, output_scale: float, wide: bool
) -> tuple[float, Array]:
    """Input and weights scales that put each anchor within a float32's precision of the next step.

    Of several such, it takes those under which rounding their product to float32 changes most.
    """
    exponents = np.frexp(multipliers)[1]
    if wide:
        # The boundary is that of rounding the multiplier to 15 bits.
        targets = np.ldexp(np.floor(np.ldexp(multipliers, 15 - exponents)) + 0.5, exponents - 15)
    else:
        # The first of two roundings moves a boundary down by half of its own last place.
        early = np.where(exponents < 0, np.ldexp(0.5, exponents), 0)
        boundaries = np.floor(anchors * multipliers) + 0.5 - early
        usable = np.abs(anchors * multipliers) >= 4
        targets = np.where(usable, boundaries / np.where(usable, anchors, 1), multipliers)
    inputs = any_scales(stream, _CANDIDATES)[:, None]
    weights = single(targets * output_scale / inputs)
    exact, short = (
        scaled(anchors, product / output_scale, wide, Arithmetic())
        for product in (inputs * weights, single(inputs * weights))
    )
    best = np.argmax(np.count_nonzero(exact != short, axis=1))
    return float(inputs[best, 0]), weights[best]
