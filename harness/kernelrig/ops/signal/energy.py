"""SignalEnergy: the squared magnitude of a range of complex bins."""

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
from kernelrig.ops.limits import check_size
from kernelrig.ops.signal.sizes import length

_NAME = "SignalEnergy"


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """Exact from `start_index` to before `end_index`. TFLM never writes the other bins."""
    start, end = node.options["start_index"], node.options["end_index"]
    check_size("the bins", [end - start])
    bins = np.arange(start, end)
    x = wide(inputs[0])
    energy = np.zeros(node.output.shape, np.uint32)
    energy[bins] = x[2 * bins] ** 2 + x[2 * bins + 1] ** 2
    return [energy]


def draw(c: Choices) -> Draft:
    c.note("dtype", "int16")
    partial = c.cycle("partial", (False, True))
    count = length(c, "bins", 33)
    start = c.between("start_index", 0, count // 2) if partial else 0
    end = count - (c.between("bins_after", 0, (count - start) // 2) if partial else 0)
    sketch = Sketch(c)
    x = sketch.input("input", "int16", (2 * count,))
    output = Tensor("uint32", (count,), variable=end - start < count)
    return sketch.one_node(_NAME, [x], output, start_index=start, end_index=end)


ENERGY = Operator(_NAME, draw, reference, keeps_output=True)
