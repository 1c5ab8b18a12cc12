"""SVDF: each filter weighs the input's features, and then its own last results."""

import numpy as np

from kernelrig.numerics import fixed, floats, libm
from kernelrig.numerics.affine import centred
from kernelrig.numerics.fused import ACTIVATIONS, activation_range
from kernelrig.ops import Arithmetic, Array, Inputs, Node, State, Tensor
from kernelrig.ops.linear.products import accumulate, scaled
from kernelrig.ops.operator import NoReferenceError
from kernelrig.tflite.graph import limits


def pushed(history: Array, newest: Array) -> Array:
    return np.concatenate([history[..., 1:], newest[..., None]], axis=-1)


def _products(a: Array, b: Array, arithmetic: Arithmetic) -> Array:
    total = np.zeros(np.broadcast_shapes(a.shape, b.shape)[:-1], a.dtype)
    return accumulate(total, a, b, arithmetic)


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """A unit is the sum of its bias and `rank` filters. The state is [batch, filter, age]."""
    x, _, time, _, memory = inputs
    history = memory.reshape(len(x), *time.shape)
    if x.dtype == np.float32:
        return [_float(node, inputs, history, state, arithmetic)]
    return [_integer(node, inputs, history, arithmetic)]


def _integer(node: Node, inputs: Inputs, history: Array, arithmetic: Arithmetic) -> Array:
    """Rounds into the state and into the output, each time with saturation.

    Under `float32-scale-product`, a multiplier's division rounds to float32 as well.
    No kernel applies the fused activation: the output's range is all the clamp there is.
    """
    x, feature, time, bias, _ = inputs
    precision = np.float32 if "float32-scale-product" in arithmetic else np.float64

    def stored(sums: Array, a: Tensor, b: Tensor, into: Tensor) -> Array:
        real = precision(a.scale) * precision(b.scale) / precision(into.scale)
        steps = scaled(sums, np.asarray(real), False, arithmetic) + into.zero_point
        return np.asarray(np.clip(steps, *limits(into.type)), into.type)

    source, memory = node.input(0), node.input(4)
    sums = centred(x, source) @ fixed.wide(feature).T
    history[...] = pushed(history, stored(sums, source, node.input(1), memory))
    filters = (centred(history, memory) * time).sum(axis=-1)
    units = filters.reshape(*node.output.shape, -1).sum(axis=-1) + (0 if bias is None else bias)
    return stored(units, memory, node.input(2), node.output)


def _float(
    node: Node, inputs: Inputs, history: Array, state: State, arithmetic: Arithmetic
) -> Array:
    """Sums of products start from zero, a unit starts from its bias, and every step rounds.

    In another order, a term still meets at most one rounding for each feature, age and rank, and
    one for the bias. So two results differ by at most twice that growth of the terms' magnitudes.
    """
    x, feature, time, bias, _ = inputs
    if feature.dtype != np.float32 or node.options["fused_activation_function"] >= len(ACTIVATIONS):
        raise NoReferenceError("SVDF has no reference for hybrid weights, or for a tanh or sign")
    history[...] = pushed(history, _products(x[:, None], feature, arithmetic))
    filters = _products(history, time, arithmetic).reshape(*node.output.shape, -1)
    units = start = np.zeros((), np.float32) if bias is None else bias
    for part in np.moveaxis(filters, -1, 0):
        units = floats.add(units, part, arithmetic)

    # Underflow loses at most half of the least subnormal, which is one rounding of this floor.
    floor = floats.SMALLEST_NORMAL
    sizes = np.abs(x, dtype=float) @ np.abs(feature, dtype=float).T + floor
    state["sizes"] = pushed(state.get("sizes", np.zeros(history.shape)), sizes)
    total = (state["sizes"] * np.abs(time) + floor).reshape(*units.shape, -1).sum(axis=-1)
    roundings = x.shape[1] + time.shape[1] + filters.shape[-1] + 1
    state["bound"] = 2 * libm.roundings(roundings) * (total + np.abs(start))

    if code := node.options["fused_activation_function"]:
        low, high = activation_range(code, node.output)
        return np.asarray(np.where(units > low, np.minimum(units, high), low), np.float32)
    return units
