"""A model's inputs for each step: from the user's files, or from a seed."""

import tokenize
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kernelrig.cases.case import Steps
from kernelrig.cases.folder import MAX_DATA_BYTES, read_arrays
from kernelrig.choices.stream import Stream
from kernelrig.diagnose.graphs import holds_reals
from kernelrig.diagnose.model.load import describe
from kernelrig.errors import InputError
from kernelrig.model import Array, Graph, Tensor
from kernelrig.model.graph import limits, storage

SHAPE_SLOTS = {"TRANSPOSE_CONV": 0, "FILL": 0, "RESHAPE": 1, "BROADCAST_TO": 1}
"""Operators that take their output's shape as an input."""


def seeded_inputs(graph: Graph, seed: int, steps: int) -> Steps:
    stream = Stream(f"{seed}/model")
    return tuple(
        tuple(_seeded_input(stream / step / i, graph, t) for i, t in enumerate(graph.inputs))
        for step in range(steps)
    )


def _seeded_input(stream: Stream, graph: Graph, tensor: Tensor) -> Array:
    for node in graph.nodes:
        slot = SHAPE_SLOTS.get(node.op, len(node.inputs))
        is_shape = tensor in node.inputs[slot : slot + 1] and node.outputs
        if is_shape and tensor.shape == (len(node.output.shape),):
            return np.array(node.output.shape, storage(tensor.type))
    return seeded(stream, tensor)


def seeded(stream: Stream, tensor: Tensor) -> Array:
    """Integers that may be indices are 0 or 1. Floats are within 1 of zero."""
    dtype = storage(tensor.type)
    if dtype.kind in "fc":
        return stream.fractions(tensor.shape).astype(dtype)
    if dtype.kind == "b" or (dtype.itemsize > 2 and not holds_reals(tensor)):
        return stream.integers(0, 1, tensor.shape).astype(dtype)
    low, high = limits(tensor.type)
    return stream.integers(max(low, -(1 << 15)), min(high, 1 << 16), tensor.shape).astype(dtype)


def read_numpy(path: Path) -> dict[str, Array]:
    """An .npy file's array has no name. Nothing is unpickled."""
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    if path.stat().st_size > MAX_DATA_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_DATA_BYTES} bytes")
    if path.suffix.casefold() == ".npz" or zipfile.is_zipfile(path):
        return read_arrays(path)
    try:
        # Mapping it checks the header's size against the file's before anything is allocated.
        return {"": np.array(np.lib.format.open_memmap(path, "r"))}
    except (ValueError, OverflowError, SyntaxError, tokenize.TokenError) as error:
        raise InputError(
            f"{path} is not a whole .npy file of numbers ({error}): write it with numpy.save"
        ) from None


def read_inputs(paths: Sequence[Path], graph: Graph) -> Steps:
    """A file for each input in turn, or one .npz for all."""
    found = [(path, read_numpy(path)) for path in paths]
    if len(found) == 1 and "in_0_0" in found[0][1]:
        arrays = _of_case(*found[0], len(graph.inputs))
    elif len(found) == 1:
        arrays = _by_name(*found[0], graph.inputs)
    else:
        arrays = [(path, array) for path, each in found for array in each.values()]
    return as_inputs(arrays, graph)


def as_inputs(arrays: Sequence[tuple[object, Array]], graph: Graph) -> Steps:
    """From an array for each input, with where it came from."""
    if len(arrays) != len(graph.inputs) or not arrays:
        wanted = ", ".join(map(describe, graph.inputs))
        raise InputError(
            f"the model has {len(graph.inputs)} inputs ({wanted}) and was given {len(arrays)}: "
            "give one for each, in order"
        )
    series = [
        _as_steps(f"{path}: input {i}", array, tensor)
        for i, ((path, array), tensor) in enumerate(zip(arrays, graph.inputs, strict=True))
    ]
    if len(counts := {len(each) for each in series}) > 1:
        raise InputError(f"the inputs have different numbers of steps: {sorted(counts)}")
    return tuple(tuple(each[step, ...] for each in series) for step in range(counts.pop()))


def _of_case(path: Path, arrays: dict[str, Array], count: int) -> list[tuple[Path, Array]]:
    """A case folder's data.npz."""
    steps = sum(name.startswith("in_") and name.endswith("_0") for name in arrays)
    try:
        columns = [[arrays[f"in_{step}_{i}"] for step in range(steps)] for i in range(count)]
        return [(path, np.stack(column)) for column in columns]
    except (KeyError, ValueError, TypeError):
        raise InputError(
            f"{path} needs an in_<step>_<i> of one shape for {steps} steps and {count} inputs"
        ) from None


def _by_name(
    path: Path, arrays: dict[str, Array], inputs: Sequence[Tensor]
) -> list[tuple[Path, Array]]:
    for names in ([t.name for t in inputs], [f"arr_{i}" for i in range(len(inputs))]):
        if len(set(names)) == len(inputs) and all(name in arrays for name in names):
            return [(path, arrays[name]) for name in names]
    if len(arrays) > 1:
        raise InputError(
            f"{path} has the arrays {list(arrays)[:8]} and the model has the inputs "
            f"{[t.name for t in inputs]}: use those names, or save the arrays in order without any"
        )
    return [(path, array) for array in arrays.values()]


def _as_steps(place: str, array: Array, tensor: Tensor) -> Array:
    """A first axis may count steps, in front of the model's batch of 1 or in its place."""
    dtype = storage(tensor.type)
    problem = (
        f"{place} is {array.dtype.name}{list(array.shape)} where the model has {describe(tensor)}"
    )
    if array.dtype.newbyteorder("=") != dtype:
        cure = f"convert it with .astype('{dtype}')"
        if array.dtype.kind == "f" and dtype.kind != "f" and tensor.quantisation:
            cure = f"quantise it as round(x / {tensor.scale!r}) + {tensor.zero_point}"
        elif (array.dtype.name, tensor.type) == ("uint8", "int8"):
            cure = "pixels from 0 to 255 usually need 128 taken off"
        raise InputError(f"{problem}: the type is wrong; {cure}")
    shapes = [tensor.shape, *([tensor.shape[1:]] if tensor.shape[:1] == (1,) else [])]
    if not array.size or (array.shape not in shapes and array.shape[1:] not in shapes):
        raise InputError(f"{problem}: the shape is wrong; only a first axis of steps may be added")
    return array.astype(dtype).reshape(-1, *tensor.shape)
