"""CIRCULAR_BUFFER: the latest frames side by side, for a streaming convolution with a stride."""

import numpy as np

from kernelrig.ops import Arithmetic, Array, Choices, Draft, Inputs, Node, Operator, State, Tensor
from kernelrig.ops.evaluate import AbortError, real_zeros
from kernelrig.ops.stateful_sketch import StatefulSketch

_NAME = "CIRCULAR_BUFFER"
# In a model from before the option `cycles_max`, these have a period of 1 and all others of 2.
_SLOTS_WITHOUT_STRIDE = (5, 13, 25)


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """Shifts the frame into the output, which is the buffer itself.

    It aborts every invoke but each `cycles_max`-th, so that the layers after it do not run.
    """
    frames = state.get("frames", real_zeros(node.output))
    state["frames"] = np.concatenate([frames[:, 1:], inputs[0]], axis=1)
    period = node.options.get("cycles_max", 0)
    if period <= 0:
        period = 1 if frames.shape[1] in _SLOTS_WITHOUT_STRIDE else 2
    state["phase"] = (state.get("phase", np.array(0)) + 1) % period
    if state["phase"]:
        raise AbortError([state["frames"]])
    return [state["frames"]]


def draw(c: Choices) -> Draft:
    c.note("dtype", "int8")
    period = c.cycle("cycles_max", (1, 2, 3, 0))
    slots = c.size_among("slots", (1, 2, 3, 3, 4, 5, 6, 13))
    width = c.size("width", 1, 3)
    channels = c.size("channels", 1, 130 if c.flag("wide_frames", 4) else 9)
    series = StatefulSketch(c, 8, enough=4)
    x = series.moved_input("input", "int8", (1, 1, width, channels))
    output = Tensor("int8", (1, slots, width, channels), x.quantisation, variable=True)
    return series.one_node(_NAME, [x], output, **({"cycles_max": period} if period else {}))


CIRCULAR_BUFFER = Operator(_NAME, draw, reference, moves_data=True, keeps_output=True)
