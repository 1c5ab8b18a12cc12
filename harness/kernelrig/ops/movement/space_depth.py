"""SPACE_TO_DEPTH and its inverse: a square block of pixels, row by row, is one deeper pixel."""

from functools import partial

from kernelrig.ops import Arithmetic, Array, Choices, Draft, Inputs, Node, Operator, Sketch, State
from kernelrig.ops.movement.dims import VECTOR_EDGES
from kernelrig.ops.sketch import like


def space_to_depth(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    block, (batch, height, width, _) = node.options["block_size"], inputs[0].shape
    blocks = inputs[0].reshape(batch, height // block, block, width // block, block, -1)
    return [blocks.swapaxes(2, 3).reshape(batch, height // block, width // block, -1)]


def depth_to_space(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    block, (batch, height, width, _) = node.options["block_size"], inputs[0].shape
    blocks = inputs[0].reshape(batch, height, width, block, block, -1)
    return [blocks.swapaxes(2, 3).reshape(batch, height * block, width * block, -1)]


def draw(op: str, c: Choices) -> Draft:
    dtype = c.cycle("dtype", ("int8", "float32"))
    block, batch = (
        c.size_among("block_size", (1, 2, 2, 2, 3, 4)),
        c.size_among("batch", (1, 1, 2, 3)),
    )
    room = 400 // (batch * block * block)
    rows, columns = c.shape("blocks", 2, 4, room)
    channels = c.size("channels", 1, min(17, room // (rows * columns)), VECTOR_EDGES)
    space = (batch, rows * block, columns * block, channels)
    depth = (batch, rows, columns, channels * block * block)
    source, result = (space, depth) if op == "SPACE_TO_DEPTH" else (depth, space)
    sketch = Sketch(c)
    x = sketch.moved_input("input", dtype, source)
    return sketch.one_node(op, [x], like(x, result), block_size=block)


SPACE_TO_DEPTH, DEPTH_TO_SPACE = (
    Operator(op, partial(draw, op), reference, moves_data=True)
    for op, reference in (("SPACE_TO_DEPTH", space_to_depth), ("DEPTH_TO_SPACE", depth_to_space))
)
