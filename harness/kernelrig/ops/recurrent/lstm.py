"""UNIDIRECTIONAL_SEQUENCE_LSTM as TFLM has it: four gates; no peephole, projection or layer norm.

With i, f and o the logistic of their gates' sums, and g the tanh of the cell gate's:
cell = f * cell + i * g, clipped; hidden = o * tanh(cell), which is also the output.
"""

import math
from collections.abc import Iterator

import numpy as np

from kernelrig.numerics import fixed, floats, libm
from kernelrig.numerics.affine import centred
from kernelrig.numerics.sigmoid import logistic_int16, tanh_int16
from kernelrig.ops import Arithmetic, Array, Inputs, Node, State, Tensor
from kernelrig.ops.linear.products import accumulate, scaled
from kernelrig.ops.operator import NoReferenceError
from kernelrig.tflite.graph import limits

TANH_CODE = 4
# Among the node's inputs. Gates are in the order input, forget, cell, output.
WEIGHTS, RECURRENT, BIASES = slice(1, 5), slice(5, 9), slice(12, 16)
HIDDEN, CELL = 18, 19
_USED = [*range(9), *range(12, 16), HIDDEN, CELL]
_CELL_GATE = 2
_GATE_SCALE, _UNIT_SCALE = 2.0**-12, 2.0**-15
_LARGEST_BOUND = 2.0**-12


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    present = [i for i, value in enumerate(inputs) if value is not None]
    hybrid = (inputs[0].dtype == np.float32) != (inputs[2].dtype == np.float32)
    if present != _USED or hybrid or node.options["fused_activation_function"] != TANH_CODE:
        raise NoReferenceError(f"{node.op} has a reference only for four plain gates with tanh")
    axis = 0 if node.options["time_major"] else 1
    frames = np.moveaxis(inputs[0], axis, 0)
    hidden, cell = (inputs[i].reshape(frames.shape[1], -1) for i in (HIDDEN, CELL))
    if hidden.dtype != np.float32:
        return [np.stack(list(_integers(node, inputs, frames, hidden, cell, arithmetic)), axis)]
    outputs, bounds = zip(
        *_floats(node, inputs, frames, hidden, cell, state, arithmetic), strict=True
    )
    state["bound"] = np.minimum(np.stack(bounds, axis), _LARGEST_BOUND)
    return [np.stack(outputs, axis)]


def recurrent_saturation_shows(node: Node, steps: Array) -> bool:
    """Whether an output would change if the hidden state's sums were not saturated on their own.

    `steps` holds the input of every invoke. Each is taken from a cleared state.
    """
    inputs: Inputs = [tensor and tensor.data for tensor in node.inputs]
    frames = np.concatenate(list(steps if node.options["time_major"] else steps.swapaxes(1, 2)), 1)
    memory = node.input(HIDDEN)

    def outputs(bits: int) -> Array:
        cell = np.zeros((frames.shape[1], memory.shape[-1]), np.int64)
        hidden = cell + memory.zero_point
        return np.stack(list(_integers(node, inputs, frames, hidden, cell, Arithmetic(), bits)))

    return len(frames) > 1 and bool((outputs(16) != outputs(32)).any())


def _integers(
    node: Node,
    inputs: Inputs,
    frames: Array,
    hidden: Array,
    cell: Array,
    arithmetic: Arithmetic,
    recurrent_bits: int = 16,
) -> Iterator[Array]:
    """A gate's two sums are each rounded to units of 2**-12 and saturated, then added.

    Gates are in units of 2**-15, and each product of two is rounded on its own.
    """
    source, memory, cell_scale = node.input(0), node.input(HIDDEN), node.input(CELL).scale

    def sums(x: Array, tensor: Tensor, slots: slice, bias: Array, bits: int = 16) -> Array:
        product = tensor.scale * np.array([t.scale for t in node.inputs[slots] if t])
        if "float32-scale-product" in arithmetic:
            product = product.astype(np.float32).astype(float)
        totals = np.einsum("...i,gui->...gu", centred(x, tensor), fixed.wide(inputs[slots])) + bias
        real = product[:, None] / _GATE_SCALE
        return fixed.saturated(scaled(totals, real, tensor.type == "int16", arithmetic), bits)

    def times(a: Array, b: Array, real: float) -> Array:
        return scaled(a * b, np.array(real), False, arithmetic)

    shift = round(math.log2(cell_scale / _GATE_SCALE))
    clip = min(int(node.options["cell_clip"] / cell_scale), 32767)
    for forward in sums(frames, source, WEIGHTS, fixed.wide(inputs[BIASES])):
        recurrent = sums(hidden, memory, RECURRENT, fixed.wide(0), recurrent_bits)
        gates = fixed.saturated(forward + recurrent, 16)
        i, f, _, o = np.moveaxis(logistic_int16(3 * gates), 1, 0)
        g = tanh_int16(3 * gates[:, _CELL_GATE])
        kept = fixed.saturated(times(f, fixed.wide(cell), _UNIT_SCALE), 16)
        added = fixed.saturated(times(i, g, _UNIT_SCALE**2 / cell_scale), 16)
        total = fixed.saturated(kept + added, 16)
        cell[...] = total = np.clip(total, -clip, clip) if node.options["cell_clip"] > 0 else total
        argument = 3 * total << shift if shift >= 0 else 3 * total + (1 << -shift - 1) >> -shift
        steps = times(tanh_int16(argument), o, _UNIT_SCALE**2 / memory.scale)
        hidden[...] = np.clip(steps + memory.zero_point, *limits(memory.type))
        yield hidden.copy()


