"""SignalFilterBankLog: a scaled natural logarithm."""

import math

import numpy as np

from kernelrig.numerics.elementary import bit_length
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
from kernelrig.ops.signal.sizes import WORD, length, unsigned_input

_NAME = "SignalFilterBankLog"
_ONE = 1 << 16
_LN_2 = round(math.log(2) * _ONE)
# How far log2(1 + f) lies above f, at the ends of 128 equal segments.
_BOW = wide([round((math.log2(1 + i / 128) - i / 128) * _ONE) for i in range(129)])
_PATTERNS = ("any_length", "any_length", "any_length", "powers_of_two")


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """output_scale * ln(x << input_correction_bits), at most 32767; 0 for an argument under 2.

    log2 has 16 fraction bits, rounded down. Its interpolation divides by 2**16 where a segment is
    2**9 long, so it adds next to nothing. The products with ln 2 and the scale round ties up.
    """
    x = np.maximum(wide(inputs[0]) << node.options["input_correction_bits"] & WORD, 1)
    whole = bit_length(x) - 1
    fraction = (x << 16 >> whole) - _ONE
    segment, offset = np.divmod(fraction, 512)
    bow = _BOW[segment] + ((_BOW[segment + 1] - _BOW[segment]) * offset >> 16)
    ln = _LN_2 * (whole * _ONE + fraction + bow) + _ONE // 2 >> 16
    scaled = (node.options["output_scale"] * ln + _ONE // 2 & WORD) >> 16
    return [np.minimum(scaled, 32767).astype(np.int16)]


def draw(c: Choices) -> Draft:
    c.note("dtype", "uint32")
    count = length(c, "num_channels", 40)
    correction = c.between("input_correction_bits", 0, 8, (0, 3))
    # Above 1477 the largest logarithms saturate, and above 2954 their product overflows.
    scale = c.between("output_scale", 1, 2954 if c.flag("saturates", 15) else 1477, (64, 1600))
    sketch = Sketch(c, 1)
    x = unsigned_input(c, sketch, 1, "input", 32 - correction, count, _PATTERNS)
    output = Tensor("int16", (count,))
    return sketch.one_node(_NAME, [x], output, input_correction_bits=correction, output_scale=scale)


LOG = Operator(_NAME, draw, reference)
