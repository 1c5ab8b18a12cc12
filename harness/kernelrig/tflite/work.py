"""What a model costs to store and to run."""

import math
from typing import NamedTuple

from kernelrig.tflite.graph import SIZED_TYPES, Graph, Node, Tensor, storage

_WITH_WEIGHTS = {
    *("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "BATCH_MATMUL"),
    *("SVDF", "UNIDIRECTIONAL_SEQUENCE_LSTM"),
}
_AXES_OF_A_CHANNEL = {"SignalDelay": 1, "SignalFramer": 1, "SignalOverlapAdd": 2}
_BYTES_FOR_A_CHANNEL = 256
_STEPS_IN_A_TIMEOUT = 1_000_000
_LONGEST_TIMEOUT = 3600


class Sizes(NamedTuple):
    """The largest of each, over a model's tensors."""

    dimension: int
    elements: int
    constants: int
    """The elements of one constant tensor, such as weights."""


def sizes_of(graph: Graph) -> Sizes:
    dimension = elements = constants = 0
    for tensor in (tensor for each in graph.graphs for tensor in each.tensors):
        dimension, elements = max(dimension, 1, *tensor.shape), max(elements, size := tensor.size)
        if tensor.data is not None:
            constants = max(constants, size)
    return Sizes(dimension, elements, constants)


def tensor_bytes(tensor: Tensor) -> int:
    element = storage(tensor.type).itemsize if tensor.type in SIZED_TYPES else 0
    return abs(tensor.size) * element


def working_bytes(graph: Graph) -> int:
    """What the graph's tensors take if none of them shares memory."""
    tensors = (tensor for each in graph.graphs for tensor in each.tensors)
    return sum(tensor_bytes(tensor) for tensor in tensors if tensor.data is None)


def channel_bytes(graph: Graph) -> int:
    """Room for the record that a signal operator keeps for each channel, however short it is."""
    channels = (
        abs(math.prod(node.inputs[0].shape[: -_AXES_OF_A_CHANNEL[node.op]]))
        for node in graph.all_nodes
        if node.op in _AXES_OF_A_CHANNEL and node.inputs and node.inputs[0]
    )
    return _BYTES_FOR_A_CHANNEL * sum(channels)


def stored_bytes(graph: Graph, invokes: int) -> int:
    """Of the constants, and of the other tensors at every invoke."""
    tensors = (tensor for each in graph.graphs for tensor in each.tensors)
    return sum(tensor_bytes(each) * (invokes if each.data is None else 1) for each in tensors)


def time_allowed(graph: Graph, invokes: int, timeout: float) -> float:
    """A target's `timeout` suits small cases, and a large one must not pass for a hang."""
    steps = invokes * steps_of(graph)
    return max(timeout, min(timeout * (1 + steps // _STEPS_IN_A_TIMEOUT), _LONGEST_TIMEOUT))


def steps_of(graph: Graph) -> int:
    """A rough measure of the work in one invoke."""
    return sum(_steps(node) for node in graph.all_nodes if node.outputs)


def _steps(node: Node) -> int:
    """About how many multiplications the node takes. Any other work counts as eight an element."""
    terms = 1
    if node.op in _WITH_WEIGHTS:
        weights = sum(tensor.size for tensor in node.inputs[1:] if tensor)
        terms = weights // max((1, *node.output.shape[-1:]))
    elif node.op.endswith("POOL_2D"):
        terms = math.prod(node.options.get(key, 1) for key in ("filter_height", "filter_width"))
    return node.output.size * terms + 8 * sum(tensor.size for tensor in node.tensors)
