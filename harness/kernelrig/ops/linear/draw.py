"""From a layer's shapes to a case: options, operands and quantisation."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from kernelrig.choices.stream import UnfitError
from kernelrig.numerics import fixed
from kernelrig.numerics.fused import ACTIVATIONS, activation_range
from kernelrig.ops import Arithmetic, Array, Choices, Draft, Quantisation, Sketch, Tensor
from kernelrig.ops.linear import scales, sizes
from kernelrig.ops.linear.float_values import draw_floats
from kernelrig.ops.linear.layer import USUAL_ACTIVATIONS, Layer, activation_option
from kernelrig.ops.linear.products import INT32_CODE, scaled
from kernelrig.ops.linear.quantised_values import (
    QuantisedOperands,
    Scheme,
    draw_operands,
    draw_scheme,
    weights_tensor,
)
from kernelrig.ops.sketch import constant
from kernelrig.tflite.graph import limits

_PRODUCTS_FOR_A_SCALE = 80
"""What fitting one channel's scale costs, in a case's budget."""

Tensors = tuple[Tensor, Tensor, Tensor | None, Tensor]
"""Input, weights, bias and output."""


def draw_layer(c: Choices, layer: Layer, terms: int) -> Draft:
    """`terms` is the number of products in one sum."""
    c.note("terms", terms)
    sizes.afford_sums(c, layer.dtype, math.prod(layer.output_shape), terms)
    activation = "none" if layer.kind.is_product else c.pick("activation", USUAL_ACTIVATIONS)
    has_bias = not layer.kind.is_product and c.flag("has_bias", 70)
    options: dict[str, Any] = activation_option(activation)
    sketch = Sketch(c)
    if layer.dtype == "float32":
        x, weights, bias, output = _floats(c, sketch, layer, activation, has_bias)
    else:
        scheme = draw_scheme(c, layer, terms)
        x, weights, bias, output = _quantised(c, sketch, layer, scheme, activation, has_bias)
        if (layer.dtype, scheme.bias_type) == ("int16", "int32"):
            options["quantized_bias_type"] = INT32_CODE

    def operand(name: str, tensor: Tensor, percent: int) -> Tensor:
        if tensor.data is None or tensor.type == "int4":
            return tensor
        return sketch.operand(name, tensor.data, tensor.quantisation, percent)

    operands: list[Tensor | None] = [
        x,
        operand("weights", weights, 40 if layer.kind.is_product else 88),
    ]
    if bias:
        operands.append(operand("bias", bias, 85))
    elif not layer.kind.is_product and c.flag("absent_bias_listed", 25):
        operands.append(None)
    return sketch.draft([layer.node(operands, output, **options)], [output])


def _floats(c: Choices, sketch: Sketch, layer: Layer, activation: str, has_bias: bool) -> Tensors:
    x, weights, bias = draw_floats(c, sketch, layer, activation, has_bias)
    output = Tensor("float32", layer.output_shape)
    return x, constant(weights), None if bias is None else constant(bias), output


def _quantised(
    c: Choices, sketch: Sketch, layer: Layer, scheme: Scheme, activation: str, has_bias: bool
) -> Tensors:
    operands = draw_operands(c, sketch, layer, scheme, activation, has_bias)
    dyadic = "power_of_two" in scheme.multiplier
    span = scales.draw_span(c, layer.dtype, activation, operands.accumulators, dyadic)
    input_scale, weights_scales = _scales(c, layer, scheme, operands, span)
    multipliers = input_scale * weights_scales / span.scale
    c.note("largest_shift", int(np.frexp(multipliers.max())[1]))
    output = Tensor(
        layer.dtype, layer.output_shape, Quantisation((span.scale,), (span.zero_point,))
    )
    bias = None
    if has_bias:
        operands = replace(operands, bias=_pointed_bias(c, scheme, operands, multipliers))
        bias_scales = scales.single(input_scale * weights_scales)
        bias = weights_tensor(operands.bias, scheme.bias_type, bias_scales)
    if scheme.bias_type == "int32" and np.abs(operands.accumulators).max() >> 31:
        raise UnfitError("a sum would overflow 32 bits, which no kernel is meant to survive")
    note_clamps(c, operands.accumulators * multipliers + span.zero_point, activation, output)
    if scheme.bias_type == "int64":
        _note_wide_sums(c, operands, multipliers, activation, output)
    quantisation = Quantisation((input_scale,), (operands.input_zero_point,))
    axis = layer.channel_axis if scheme.per_channel else 0
    weights = weights_tensor(
        operands.weights, scheme.weights_type, weights_scales, operands.weights_zero_point, axis
    )
    return sketch.feed(layer.dtype, operands.steps, quantisation), weights, bias, output


def note_clamps(c: Choices, results: Array, activation: str, output: Tensor) -> None:
    """Records whether the fused activation changes a value that the type could have held."""
    low, high = activation_range(ACTIVATIONS.index(activation), output)
    least, most = limits(output.type)
    c.note("clamps_below", bool(max(results.min(), least) <= low - 1))
    c.note("clamps_above", bool(min(results.max(), most) >= high + 1))
    # Those two are sure by a whole step. This one also holds where the rounding decides.
    c.note(
        "may_clamp",
        bool(max(results.min(), least) < low - 0.25 or min(results.max(), most) > high + 0.25),
    )


def _note_wide_sums(
    c: Choices, operands: QuantisedOperands, multipliers: Array, activation: str, output: Tensor
) -> None:
    """Records what a kernel would lose by treating these 64-bit sums as it does 32-bit ones."""
    accumulators = operands.accumulators
    c.note("sum_bits", int(np.abs(operands.sums).max()).bit_length())
    clamp = activation_range(ACTIVATIONS.index(activation), output)
    wide, narrow = (scaled(accumulators, multipliers, way, Arithmetic()) for way in (True, False))
    c.note("result_bits", int(np.abs(accumulators * multipliers).max()).bit_length())
    c.note("needs_64_bits", bool((np.clip(wide, *clamp) != np.clip(narrow, *clamp)).any()))


def _scales(
    c: Choices, layer: Layer, scheme: Scheme, operands: QuantisedOperands, span: scales.Span
) -> tuple[float, Array]:
    """Those of the input and of the weights."""
    stream, accumulators = c.stream / "scales", operands.accumulators
    count = layer.channels if scheme.per_channel else 1
    c.afford(_PRODUCTS_FOR_A_SCALE * count)
    wanted = scales.fitted_multipliers(stream / "gain", accumulators, span, count)
    # Training leaves some channels with weights so small that the multiplier is all but zero.
    if count > 2 and c.flag("dead_channel", 8):
        wanted[1] = 1.5 / 2 ** c.between("dead_channel_shift", 28, 35, (32, 33))
    input_scale = float(scales.any_scales(stream, 1)[0])
    match scheme.multiplier:
        case "boundary":
            anchors = scales.anchors(accumulators, wanted, span.reach)
            wide = layer.dtype == "int16" and scheme.bias_type != "int32"
            return scales.boundary_scales(stream, anchors, wanted, span.scale, wide)
        case "above_one":
            wanted[0] = max(wanted[0], 1 + (stream / "excess").below(16) / 32)
        case "power_of_two":
            input_scale, wanted = float(scales.power_below(input_scale)), scales.power_below(wanted)
        case "below_power_of_two":
            # (1 + e)(1 - e) is so near to one that the mantissa carries when it is rounded.
            e = 1 / 2 ** c.pick("nearness", (17, 9))
            input_scale = float(scales.power_below(input_scale)) * (1 + e)
            wanted = scales.power_below(wanted) * (1 - e * e)
    return input_scale, scales.single(wanted * span.scale / input_scale)


def _pointed_bias(
    c: Choices, scheme: Scheme, operands: QuantisedOperands, multipliers: Array
) -> Array:
    """The bias, changed to reach ties, or in some channel the top of the accumulator's range."""
    bias = operands.bias.copy()
    if scheme.multiplier == "power_of_two":
        bias += scales.tie_distances(c.stream / "ties", operands.accumulators, multipliers)
    peak = int(np.abs(operands.sums).max())
    if c.params.get("dead_channel"):
        # A bias is stored in units of the weights' scale, so that of such a channel is vast.
        bias[1] = (63 << 25) - peak
    if bias.size > 2 and c.flag("huge_bias", 30 if scheme.is_gentle else 5):
        # Neither the sum, nor the sum shifted left, nor the result may leave its 32 or 48 bits.
        shift = int(fixed.quantise_multiplier(multipliers[0]).shift)
        bits = min(47 if scheme.bias_type == "int64" else 31, 31 - shift)
        most = max(0, (63 << bits - 6) - peak)
        bias[0] = most * c.pick("huge_bias_sign", (1, -1))
    return fixed.clamped(bias, *limits(scheme.bias_type))
