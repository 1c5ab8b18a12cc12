"""Quantised operands that fill the output's range, and never overflow an accumulator."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelrig.choices.edits import edited
from kernelrig.choices.values import INTEGER_PATTERNS, integers
from kernelrig.numerics import fixed
from kernelrig.ops import Array, Choices, Quantisation, Sketch, Tensor
from kernelrig.ops.linear import scales
from kernelrig.ops.linear.float_values import mostly_cut
from kernelrig.ops.linear.layer import Layer
from kernelrig.tflite.graph import limits

_WEIGHTS_PATTERNS = ("uniform", "uniform", "uniform", "small", "rails", "one_rail")
_LONG_SUM = 512
"""So many products of an int16 and an int8 can overflow 32 bits."""


@dataclass(frozen=True)
class Scheme:
    """How a layer is quantised."""

    weights_type: str
    bias_type: str
    per_channel: bool
    multiplier: str
    same_sign: bool
    """Whether the products of a long sum are all large and of one sign."""

    @property
    def is_gentle(self) -> bool:
        """A multiplier of one or more needs operands near their zero points."""
        return self.multiplier == "above_one"


@dataclass(frozen=True)
class QuantisedOperands:
    steps: list[Array]
    input_zero_point: int
    weights: Array
    weights_zero_point: int
    bias: Array
    sums: Array
    """Of every invoke, without the bias."""

    @functools.cached_property
    def accumulators(self) -> Array:
        return np.asarray(self.sums + self.bias)


def draw_scheme(c: Choices, layer: Layer, terms: int) -> Scheme:
    if layer.kind.is_product:
        weights_types, bias_types = [layer.dtype], ["int32" if layer.dtype == "int8" else "int64"]
    elif layer.dtype == "int8":
        weights_types, bias_types = list(layer.weights_types), ["int32"]
    else:
        weights_types = ["int8"]
        bias_types = [name for name in layer.bias_types if name != "int32" or terms <= 256]
    weights_type = c.pick("weights_type", weights_types)
    percent = layer.per_channel_percent.get(weights_type, 0) if layer.channels > 1 else 0
    per_channel = c.flag("per_channel", percent)
    multipliers = [name for name in scales.MULTIPLIERS if name != "above_one" or terms <= _LONG_SUM]
    multiplier = c.pick("multiplier", multipliers)
    same_sign = c.flag("same_sign", 65 if terms > _LONG_SUM else 0)
    return Scheme(weights_type, c.pick("bias_type", bias_types), per_channel, multiplier, same_sign)


def _inputs(c: Choices, sketch: Sketch, layer: Layer, scheme: Scheme) -> tuple[list[Array], int]:
    zero_point = sketch.zero_point("input", layer.dtype)
    patterns: Sequence[str] = ("small",) if scheme.is_gentle else INTEGER_PATTERNS
    if scheme.same_sign:
        patterns = ("high", "low")
    steps = sketch.values("input", layer.dtype, layer.input_shape, patterns)
    if scheme.is_gentle:
        near = (fixed.clamped(fixed.wide(x) + zero_point, *limits(layer.dtype)) for x in steps)
        steps = [x.astype(layer.dtype) for x in near]
    return steps, zero_point


def _weights_limits(layer: Layer, scheme: Scheme) -> tuple[int, int]:
    """TFLite's quantisation specification keeps int8 weights off -128."""
    low, high = limits(scheme.weights_type)
    return low + (scheme.weights_type == "int8" and not layer.kind.is_product), high


def _weights(c: Choices, layer: Layer, scheme: Scheme) -> tuple[Array, int]:
    low, high = _weights_limits(layer, scheme)
    may_be_asymmetric = scheme.weights_type == layer.dtype == "int8" and not scheme.per_channel
    if c.flag("asymmetric_weights", layer.asymmetric_percent if may_be_asymmetric else 0):
        most = high if layer.kind.is_product else 20
        zero_point = c.between("weights_zero_point", -most - 1, most, (-1, 1))
    else:
        zero_point = c.note("weights_zero_point", 0)
    patterns: Sequence[str] = ("small",) if scheme.is_gentle else _WEIGHTS_PATTERNS
    if scheme.same_sign:
        patterns = ("one_rail",)
    pattern = c.pick("weights_values", patterns)
    stream, shape = c.stream / "weights", layer.weights_shape
    if scheme.is_gentle:
        weights = zero_point + stream.integers(-2, 2, shape)
    elif pattern == "one_rail":
        # Each output channel keeps to one sign.
        along = [size if axis == layer.channel_axis else 1 for axis, size in enumerate(shape)]
        signs = (stream / "signs").integers(0, 1, tuple(along)) * 2 - 1
        weights = integers(stream, "high", low, high, shape) * signs
    else:
        (weights,) = edited(
            c, "weights", [integers(stream, pattern, low, high, shape)], (low, high)
        )
    return fixed.clamped(weights, low, high), zero_point


def _bias(c: Choices, sums: Array, bias_type: str) -> Array:
    """As large as the sums. A centring one cancels what a channel's sums have in common."""
    columns = sums.reshape(-1, sums.shape[-1])
    centre = np.zeros_like(columns[0])
    if c.pick("bias_values", ("uniform", "uniform", "centring")) == "centring":
        centre = columns.sum(axis=0) // len(columns)
    spread = max(int(np.abs(columns - centre).max()), int(np.abs(centre).max()) >> 8, 8)
    noise = fixed.wide((c.stream / "bias").fractions(centre.shape) * spread / 2)
    return fixed.clamped(noise - centre, *limits(bias_type))


def draw_operands(
    c: Choices, sketch: Sketch, layer: Layer, scheme: Scheme, activation: str, has_bias: bool
) -> QuantisedOperands:
    steps, input_zero_point = _inputs(c, sketch, layer, scheme)
    weights, zero_point = _weights(c, layer, scheme)

    def sums_of(weights: Array) -> Array:
        centred = [fixed.wide(x) - input_zero_point for x in steps]
        return np.array([layer.sums(x, weights - zero_point) for x in centred])

    sums = sums_of(weights)
    bias = _bias(c, sums, scheme.bias_type) if has_bias else np.zeros(layer.channels, np.int64)
    operands = QuantisedOperands(steps, input_zero_point, weights, zero_point, bias, sums)
    if "weights_edits" in c.params or not mostly_cut(operands.accumulators, activation):
        return operands
    mirrored = fixed.clamped(2 * zero_point - weights, *_weights_limits(layer, scheme))
    bias = np.minimum(-bias, limits(scheme.bias_type)[1])
    return replace(operands, weights=mirrored, bias=bias, sums=sums_of(mirrored))


def weights_tensor(
    values: Array, element_type: str, scales: Array, zero_point: int = 0, axis: int = 0
) -> Tensor:
    quantisation = Quantisation(tuple(scales.tolist()), (zero_point,) * scales.size, axis)
    stored = values.astype("int8" if element_type == "int4" else element_type)
    return Tensor(element_type, values.shape, quantisation, stored)
