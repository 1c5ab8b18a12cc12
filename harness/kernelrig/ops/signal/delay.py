"""SignalDelay: gives each signal back `delay_length` samples later."""

import numpy as np

from kernelrig.ops import Arithmetic, Array, Choices, Draft, Inputs, Node, Operator, State, Tensor
from kernelrig.ops.limits import check_size
from kernelrig.ops.signal.sizes import length, outer_shape
from kernelrig.ops.stateful_sketch import StatefulSketch

_NAME = "SignalDelay"


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """Zeros come out first."""
    (x,) = inputs
    shape = *x.shape[:-1], node.options["delay_length"]
    check_size("the delay", shape)
    silence = np.zeros(shape, x.dtype)
    queue = np.concatenate([state.get("queue", silence), x], axis=-1)
    output, state["queue"] = np.split(queue, [x.shape[-1]], axis=-1)
    return [output]


def draw(c: Choices) -> Draft:
    c.note("dtype", "int16")
    outer = outer_shape(c)
    size = length(c, "frame_size", 16)
    series = StatefulSketch(c, 7, enough=3)
    # A longer delay than any run of invokes would give only zeros.
    most = min(3, series.longest_run) * size - 1
    delay = c.integer("delay_length", 0, most, (1, size - 1, size, size + 1))
    x = series.input("input", "int16", (*outer, size), patterns=("bits",))
    return series.one_node(_NAME, [x], Tensor("int16", x.shape), delay_length=delay)


DELAY = Operator(_NAME, draw, reference, moves_data=True)
