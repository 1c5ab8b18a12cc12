"""PreEmphasis, a custom operator: y[n] = x[n] - k * x[n - 1] on each channel of int16 audio."""

from dataclasses import replace

import numpy as np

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


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """`coefficient` is k in Q15. The product rounds ties up, and the difference saturates."""
    x = inputs[0].astype(np.int64)
    last = state.get("last", np.zeros_like(x[:, :1]))
    before = np.concatenate([last, x[:, :-1]], axis=1)
    state["last"] = x[:, -1:]
    y = x - ((before * node.options["coefficient"] + (1 << 14)) >> 15)
    return [np.clip(y, -32768, 32767).astype(np.int16)]


def draw(c: Choices) -> Draft:
    """Each named choice can be used in --where, and shrinks when a case fails."""
    dtype = c.pick("dtype", ["int16"])
    shape = c.integer("channels", 1, 3), c.integer("samples", 1, 40, edges=(4, 8, 16))
    coefficient = c.integer("coefficient", 0, 32767, edges=(16384, 31785))
    invokes = c.integer("invokes", 1, 3)
    resets = (invokes - 1,) if invokes > 1 and c.flag("resets", 30) else ()
    sketch = Sketch(c, invokes)
    x = sketch.input("input", dtype, shape)
    draft = sketch.one_node("PreEmphasis", [x], Tensor(dtype, shape), coefficient=coefficient)
    return replace(draft, reset_before=resets)


PRE_EMPHASIS = Operator("PreEmphasis", draw, reference)
