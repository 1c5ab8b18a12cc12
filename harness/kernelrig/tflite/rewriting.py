"""Graphs made from other graphs."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from kernelrig.tflite import Graph, Tensor


def holds_reals(tensor: Tensor) -> bool:
    """As weights and activations do, and shapes, axes and indices do not."""
    return tensor.type == "float32" or tensor.quantisation is not None


def substituted(graph: Graph, new: Mapping[Tensor, Tensor]) -> Graph:
    """With each tensor of `new` replaced wherever the main graph has it."""

    def swapped(tensors: Iterable[Tensor]) -> tuple[Tensor, ...]:
        return tuple(new.get(tensor, tensor) for tensor in tensors)

    nodes = tuple(
        replace(
            node,
            inputs=tuple(tensor and new.get(tensor, tensor) for tensor in node.inputs),
            outputs=swapped(node.outputs),
        )
        for node in graph.nodes
    )
    return Graph(nodes, swapped(graph.inputs), swapped(graph.outputs))
