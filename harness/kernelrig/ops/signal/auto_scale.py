"""SignalFftAutoScale: shifts a frame left until its peak fills int16."""

import numpy as np

from kernelrig.numerics.fixed import wide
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
from kernelrig.ops.signal.sizes import length

_NAME = "SignalFftAutoScale"


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """The longest shift that keeps every magnitude under 2**15. Silence is not shifted."""
    x = wide(inputs[0])
    peak = int(np.abs(x).max())
    shift = max(0, 15 - peak.bit_length()) if peak else 0
    return [(x << shift).astype(np.int16), np.array(shift, np.int32)]


def draw(c: Choices) -> Draft:
    c.note("dtype", "int16")
    negative = c.cycle("negative_peak", (False, True))
    size = length(c, "frame_size", 33, 520)
    bits = c.between("peak_bits", 1, 16 if negative else 15, (14, 15))
    least, most = 1 << bits - 1, min((1 << bits) - 1, 32768)
    peak = 0 if c.flag("silent", 1) else c.between("peak", least, most)
    place = c.between("peak_place", 0, size - 1)
    c.note("minimum_before_end", peak == 32768 and place < size - 1)
    # The other samples are shorter than the peak, so a search that misses it gets another shift.
    others = min(peak // 2, 16383)
    sketch = Sketch(c)
    steps = []
    for noise in sketch.values("input", "int16", (size,), ("uniform",)):
        x = wide(noise) % (2 * others + 1) - others
        x[place] = -peak if negative else peak
        steps.append(x.astype(np.int16))
    outputs = Tensor("int16", (size,)), Tensor("int32", ())
    return sketch.draft([Node(_NAME, (sketch.feed("int16", steps),), outputs)], outputs)


FFT_AUTO_SCALE = Operator(_NAME, draw, reference)
