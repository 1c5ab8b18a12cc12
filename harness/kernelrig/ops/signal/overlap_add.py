"""SignalOverlapAdd: joins overlapping frames into one signal, and keeps the overlap as state."""

import numpy as np

from kernelrig.numerics import fixed, floats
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
from kernelrig.ops.stateful_sketch import StatefulSketch
from kernelrig.tflite.graph import TYPES

_NAME = "SignalOverlapAdd"
_DTYPES = ("int16", "float32")


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """Adds each frame to what is pending, emits `frame_step` values, and shifts zeros in.

    int16 saturates, and float32 rounds, after every addition.
    """
    (x,) = inputs
    step = node.options["frame_step"]
    pending = state.get("pending", np.zeros_like(x[..., 0, :]))
    emitted, zeros = [], np.zeros_like(pending[..., :step])
    for frame in np.moveaxis(x, -2, 0):
        if x.dtype == np.int16:
            total = fixed.saturated(fixed.wide(pending) + frame, 16).astype(np.int16)
        else:
            total = floats.add(pending, frame, arithmetic)
        emitted.append(total[..., :step])
        pending = np.concatenate([total[..., step:], zeros], axis=-1)
    state["pending"] = pending
    return [np.concatenate(emitted, axis=-1)]


def draw(c: Choices) -> Draft:
    dtype = c.cycle("dtype", _DTYPES)
    outer = c.shape("outer", c.pick("rank", (2, 3, 3, 4)) - 2, 4, 6)
    channels = c.note("channels", int(np.prod(outer)))
    frames = c.size("n_frames", 1, 4)
    long = c.flag("long_frames", 5) and channels * frames <= 2
    size = c.size("frame_size", 1, 300 if long else max(4, 72 // (channels * frames)), (4, 8, 16))
    step = c.between("frame_step", 1, size, (size // 2, size // 3, size - 1))
    sketch = StatefulSketch(c, 5)
    x = sketch.input("input", dtype, (*outer, frames, size))
    output = Tensor(dtype, (*outer, frames * step))
    return sketch.one_node(_NAME, [x], output, T=TYPES.index(dtype), frame_step=step)


def draw_invalid(c: Choices) -> Draft:
    flaw = c.cycle(
        "flaw",
        (
            *("step_too_large", "zero_step", "zero_frames", "other_t", "t_differs"),
            *("output_short", "output_long", "output_rank"),
        ),
    )
    dtype = c.cycle("dtype", _DTYPES)
    size = c.size("frame_size", 4, 12)
    frames = 0 if flaw == "zero_frames" else c.size("n_frames", 1, 3)
    step = {"step_too_large": size + 1, "zero_step": 0}.get(flaw, size // 2)
    length = max(1, frames * step) + {"output_short": -1, "output_long": 1}.get(flaw, 0)
    declared = {"other_t": "int8", "t_differs": _DTYPES[_DTYPES.index(dtype) - 1]}.get(flaw, dtype)
    sketch = Sketch(c)
    x = sketch.input("input", dtype, (2, frames, size))
    output = Tensor(dtype, (2 * length,) if flaw == "output_rank" else (2, length))
    return sketch.one_node(_NAME, [x], output, T=TYPES.index(declared), frame_step=step)


OVERLAP_ADD = Operator(_NAME, draw, reference, draw_invalid, settings=("subnormals",))
