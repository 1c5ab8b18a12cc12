"""Where TFLM's greedy planner puts a model's tensors, and so what an invoke leaves in its inputs.

Kernels' scratch buffers are left out, since they depend on the build.
"""

import numpy as np

from kernelrig.ops.evaluate import Values
from kernelrig.tflite import Array, Graph, Tensor
from kernelrig.tflite.graph import storage
from kernelrig.tflite.work import tensor_bytes

_ALIGNMENT = 16


def offsets(graph: Graph) -> dict[Tensor, int]:
    """Largest first, each goes into the first gap among those that live at the same time."""
    lives = {tensor: [0, 0] for tensor in graph.inputs}
    for time, node in enumerate(graph.nodes, 1):
        for tensor in node.outputs:
            lives.setdefault(tensor, [time, time])
        for read in node.inputs:
            if read and read in lives:
                lives[read][1] = time
    for tensor in lives.keys() & graph.outputs:
        lives[tensor][1] = len(graph.nodes)
    planned = [t for t in graph.file_order or graph.tensors if t in lives and not t.variable]
    sizes = {t: -(-tensor_bytes(t) // _ALIGNMENT) * _ALIGNMENT for t in planned}
    placed: dict[Tensor, int] = {}
    # Among tensors of one size, the later in the file comes first.
    for tensor in sorted(planned, key=sizes.__getitem__)[::-1]:
        (first, last), offset = lives[tensor], 0
        beside = (t for t in placed if lives[t][0] <= last and first <= lives[t][1])
        for other in sorted(beside, key=placed.__getitem__):
            if placed[other] - offset >= sizes[tensor]:
                break
            offset = max(offset, placed[other] + sizes[other])
        placed[tensor] = offset
    return placed


def inputs_left(graph: Graph, places: dict[Tensor, int], values: Values) -> tuple[Array, ...]:
    """What the inputs hold after the invoke that gave these values."""
    arena = bytearray(max(places[t] + tensor_bytes(t) for t in places))
    for tensor in (*graph.inputs, *(t for node in graph.nodes for t in node.outputs)):
        if tensor in places and tensor in values:
            arena[places[tensor] : places[tensor] + tensor_bytes(tensor)] = values[tensor].tobytes()
    return tuple(
        np.frombuffer(arena, storage(t.type), t.size, places[t]).reshape(t.shape)
        if t in places
        else values[t]
        for t in graph.inputs
    )
