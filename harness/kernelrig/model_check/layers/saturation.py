"""Which of an output's values lie at an end of its range, where many inputs give the same."""

import numpy as np

from kernelrig.tflite import Array, Graph, Node, Tensor
from kernelrig.tflite.graph import limits

_PASSED_ON = ("DEQUANTIZE", "QUANTIZE", "RESHAPE", "SQUEEZE", "EXPAND_DIMS")
_NEAR = 1e-6


def origin(graph: Graph, output: Tensor) -> tuple[Node | None, Tensor]:
    """The layer that computes the output's values, and its tensor, before any change of form."""
    writers = {tensor: node for node in graph.nodes for tensor in node.outputs}
    for _ in graph.nodes:
        node = writers.get(output)
        if node is None or node.op not in _PASSED_ON or not node.inputs or not node.inputs[0]:
            break
        output = node.input(0)
    return writers.get(output), output


def saturated(graph: Graph, output: Tensor, values: Array) -> Array:
    """For each of these values of the output. A float counts at 0 and 1, and if it is no number."""
    if values.dtype.kind in "iu" and output.quantisation:
        return np.isin(values, limits(output.type))
    if values.dtype.kind != "f":
        return np.zeros(values.shape, bool)
    source = origin(graph, output)[1]
    ends = np.array([-1.0, 0.0, 1.0])
    if source.quantisation and source.type.startswith(("int", "uint")):
        ends = (np.array(limits(source.type)) - source.zero_point) * source.scale
    with np.errstate(invalid="ignore"):
        is_at_end = np.isclose(values[..., None], ends, _NEAR, _NEAR).any(axis=-1)
    return np.asarray(is_at_end | ~np.isfinite(values))
