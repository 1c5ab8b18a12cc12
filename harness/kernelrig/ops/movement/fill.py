"""FILL."""

import numpy as np

from kernelrig.choices.stream import UnfitError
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
from kernelrig.ops.sketch import constant, like
from kernelrig.tflite.graph import limits

_DTYPES = ("int8", "int32", "float32")
_INDEX_TYPES = ("int32", "int64", "int16", "int8")


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    dims, value = inputs
    check_size("the output", dims)
    return [np.broadcast_to(value, dims.tolist()).copy()]


def draw(c: Choices) -> Draft:
    dtype, index_type = c.cycle("dtype", _DTYPES), c.cycle("index_type", _INDEX_TYPES)
    rank = c.pick("rank", (0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6))
    # A dimension over 255 tells whether all of a wide index was read.
    largest = (127 if index_type == "int8" else 300) if rank < 3 else 7
    shape = c.shape("dim", rank, largest, 300)
    if max(shape, default=0) > limits(index_type)[1]:
        raise UnfitError(f"{index_type} cannot hold the dimensions {shape}")
    sketch = Sketch(c)
    dims = sketch.operand("dims", np.array(shape, index_type), percent=80)
    if c.flag("constant_value", 25):
        value = constant(sketch.values("value", dtype, (), ("bits",))[0])
    else:
        value = sketch.moved_input("value", dtype, ())
    return sketch.one_node("FILL", [dims, value], like(value, shape))


def draw_invalid(c: Choices) -> Draft:
    flaw = c.cycle(
        "flaw", ("dims_differ", "dims_length", "dims_rank", "dims_type", "value_rank", "value_type")
    )
    dtype = c.cycle("dtype", _DTYPES)
    shape = c.shape("dim", c.between("rank", 1, 3), 5, 40)
    dims = np.array(shape, "float32" if flaw == "dims_type" else c.pick("index_type", _INDEX_TYPES))
    if flaw == "dims_differ":
        dims[c.between("axis", 0, len(shape) - 1)] += 1
    elif flaw == "dims_length":
        dims = np.append(dims, dims[:1])
    elif flaw == "dims_rank":
        dims = dims[np.newaxis]
    sketch = Sketch(c)
    value_type = _DTYPES[_DTYPES.index(dtype) - 1] if flaw == "value_type" else dtype
    value = sketch.input("value", value_type, (2,) if flaw == "value_rank" else ())
    output = Tensor(dtype, shape)
    return sketch.one_node("FILL", [constant(dims), value], output)


FILL = Operator("FILL", draw, reference, draw_invalid, moves_data=True)
