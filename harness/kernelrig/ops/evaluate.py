"""A whole graph through the references."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kernelrig.model import Array, Node, Tensor
from kernelrig.model.graph import storage
from kernelrig.numerics import Arithmetic
from kernelrig.ops.operator import Draft, State
from kernelrig.ops.registry import Operators

Values = dict[Tensor | None, Any]


def evaluate(draft: Draft, operators: Operators, arithmetic: Arithmetic) -> Iterator[Values]:
    """The value of every tensor, after each invoke in turn."""
    graph = draft.graph
    states: list[State] = []
    for step, inputs in enumerate(draft.inputs):
        if step == 0 or step in draft.reset_before:
            states = [{} for _ in graph.nodes]
        values: Values = {None: None} | {t: t.data for t in graph.tensors if t.data is not None}
        values |= zip(graph.inputs, inputs, strict=True)
        for node, state in zip(graph.nodes, states, strict=True):
            reference = operators[node.op].reference
            if reference is None:
                raise ValueError(f"{node.op} has no reference")
            # Overflow to infinity and invalid operations are results like any other.
            with np.errstate(all="ignore"):
                results = reference(node, [values[t] for t in node.inputs], state, arithmetic)
            for tensor, result in zip(node.outputs, results, strict=True):
                values[tensor] = _checked(node, tensor, np.asarray(result))
        yield values


def _checked(node: Node, tensor: Tensor, result: Array) -> Array:
    if (result.dtype, result.shape) != (storage(tensor.type), tensor.shape):
        raise ValueError(
            f"the reference of {node.op} gives {result.dtype}{list(result.shape)} "
            f"where the model says {tensor.type}{list(tensor.shape)}"
        )
    return result
