"""SignalStacker: joins each frame with those before and after it."""

import numpy as np

from kernelrig.ops import Arithmetic, Array, Choices, Draft, Inputs, Node, Operator, State, Tensor
from kernelrig.ops.limits import check_size
from kernelrig.ops.signal.sizes import length
from kernelrig.ops.stateful_sketch import StatefulSketch

_NAME = "SignalStacker"


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """The first frame also stands in for its left context.

    Until a stack is complete, the output is left as it was and the second output is false.
    """
    (x,) = inputs
    left, right = (node.options[f"stacker_{side}_context"] for side in ("left", "right"))
    check_size("the left context", (left, x.size))
    queue = np.concatenate([state.get("queue", np.tile(x, left)), x])
    valid = queue.size == (left + 1 + right) * x.size
    if valid:
        state["stack"], queue = queue, queue[node.options["stacker_step"] * x.size :]
    state["queue"] = queue
    return [state.get("stack", np.zeros(node.output.shape, x.dtype)), np.array(valid)]


def draw(c: Choices) -> Draft:
    c.note("dtype", "int16")
    channels = length(c, "num_channels", 10, 260)
    series = StatefulSketch(c, 8, enough=4)
    left = c.size("left_context", 0, 3)
    right = c.between("right_context", 0, min(3, series.longest_run - 1))
    step = c.between("step", 1, left + 1 + right)
    x = series.input("input", "int16", (channels,), patterns=("bits",))
    always_valid = c.note("always_valid", right == 0 and step == 1)
    stack = Tensor("int16", ((left + 1 + right) * channels,), variable=not always_valid)
    outputs = stack, Tensor("bool", ())
    options = {
        "num_channels": channels,
        "stacker_left_context": left,
        "stacker_right_context": right,
        "stacker_step": step,
    }
    return series.draft([Node(_NAME, (x,), outputs, options)], outputs)


STACKER = Operator(_NAME, draw, reference, moves_data=True, keeps_output=True)
