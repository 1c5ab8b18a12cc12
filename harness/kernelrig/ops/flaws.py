"""Invalid cases that are a valid one with one input of its first node exchanged."""

from dataclasses import replace

import numpy as np

from kernelrig.ops.operator import Draft
from kernelrig.tflite import Graph, Tensor


def with_input(draft: Draft, slot: int, tensor: Tensor) -> Draft:
    node = draft.graph.nodes[0]
    node = replace(node, inputs=(*node.inputs[:slot], tensor, *node.inputs[slot + 1 :]))
    return replace(draft, graph=Graph((node,), draft.graph.inputs, node.outputs))


def misfit(draft: Draft, slot: int, flaw: str) -> Draft:
    """`flaw` ends in `not_variable`, or else the first axis of that input gets one more index."""
    tensor = draft.graph.nodes[0].input(slot)
    if flaw.endswith("not_variable"):
        zeros = np.zeros(tensor.shape, tensor.type)
        return with_input(draft, slot, replace(tensor, variable=False, data=zeros))
    shape = (tensor.shape[0] + 1, *tensor.shape[1:])
    data = None if tensor.data is None else np.resize(tensor.data, shape)
    return with_input(draft, slot, replace(tensor, shape=shape, data=data))
