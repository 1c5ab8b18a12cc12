"""The graphs of a .tflite file. Checks the file's structure, not its operators' rules."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from kernelrig.errors import InputError
from kernelrig.model.custom import CustomOptions
from kernelrig.model.graph import (
    SIZED_TYPES,
    Array,
    Graph,
    Node,
    Quantisation,
    Tensor,
    storage,
    type_name,
)
from kernelrig.model.schema import BAD_OFFSET, BUILTIN_NAMES, IDENTIFIER, options_fields
from kernelrig.model.schema import bindings as fb

MAX_MODEL_BYTES = 256 << 20
MAX_ITEMS = 65_536
MAX_RANK = 16
MAX_SUBGRAPHS = 1024
MAX_NESTING = 16
_MAX_NAME_BYTES = 512


def read_model(data: bytes, source: object) -> Graph:
    if data[4:8] != IDENTIFIER:
        raise InputError(f"{source} is not a .tflite model: its {len(data)} bytes lack TFL3 at 4")
    try:
        return _Model(fb.Model.GetRootAs(data)).graph(0)
    except BAD_OFFSET as error:
        raise InputError(
            f"{source} is truncated or corrupt ({len(data)} bytes; {error}): copy it again"
        ) from None


def _items(get: Callable[[int], Any], count: int, limit: int = MAX_ITEMS) -> list[Any]:
    if count > limit:
        raise ValueError(f"a list of {count} items, where the limit is {limit}")
    return [get(index) for index in range(count)]


def _at(items: list[Any], index: int, what: str) -> Any:
    if not 0 <= index < len(items):
        raise ValueError(f"it refers to {what} {index} of {len(items)}")
    return items[index]


class _Model:
    """Reads each subgraph once, when the first node calls it."""

    def __init__(self, model: Any) -> None:
        self._subgraphs = _items(model.Subgraphs, model.SubgraphsLength(), MAX_SUBGRAPHS)
        buffers = _items(model.Buffers, model.BuffersLength())
        self._contents = [each.DataAsNumpy() if each.DataLength() else None for each in buffers]
        codes = _items(model.OperatorCodes, model.OperatorCodesLength())
        self._codes = [(_op_name(code), code.Version()) for code in codes]
        self._graphs: dict[int, Graph] = {}
        self._heights: dict[Graph | None, int] = {}

    def graph(self, index: int, depth: int = 0) -> Graph:
        if depth + self._heights.get(self._graphs.get(index), 0) > MAX_NESTING:
            raise ValueError(f"subgraphs call themselves, or nest over {MAX_NESTING} deep")
        if index not in self._graphs:
            graph = self._graphs[index] = self._read(_at(self._subgraphs, index, "subgraph"), depth)
            below = (self._heights[each] + 1 for node in graph.nodes for each in node.subgraphs)
            self._heights[graph] = max(below, default=0)
        return self._graphs[index]

    def _read(self, graph: Any, depth: int) -> Graph:
        tables = _items(graph.Tensors, graph.TensorsLength())
        tensors = [_tensor(table, self._contents) for table in tables]

        def named(get: Callable[[int], int], count: int, optional: bool = False) -> tuple[Any, ...]:
            return tuple(
                None if optional and number == -1 else _at(tensors, number, "tensor")
                for number in _items(get, count)
            )

        nodes = []
        for node in _items(graph.Operators, graph.OperatorsLength()):
            op, version = _at(self._codes, node.OpcodeIndex(), "operator code")
            inputs = named(node.Inputs, node.InputsLength(), optional=True)
            outputs = named(node.Outputs, node.OutputsLength())
            intermediates = named(node.Intermediates, node.IntermediatesLength())
            options = self._options(node, depth)
            nodes.append(Node(op, inputs, outputs, options, intermediates, version))
        inputs = named(graph.Inputs, graph.InputsLength())
        outputs = named(graph.Outputs, graph.OutputsLength())
        return Graph(tuple(nodes), inputs, outputs, tuple(tensors))

    def _options(self, node: Any, depth: int) -> dict[str, Any]:
        if node.CustomOptionsLength():
            return CustomOptions(node.CustomOptionsAsNumpy().tobytes())
        table = fb.BuiltinOptionsCreator(node.BuiltinOptionsType(), node.BuiltinOptions())
        if table is None:
            return {}
        options = {}
        for key, name in options_fields(table.__class__).items():
            value = getattr(table, name)
            if key.endswith("_subgraph_index"):
                value = self.graph(value, depth + 1)
            options[key] = value.decode() if isinstance(value, bytes) else value
        return options


def _op_name(code: Any) -> str:
    number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
    name = BUILTIN_NAMES.get(number, f"builtin {number}")
    return str((code.CustomCode() or b"CUSTOM").decode()) if name == "CUSTOM" else name


def _tensor(tensor: Any, contents: list[Array | None]) -> Tensor:
    element_type = type_name(tensor.Type())
    shape = tuple(_items(tensor.Shape, tensor.ShapeLength(), MAX_RANK))
    raw = _at(contents, tensor.Buffer(), "buffer")
    variable = bool(tensor.IsVariable())
    may_be_constant = element_type in SIZED_TYPES and not variable
    data = None
    if may_be_constant and raw is not None:
        data = _unpacked(element_type, shape, raw)
    elif may_be_constant and tensor.Buffer() and 0 in shape:
        data = np.zeros(shape, storage(element_type))
    quantisation = _quantisation(tensor.Quantization())
    name = (tensor.Name() or b"")[:_MAX_NAME_BYTES].decode(errors="replace")
    return Tensor(element_type, shape, quantisation, data, not tensor.ShapeIsNone(), variable, name)


def _unpacked(element_type: str, shape: tuple[int, ...], raw: Array) -> Array:
    if element_type == "int4":
        nibbles = np.stack([raw << 4, raw & 0xF0], axis=-1).view(np.int8) >> 4
        raw = nibbles.ravel()
    needed = math.prod(shape) * storage(element_type).itemsize
    if not 0 <= needed <= raw.size:
        raise ValueError(f"a constant of shape {list(shape)} has only {raw.size} bytes")
    return raw[:needed].view(storage(element_type)).reshape(shape)


def _quantisation(table: Any) -> Quantisation | None:
    if table is None or not table.ScaleLength() or not table.ZeroPointLength():
        return None
    scales, zero_points = table.ScaleAsNumpy().tolist(), table.ZeroPointAsNumpy().tolist()
    return Quantisation(tuple(scales), tuple(zero_points), table.QuantizedDimension())
