"""A model as plain data."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]

# An element type's position here is its TensorType code in the TFLite schema.
TYPES = (
    *("float32", "float16", "int32", "uint8", "int64", "string", "bool", "int16", "complex64"),
    *("int8", "float64", "complex128", "uint64", "resource", "variant", "uint32", "uint16"),
    *("int4", "bfloat16"),
)
SIZED_TYPES = tuple(name for name in TYPES if name not in ("string", "variant", "bfloat16"))
_NAMED_TYPES = (*TYPES, "int2", "uint4", "float8_e4m3fn", "float8_e5m2")
_STORED_AS = {"int4": "int8", "resource": "int32", "variant": "int32"}


def type_name(code: int) -> str:
    return _NAMED_TYPES[code] if 0 <= code < len(_NAMED_TYPES) else f"number {code}"


@functools.cache
def storage(element_type: str) -> np.dtype[Any]:
    """The NumPy type that holds one element in an arena."""
    return np.dtype(_STORED_AS.get(element_type, element_type))


@functools.cache
def type_of(dtype: np.dtype[Any]) -> str:
    """NumPy works a type's name out anew each time, which takes as long as adding two arrays."""
    return dtype.name


@functools.cache
def limits(element_type: str) -> tuple[int, int]:
    if element_type == "int4":
        return -8, 7
    info = np.iinfo(storage(element_type))
    return int(info.min), int(info.max)


@dataclass(frozen=True)
class Quantisation:
    """real = scale * (stored - zero point); one pair, or one for each index along `axis`."""

    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int = 0


@dataclass(frozen=True, eq=False)
class Tensor:
    """Two tensors are the same only if they are one object. A constant has `data`.

    A scalar's shape is written as an empty list, or with `lists_shape` false, not at all.
    A `variable` keeps its values between invokes; at first and after a reset they stand for 0.
    """

    type: str
    shape: tuple[int, ...]
    quantisation: Quantisation | None = None
    data: Array | None = None
    lists_shape: bool = True
    variable: bool = False
    name: str = ""
    """As read from a file, for messages. It is never written."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def scale(self) -> float:
        return self.quantisation.scales[0] if self.quantisation else 0.0

    @property
    def zero_point(self) -> int:
        return self.quantisation.zero_points[0] if self.quantisation else 0


@dataclass(frozen=True)
class Node:
    """One operator applied to tensors. An absent optional input is None.

    `options` has the schema's field names in snake case, or a custom operator's flexbuffer keys.
    A field that numbers a subgraph, such as `body_subgraph_index`, holds that Graph itself.
    """

    op: str
    inputs: tuple[Tensor | None, ...]
    outputs: tuple[Tensor, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    intermediates: tuple[Tensor, ...] = ()
    """Tensors without values, which carry the quantisation of steps inside the operator."""
    version: int = 1

    def input(self, index: int) -> Tensor:
        tensor = self.inputs[index]
        if tensor is None:
            raise ValueError(f"{self.op} needs input {index}")
        return tensor

    @property
    def output(self) -> Tensor:
        return self.outputs[0]

    @property
    def tensors(self) -> list[Tensor]:
        listed = (*self.inputs, *self.outputs, *self.intermediates)
        return [tensor for tensor in listed if tensor is not None]

    @property
    def subgraphs(self) -> list["Graph"]:
        return [value for value in self.options.values() if isinstance(value, Graph)]


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes in the order in which they run."""

    nodes: tuple[Node, ...]
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    file_order: tuple[Tensor, ...] = ()
    """For a graph that was read: its tensors as the file numbers them."""

    def numbered(self, number: int) -> Tensor | None:
        tensors = self.file_order or self.tensors
        return tensors[number] if number < len(tensors) else None

    @property
    def tensors(self) -> list[Tensor]:
        """Every tensor once, in the order in which a written model numbers them."""
        return [*self._tensors]

    @property
    def graphs(self) -> list["Graph"]:
        """This graph and each one that it can call, as a written model numbers them."""
        return [self, *self._called]

    @property
    def all_nodes(self) -> list[Node]:
        """Those of subgraphs too."""
        nodes = [*self.nodes]
        for graph in self._called:
            nodes += graph.nodes
        return nodes

    @property
    def has_independent_nodes(self) -> bool:
        """Whether no node reads another's output or calls a subgraph."""
        written = {tensor for node in self.nodes for tensor in node.outputs}
        is_chained = len(self.nodes) > 1 and any(written & {*node.inputs} for node in self.nodes)
        return not (is_chained or self._called)

    @functools.cached_property
    def _tensors(self) -> tuple[Tensor, ...]:
        used = [tensor for node in self.nodes for tensor in node.tensors]
        return tuple(dict.fromkeys((*used, *self.inputs, *self.outputs)))

    @functools.cached_property
    def _called(self) -> tuple["Graph", ...]:
        found = [self]
        for graph in found:
            for node in graph.nodes:
                for called in node.subgraphs:
                    if called not in found:
                        found.append(called)
        return tuple(found[1:])
