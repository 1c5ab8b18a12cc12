"""SignalFramer: cuts each signal into overlapping frames."""

import numpy as np

from kernelrig.ops import Arithmetic, Array, Choices, Draft, Inputs, Node, Operator, State, Tensor
from kernelrig.ops.limits import check_size
from kernelrig.ops.signal.sizes import length, outer_shape
from kernelrig.ops.stateful_sketch import StatefulSketch

_NAME = "SignalFramer"


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """Each `frame_step` samples complete a frame, once `frame_size` of them have come.

    A frame that is not complete is left as it was, and makes the second output false.
    """
    (x,) = inputs
    size, step = node.options["frame_size"], node.options["frame_step"]
    check_size("a frame", (*x.shape[:-1], max(size, abs(step))))
    prefill = np.zeros((*x.shape[:-1], size - step if node.options["prefill"] else 0), x.dtype)
    queue = state.get("queue", prefill)
    frames = state.get("frames", np.zeros(node.output.shape, x.dtype)).copy()
    valid = True
    for i, samples in enumerate(np.split(x, x.shape[-1] // step, axis=-1)):
        queue = np.concatenate([queue, samples], axis=-1)
        if queue.shape[-1] >= size:
            frames[..., i, :], queue = queue[..., :size], queue[..., step:]
        else:
            valid = False
    state.update(queue=queue, frames=frames)
    return [frames, np.array(valid)]


def draw(c: Choices) -> Draft:
    c.note("dtype", "int16")
    prefill = c.cycle("prefill", (False, True))
    outer = outer_shape(c)
    frames = c.size("n_frames", 1, 3)
    size = length(c, "frame_size", max(4, 40 // (frames * int(np.prod(outer)))))
    series = StatefulSketch(c, 6, enough=3)
    steps_to_fill = 6 if prefill else min(6, frames * series.longest_run)
    step = c.between("frame_step", -(-size // steps_to_fill), size, (size // 2, size - 1))
    x = series.input("input", "int16", (*outer, frames * step), patterns=("bits",))
    always_valid = c.note("always_valid", prefill or step == size)
    outputs = Tensor("int16", (*outer, frames, size), variable=not always_valid), Tensor("bool", ())
    options = {"frame_size": size, "frame_step": step, "prefill": prefill}
    return series.draft([Node(_NAME, (x,), outputs, options)], outputs)


FRAMER = Operator(_NAME, draw, reference, moves_data=True, keeps_output=True)
