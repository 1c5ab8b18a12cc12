"""SignalWindow: multiplies each frame by a window."""

import numpy as np

from kernelrig.choices.values import integers
from kernelrig.numerics.fixed import saturated, wide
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
from kernelrig.ops.signal.sizes import length, outer_shape

_NAME = "SignalWindow"


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """x * weight / 2**shift, rounded down, then saturated."""
    x, weights = inputs
    products = wide(x).reshape(-1, weights.size) * weights
    return [saturated(products >> node.options["shift"], 16).astype(np.int16).reshape(x.shape)]


def draw(c: Choices) -> Draft:
    c.note("dtype", "int16")
    outer = outer_shape(c)
    size = length(c, "frame_size", 24)
    shift = c.between("shift", 0, 18, (12, 14, 15))
    # A gain above 1 saturates some of the samples.
    most = min(32767, (1 << shift) * c.pick("gain", (1, 1, 2)))
    least = -most - 1 if c.flag("signed_weights", 30) else 0
    pattern = c.pick("weights_values", ("uniform", "uniform", "uniform", "rails"))
    weights = integers(c.stream / "weights", pattern, least, most, (size,)).astype(np.int16)
    sketch = Sketch(c)
    x = sketch.input("input", "int16", (*outer, size), patterns=("uniform",) * 3 + ("rails",))
    inputs = [x, sketch.operand("weights", weights)]
    return sketch.one_node(_NAME, inputs, Tensor("int16", x.shape), shift=shift)


WINDOW = Operator(_NAME, draw, reference)
