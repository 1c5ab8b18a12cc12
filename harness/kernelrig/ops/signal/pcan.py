"""SignalPCAN: per-channel gain control by the noise estimate, then compression."""

import numpy as np

from kernelrig.choices.stream import Stream
from kernelrig.numerics.elementary import bit_length
from kernelrig.numerics.fixed import wide, wrapped
from kernelrig.ops import (
    Arithmetic,
    Array,
    Choices,
    Draft,
    Inputs,
    Node,
    Operator,
    Sketch,
    State,
    Tensor,
)
from kernelrig.ops.signal.sizes import WORD, length, magnitudes

_NAME = "SignalPCAN"
_KNEE = 2 << 12
_OCTAVES = 31


def _gain(noise: Array, table: Array) -> Array:
    """A parabola for each bit length of the noise, over its next 10 bits, rounded ties up."""
    bits = np.maximum(bit_length(noise), 2)
    start, slope, curve = (table[4 * bits - 6 + i] for i in range(3))
    place = noise << 11 >> bits & 0x3FF
    rise = wrapped(((curve * place >> 5) + (slope << 5)) * place + (1 << 14)) >> 15
    return np.where(noise <= 2, table[np.minimum(noise, 2)], wrapped(start + rise, 16))


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """With s = x * gain, gives s**2 / 4 below 2 and s - 1 from there on, rounded down.

    s has 12 fraction bits and the result has 6.
    """
    x, noise, table = map(wide, inputs)
    gain = (_gain(noise, table) & WORD).astype(np.uint64)
    s = wide((x.astype(np.uint64) * gain >> np.uint64(node.options["snr_shift"])).astype(np.uint32))
    return [np.where(s < _KNEE, s * s >> 20, (s >> 6) - 64).astype(np.uint32)]


def _table(stream: Stream, halving: int) -> Array:
    """Parabolas through three positive points each. The gain halves every `halving` octaves."""
    fall = np.minimum(np.arange(_OCTAVES) // halving, 12)
    start, middle, end = stream.integers(28000, 32000, (3, _OCTAVES)) >> fall
    slope = 4 * (middle - start) - (end - start)
    rows = np.stack([start, slope, end - start - slope, 0 * start], axis=1)
    return np.concatenate([[32767, 32500], rows.ravel()[:-1]]).astype(np.int16)


def draw(c: Choices) -> Draft:
    c.note("dtype", "uint32")
    aim = c.cycle("snr", ("near_knee", "any", "near_knee", "at_knee"))
    count = length(c, "num_channels", 40)
    shift = c.between("snr_shift", 0, 16, (6,))
    table = _table(c.stream / "table", c.pick("halving", (1, 3, _OCTAVES)))
    pattern = c.pick("noise_values", ("any_length", "any_length", "powers_of_two"))
    noise = wide(magnitudes(c.stream / "noise", pattern, 32, count))
    low, high = {"near_knee": (0, 2 * _KNEE), "any": (0, WORD)}.get(aim, (_KNEE - 70, _KNEE + 70))
    snr = (c.stream / "snr").integers(low, high, (count,))
    x = np.clip((snr << shift) // _gain(noise, wide(table)), 1, WORD)
    sketch = Sketch(c, 1)
    fed = [sketch.feed("uint32", [values.astype(np.uint32)]) for values in (x, noise)]
    inputs = *fed, sketch.operand("table", table, percent=90)
    return sketch.one_node(_NAME, inputs, Tensor("uint32", (count,)), snr_shift=shift)


PCAN = Operator(_NAME, draw, reference)
