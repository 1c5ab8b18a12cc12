"""A case's shape in words, and how much work it holds."""

import math
from typing import Literal, NamedTuple

from kernelrig.cases.case import Case
from kernelrig.tflite import Node, Tensor

_CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV")


class Work(NamedTuple):
    amount: int
    unit: Literal["multiply-accumulate", "element"]


def work_of(case: Case) -> Work:
    """Over all its invokes. Products with padding are counted, as is usual."""
    graph, invokes = case.graph, len(case.draft.inputs)
    if products := sum(map(multiply_accumulates, graph.nodes)):
        return Work(invokes * products, "multiply-accumulate")
    largest = max((tensor.size for tensor in (*graph.inputs, *graph.outputs)), default=0)
    return Work(invokes * max(1, largest), "element")


def multiply_accumulates(node: Node) -> int:
    if node.op in ("CONV_2D", "FULLY_CONNECTED"):
        return node.output.size * math.prod(node.input(1).shape[1:])
    if node.op == "DEPTHWISE_CONV_2D":
        return node.output.size * math.prod(node.input(1).shape[1:3])
    if node.op == "TRANSPOSE_CONV":
        return node.input(2).size * math.prod(node.input(1).shape[:3])
    if node.op == "BATCH_MATMUL":
        return node.output.size * node.input(0).shape[-2 if node.options.get("adj_x") else -1]
    return 0


def shape_in_words(case: Case) -> str:
    graph = case.graph
    if len(graph.nodes) == 1:
        words = node_in_words(graph.nodes[0])
    else:
        words = f"{_sides(graph.inputs, graph.outputs)}, {len(graph.nodes)} layers"
    invokes = len(case.draft.inputs)
    return words + f", {invokes} invokes" * (invokes > 1)


def node_in_words(node: Node) -> str:
    """Such as `49x10x1 to 25x5x64, 10x4, stride 2`."""
    options, inputs = node.options, [tensor for tensor in node.inputs if tensor]
    fed = tuple(t for t in inputs if t.data is None and not t.variable)
    parts = [_sides(fed, node.outputs, bool(multiply_accumulates(node)))]
    if node.op in _CONVOLUTIONS:
        parts.append("x".join(map(str, node.input(1).shape[1:3])))
    elif "filter_height" in options:
        parts.append(f"{options['filter_height']}x{options.get('filter_width')}")
    for word, key in ("stride", "stride_{}"), ("dilation", "dilation_{}_factor"):
        down, along = (options.get(key.format(axis), 1) for axis in "hw")
        if (down, along) != (1, 1):
            parts.append(f"{word} {down}" + f"x{along}" * (along != down))
    if node.op == "CONV_2D" and (groups := node.input(0).shape[-1] // node.input(1).shape[-1]) > 1:
        parts.append(f"{groups} groups")
    if any(tensor.type == "int4" for tensor in inputs):
        parts.append("int4 weights")
    return ", ".join(parts)


def _sides(inputs: tuple[Tensor, ...], outputs: tuple[Tensor, ...], both: bool = True) -> str:
    """Without `both`, outputs that are shaped like the inputs go unsaid."""
    sides = [" and ".join(dict.fromkeys(map(_dims, tensors))) for tensors in (inputs, outputs)]
    return " to ".join(filter(None, sides if both else dict.fromkeys(sides)))


def _dims(tensor: Tensor) -> str:
    """An image's batch of one is left out."""
    shape = tensor.shape[1:] if len(tensor.shape) == 4 and tensor.shape[0] == 1 else tensor.shape
    return "x".join(map(str, shape)) or "scalar"