def _floats(
    node: Node,
    inputs: Inputs,
    frames: Array,
    hidden: Array,
    cell: Array,
    state: State,
    arithmetic: Arithmetic,
) -> Iterator[tuple[Array, Array]]:
    """A gate is (input's sum + bias) + hidden state's sum, each from zero. Every step rounds.

    Beside each output comes its bound, which follows the error of hidden and cell through every
    step since the last reset: sums in any order, and libm calls. A worst case can double at each
    step, so it is cut off at 2**-12, before it could excuse a real fault.
    """
    weights, recurrent, biases = (np.stack(inputs[part]) for part in (WEIGHTS, RECURRENT, BIASES))

    def sums(x: Array, matrices: Array) -> Array:
        total = np.zeros((*x.shape[:-1], *biases.shape), np.float32)
        return accumulate(total, x[..., None, None, :], matrices, arithmetic)

    def sizes(x: Array, matrices: Array) -> Array:
        return np.asarray(np.einsum("bi,gui->bgu", np.abs(x, dtype=float), np.abs(matrices)))

    clip = np.float32(node.options["cell_clip"])
    growth = 2 * libm.roundings(max(frames.shape[-1], hidden.shape[-1]) + 2)
    for x, forward in zip(
        frames, floats.add(sums(frames, weights), biases, arithmetic), strict=True
    ):
        hidden_error, cell_error = state.get("errors", np.zeros((2, *cell.shape)))
        terms = sizes(x, weights) + np.abs(biases) + sizes(np.abs(hidden) + hidden_error, recurrent)
        sum_errors = growth * terms + sizes(hidden_error, recurrent)
        totals = floats.add(forward, sums(hidden, recurrent), arithmetic)
        gates = libm.logistic(totals, arithmetic)
        i, f, _, o = np.moveaxis(gates, 1, 0)
        i_error, f_error, _, o_error = np.moveaxis(
            _curve_error(gates * (1 - gates), sum_errors), 1, 0
        )
        g = libm.call(np.tanh, totals[:, _CELL_GATE], arithmetic)
        g_error = _curve_error(1 - g * g, sum_errors[:, _CELL_GATE])

        cell_error = _product_error(f, f_error, cell, cell_error) + _product_error(
            i, i_error, g, g_error
        )
        total = floats.add(
            floats.multiply(f, cell, arithmetic), floats.multiply(i, g, arithmetic), arithmetic
        )
        cell[...] = np.clip(total, -clip, clip) if clip > 0 else total
        squashed = libm.call(np.tanh, cell, arithmetic)
        hidden[...] = floats.multiply(squashed, o, arithmetic)
        hidden_error = _product_error(
            o, o_error, squashed, _curve_error(1 - squashed**2, cell_error)
        )
        state["errors"] = np.minimum([hidden_error, cell_error], 1)
        yield hidden.copy(), hidden_error


def _curve_error(slope: Array, error: Array) -> Array:
    """Neither curve, nor its slope, changes faster than its argument, and both stay within 1."""
    own = libm.roundings(libm.CALL_ROUNDINGS + 4)
    return np.asarray(np.minimum(slope + error, 1) * error + own)


def _product_error(a: Array, a_error: Array, b: Array, b_error: Array) -> Array:
    """With two roundings on each side: the product's own, and that of a sum that it enters."""
    a, b = np.abs(a, dtype=float), np.abs(b, dtype=float)
    return np.asarray((a + a_error) * (b + b_error) * (1 + libm.roundings(4)) - a * b)
