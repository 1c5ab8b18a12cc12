"""Cases of SVDF."""

import math

import numpy as np

from kernelrig.choices.stream import Shape
from kernelrig.choices.values import FINITE_PATTERNS
from kernelrig.numerics import fixed
from kernelrig.numerics.fused import ACTIVATIONS
from kernelrig.ops import Array, Choices, Draft, Node, Operator, Tensor
from kernelrig.ops.evaluate import carried
from kernelrig.ops.flaws import misfit
from kernelrig.ops.linear.products import SETTINGS
from kernelrig.ops.linear.scales import any_scales
from kernelrig.ops.recurrent.operands import (
    WEIGHTS_PATTERNS,
    float_weights,
    quantised,
    shown_state,
    symmetric,
    width,
)
from kernelrig.ops.recurrent.svdf import pushed, reference
from kernelrig.ops.sketch import constant
from kernelrig.ops.stateful_sketch import StatefulSketch
from kernelrig.tflite.graph import limits

SvdfOperands = tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]
"""Input, feature weights, time weights, bias, state and output."""


def _draw_floats(c: Choices, series: StatefulSketch, sizes: Shape, activation: str) -> SvdfOperands:
    batch, depth, units, filters, ages = sizes
    patterns = FINITE_PATTERNS if activation == "none" else ("uniform", "whole")
    x = series.input("input", "float32", (batch, depth), patterns=patterns)
    # Results of about this size are clamped in part.
    reach = 2 if activation == "relu_n1_to_1" else 8
    feature = float_weights(c, "feature", (filters, depth), 1 / math.sqrt(depth))
    time = float_weights(
        c, "time", (filters, ages), reach / 2 / math.sqrt(min(ages, 3) * filters // units)
    )
    bias = float_weights(c, "bias", (units,), reach / 4) + np.float32(reach / 8)
    memory = Tensor("float32", (batch, filters * ages), variable=True)
    return (
        x,
        constant(feature),
        constant(time),
        constant(bias),
        memory,
        Tensor("float32", (batch, units)),
    )


def _draw_integers(
    c: Choices, series: StatefulSketch, sizes: Shape, activation: str, state_type: str
) -> SvdfOperands:
    """Fits each scale to the values that the case will reach, or to half of them."""
    batch, depth, units, filters, ages = sizes
    dyadic = c.flag("dyadic_scales", 25)
    scales = any_scales(c.stream / "scales", 5) / 256
    source = quantised(scales[0], series.zero_point("input", "int8"), dyadic)
    steps = series.values("input", "int8", (batch, depth))
    feature = symmetric(
        c, "feature", c.pick("feature_values", WEIGHTS_PATTERNS), 127, (filters, depth)
    )
    sums = (fixed.wide(steps) - source.zero_points[0]) @ feature.T

    def fitted(sums: Array, product: float, most: float, noise: float) -> float:
        return float(max(1, np.abs(sums).max()) * product / most * (0.9 + np.frexp(noise)[0] / 4))

    feature_q, time_q = (quantised(scale, dyadic=dyadic) for scale in scales[1:3])
    product, top = source.scales[0] * feature_q.scales[0], limits(state_type)[1]
    offset = c.pick("state_zero_point", (0, 0, 0, 0, 0, -9, 6)) if state_type == "int8" else 0
    state_q = quantised(
        fitted(sums, product, top * c.pick("state_gain", (0.5, 0.5, 2)), scales[3]), offset, dyadic
    )
    levels = np.rint(sums * (product / state_q.scales[0]))
    c.note("state_saturates", bool(np.abs(levels).max() >= top - abs(offset)))
    levels = fixed.wide(np.clip(levels, -top, top))

    # A unit's sum must fit in 32 bits, with its bias.
    most = min(top, (1 << 29) // (top * ages * filters // units))
    time = symmetric(c, "time", c.pick("time_values", WEIGHTS_PATTERNS), most, (filters, ages))
    history = np.zeros((batch, filters, ages), np.int64)
    totals = np.zeros((series.invokes, batch, units), np.int64)
    for step, newest in enumerate(levels):
        history = pushed(history * (step not in series.resets), newest)
        totals[step] = (history * time).reshape(batch, units, -1).sum(axis=-1)
    if activation == "relu" and 2 * np.count_nonzero(totals < 0) > totals.size:
        time, totals = -time, -totals
    bias = symmetric(c, "bias", "uniform", int(np.abs(totals).max()) // 3 + 1, (units,))
    if activation == "relu":
        bias = np.abs(bias)
    product = state_q.scales[0] * time_q.scales[0]
    # The kernel leaves a ReLU to the output's range, which must then start at zero.
    zero_point = -128 if activation == "relu" else c.between("output_zero_point", -60, 60, (0,))
    room = 255 if activation == "relu" else 127 - abs(zero_point) // 2
    scale = fitted(
        totals + bias, product, room * c.pick("output_gain", (0.75, 0.75, 1.25)), scales[4]
    )
    return (
        series.feed("int8", steps, source),
        constant(feature.astype(np.int8), feature_q),
        constant(time.astype(state_type), time_q),
        constant(bias.astype(np.int32), quantised(product)),
        Tensor(state_type, (batch, filters * ages), state_q, variable=True),
        Tensor("int8", (batch, units), quantised(scale, zero_point, dyadic)),
    )


def draw(c: Choices) -> Draft:
    state_type = c.cycle("state_type", ("int16", "int8", "float32"))
    dtype = c.note("dtype", "float32" if state_type == "float32" else "int8")
    rank = c.cycle("rank", (1, 2, 1, 3))
    batch = c.size_among("batch", (1, 1, 2, 3))
    units = width(c, "units", 9 // rank)
    filters = c.note("filters", units * rank)
    ages = width(c, "memory_size", 9, 35)
    depth = width(c, "in_channels", 9 if dtype == "float32" else 18, 130)
    sizes = batch, depth, units, filters, ages
    # Only as many invokes as the memory is long bring a value to its oldest place.
    series = StatefulSketch(c, min(ages, 10 if batch * depth > 16 else 35) + 2, enough=ages + 1)
    if dtype == "float32":
        activation = c.pick("activation", ACTIVATIONS)
        x, feature, time, bias, memory, output = _draw_floats(c, series, sizes, activation)
    else:
        activation = c.pick("activation", ("none", "relu"))
        x, feature, time, bias, memory, output = _draw_integers(
            c, series, sizes, activation, state_type
        )
    # A fact and no choice: TFLM crashes without one, so pairs met there would be untested.
    has_bias = c.note("has_bias", (c.stream / "has_bias").below(50) > 0)
    inputs = x, feature, time, bias if has_bias else None, memory
    options = {"rank": rank, "fused_activation_function": ACTIVATIONS.index(activation)}
    shown = shown_state(c, series, [memory])
    return series.draft([Node("SVDF", inputs, (output,), options)], [output, *shown])


def draw_invalid(c: Choices) -> Draft:
    slots = {"state_not_variable": 4, "state_shape": 4, "feature_shape": 1, "time_shape": 2}
    flaw = c.cycle("flaw", tuple(slots))
    return misfit(draw(c), slots[flaw], flaw)


SVDF = Operator(
    "SVDF", draw, reference, draw_invalid, settings=(*SETTINGS, "scale_product"), bound=carried
)
