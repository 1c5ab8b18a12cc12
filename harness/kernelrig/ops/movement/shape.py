"""SHAPE and ZEROS_LIKE, which read nothing of their input but its shape and type."""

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
from kernelrig.ops.movement.dims import RANKS_TO_6, draw_shape
from kernelrig.ops.sketch import like
from kernelrig.tflite.graph import TYPES

_DTYPES = ("int8", "float32", "int32", "int64")


def shape(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    return [np.array(inputs[0].shape, node.output.type)]


def zeros_like(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """Every bit is clear, whatever the zero point."""
    return [np.zeros_like(inputs[0])]


def draw_shape_of(c: Choices) -> Draft:
    dtype = c.cycle("dtype", (*_DTYPES, "int16", "bool", "uint8"))
    rank = c.pick("rank", RANKS_TO_6)
    sketch = Sketch(c)
    x = sketch.moved_input("input", dtype, draw_shape(c, rank, 64))
    return sketch.one_node("SHAPE", [x], Tensor("int32", (rank,)), out_type=TYPES.index("int32"))


def draw_zeros_like(c: Choices) -> Draft:
    dtype = c.cycle("dtype", _DTYPES)
    dims = draw_shape(c, c.pick("rank", (0, *RANKS_TO_6)))
    sketch = Sketch(c)
    # With no quantisation, there is no doubt about what zero is.
    x = sketch.input("input", dtype, dims, patterns=("bits",))
    return sketch.one_node("ZEROS_LIKE", [x], like(x, dims))


SHAPE = Operator("SHAPE", draw_shape_of, shape)
ZEROS_LIKE = Operator("ZEROS_LIKE", draw_zeros_like, zeros_like, moves_data=True)
