"""Small graphs for a control operator to call. They only move data, so a fault is the caller's."""

from collections.abc import Sequence

import numpy as np

from kernelrig.ops import Array, Choices, Graph, Node, Tensor
from kernelrig.ops.sketch import constant, like

DTYPES = ("int8", "float32", "int32", "int16", "int64", "bool")


def matrix(c: Choices, name: str) -> tuple[int, int]:
    """Odd sizes leave the next tensor unaligned."""
    return c.size(f"{name}_rows", 1, 4), c.size(f"{name}_columns", 1, 7)


def fresh(tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """Others of the same types and shapes: each graph has tensors of its own."""
    return tuple(like(tensor, tensor.shape) for tensor in tensors)


def reversed_in_turn(x: Tensor, times: int, nodes: list[Node]) -> Tensor:
    """Adds nodes that reverse the columns, then the rows, and so on."""
    for i in range(times):
        (y,) = fresh([x])
        nodes.append(Node("REVERSE_V2", (x, constant(np.array([1 - i % 2], np.int32))), (y,)))
        x = y
    return x


def if_node(flag: Tensor, operands: Sequence[Tensor], then: Graph, otherwise: Graph) -> Node:
    options = {"then_subgraph_index": then, "else_subgraph_index": otherwise}
    return Node("IF", (flag, *operands), fresh(then.outputs), options)


def reversal(operands: Sequence[Tensor], times: int) -> Graph:
    """With no reversal, its inputs are its outputs."""
    inputs = fresh(operands)
    nodes: list[Node] = []
    outputs = tuple(reversed_in_turn(x, times, nodes) for x in inputs)
    return Graph(tuple(nodes), inputs, outputs)


def flags(c: Choices, name: str, invokes: int, shape: tuple[int, ...] = ()) -> list[Array]:
    """One for each invoke. The first is the choice `name`, and the second is its opposite."""
    first = c.cycle(name, (True, False))
    later = (c.stream / name).integers(0, 1, (invokes,)).tolist()
    return [np.full(shape, flag, bool) for flag in [first, not first, *later][:invokes]]
