"""Float operands whose sums a fused activation clamps in part."""

import math

import numpy as np

from kernelrig.choices.stream import Shape, Stream
from kernelrig.choices.values import values
from kernelrig.ops import Array, Choices, Sketch, Tensor
from kernelrig.ops.linear.layer import UPPER_LIMITS, Layer, rectifies

_PATTERNS = ("uniform", "uniform", "uniform", "uniform", "wide", "whole", "tiny", "special")


def float_inputs(c: Choices, sketch: Sketch, shape: Shape) -> list[Array]:
    """One NaN or infinity spoils every sum that it enters, so only a first image or row has any.

    Nothing is so large that whether a sum overflows depends on its order.
    """
    steps = sketch.values("input", "float32", shape, _PATTERNS)
    allowed = (c.stream / "spoilers").integers(0, math.prod(shape[1:]) // 6, shape) == 0
    allowed[int(len(shape) > 1 and shape[0] > 1) :] = False
    with np.errstate(invalid="ignore"):
        return [
            np.where((np.abs(x) < 2.0**104) | (allowed & ~np.isfinite(x)), x, np.float32(1.5))
            for x in steps
        ]


def typical_exponent(x: Array) -> int:
    """That of the middle magnitude."""
    sizes = np.sort(np.abs(x[np.isfinite(x) & (x != 0)]))
    return math.frexp(sizes[sizes.size // 2])[1] if sizes.size else 0


def times(x: Array, factor: Array) -> Array:
    """A NaN is left alone, since what a product keeps of its bits depends on the CPU."""
    with np.errstate(invalid="ignore"):
        return np.where(np.isnan(x), x, x * np.asarray(factor, np.float32))


def fitted(x: Array, results: Array, activation: str) -> Array:
    """`x` times the power of two that brings `results`, which grow with it, around the limits."""
    if activation not in UPPER_LIMITS:
        return x
    exponent = UPPER_LIMITS[activation].bit_length() - 1
    return times(x, np.ldexp(1.0, min(exponent - typical_exponent(results), 24)))


def mostly_cut(results: Array, activation: str) -> bool:
    return rectifies(activation) and bool(2 * np.count_nonzero(results > 0) < results.size)


def float_bias(stream: Stream, sums: Array) -> Array:
    bias = np.ldexp(stream.fractions(sums.shape[-1:]), typical_exponent(sums))
    return np.asarray(bias, np.float32)


def draw_floats(
    c: Choices, sketch: Sketch, layer: Layer, activation: str, has_bias: bool
) -> tuple[Tensor, Array, Array | None]:
    """The input, and the values of the weights and bias."""
    steps = float_inputs(c, sketch, layer.input_shape)
    pattern = c.pick("weights_values", ("uniform", "uniform", "uniform", "wide", "whole"))
    weights = values(c.stream / "weights", pattern, "float32", layer.weights_shape)
    with np.errstate(all="ignore"):
        sums = layer.sums(steps[0], weights)
        bias = float_bias(c.stream / "bias", sums) * np.float32(has_bias)
        results = sums + bias
    sign = np.float32(-1 if mostly_cut(results, activation) else 1)
    weights, bias = (sign * fitted(value, results, activation) for value in (weights, bias))
    return sketch.feed("float32", steps), weights, bias if has_bias else None
