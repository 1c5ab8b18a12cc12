"""A layer with its shapes, options and quantisation, but made-up weights and inputs.

Of the real values, only their signs and their magnitude to a power of two carry over.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kernelrig.cases.case import Case
from kernelrig.choices.stream import Stream
from kernelrig.model_check.files.inputs import SHAPE_SLOTS
from kernelrig.ops import Draft
from kernelrig.tflite import Array, Node, Tensor
from kernelrig.tflite.graph import limits
from kernelrig.tflite.rewriting import holds_reals, substituted


def synthetic(layer: Case, stream: Stream, gain: int = 1) -> Case:
    """`gain` scales the inputs."""
    graph, (node,) = layer.graph, layer.graph.nodes
    kept = set(kept_operands(layer))
    constants = {
        tensor: replace(tensor, data=_made_up(stream / slot, tensor, tensor.data, 1))
        for slot, tensor in enumerate(node.inputs)
        if tensor and tensor.data is not None and tensor not in kept
    }
    series = [np.stack(steps) for steps in zip(*layer.draft.inputs, strict=True)]
    series = [
        values if tensor in kept else _made_up(stream / "input" / i, tensor, values, gain)
        for i, (tensor, values) in enumerate(zip(graph.inputs, series, strict=True))
    ]
    steps = range(len(layer.draft.inputs))
    inputs = tuple(tuple(each[step, ...] for each in series) for step in steps)
    return replace(layer, draft=Draft(substituted(graph, constants), inputs))


def kept_operands(layer: Case) -> Iterator[Tensor]:
    """Those that say what the layer does and not to what: shapes, axes, paddings and tables."""
    (node,) = layer.graph.nodes
    moves_data = layer.operators[node.op].moves_data
    for slot, tensor in enumerate(node.inputs):
        if tensor is None or holds_reals(tensor) or tensor.variable:
            continue
        is_table = node.op.startswith(("Signal", "TFLM_DECODE")) and tensor.data is not None
        if is_table or (tensor.type in ("int32", "int64") and _is_size(node, slot, moves_data)):
            yield tensor


def _is_size(node: Node, slot: int, moves_data: bool) -> bool:
    """Of an operand of plain integers."""
    if SHAPE_SLOTS.get(node.op) == slot:
        return True
    if node.op in ("GATHER", "GATHER_ND", "EMBEDDING_LOOKUP", "CONCATENATION", "PACK"):
        return False
    if slot == 0:
        return node.op == "SPLIT"
    if moves_data:
        return True
    # An arithmetic operator's is an axis or a size, unless it is a bias or a second summand.
    reduces = "keep_dims" in node.options or node.op == "CUMSUM"
    return reduces or (slot == 1 and holds_reals(node.input(0)))


def _made_up(stream: Stream, tensor: Tensor, real: Array, gain: int) -> Array:
    """They keep to the signs of the real ones, since an operator may need that."""
    if real.dtype.kind == "b" or not real.size:
        return stream.integers(0, 1, real.shape).astype(real.dtype)
    with np.errstate(invalid="ignore"):
        centred = np.nan_to_num(real.real.astype(float), posinf=0, neginf=0) - tensor.zero_point
    bell = (stream / "a").fractions(real.shape) + (stream / "b").fractions(real.shape)
    is_float = real.dtype.kind in "fc"
    if is_float or holds_reals(tensor):
        # The median, since a dead channel's bias is huge and most of a ReLU's output is zero.
        usual = np.median(np.abs(centred[centred != 0])) if centred.any() else 0
        values = bell * gain * 2.0 ** math.frexp(usual)[1]
    else:
        # They may be indices, so none is larger than a real one.
        values = bell / 2 * np.abs(centred).max()
    if centred.min() >= 0 or centred.max() <= 0:
        values = np.abs(values) * (1 if centred.min() >= 0 else -1)
    if is_float:
        with np.errstate(over="ignore"):
            return np.asarray(values, real.dtype)
    whole = np.rint(values) if not centred.all() else np.sign(values) * np.ceil(np.abs(values))
    low, high = limits(tensor.type)
    if real.itemsize > 2:
        # A sum is still to be added to a bias.
        low, high = low // 2, high // 2
    elif tensor.data is not None and tensor.type == "int8":
        # TFLite's quantisation specification keeps weights off -128.
        low += 1
    return np.asarray(np.clip(whole + tensor.zero_point, low, high), real.dtype)
