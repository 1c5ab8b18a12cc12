"""The main graph of a .tflite file. Checks the file's structure, not its operators' rules."""

import math
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from flatbuffers import flexbuffers

from kernelrig.errors import InputError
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
from kernelrig.model.schema import BUILTIN_NAMES, IDENTIFIER, options_fields
from kernelrig.model.schema import bindings as fb

MAX_MODEL_BYTES = 256 << 20
MAX_ITEMS = 65_536
MAX_RANK = 16
_MAX_OPTION_BYTES = 4096

# The bindings check nothing, so a bad offset surfaces as any of these.
_BAD_OFFSET = (struct.error, ValueError, TypeError, IndexError, KeyError, OverflowError)


def read_model(data: bytes, source: object) -> Graph:
    if data[4:8] != IDENTIFIER:
        raise InputError(f"{source} is not a .tflite model: its {len(data)} bytes lack TFL3 at 4")
    try:
        return _graph(fb.Model.GetRootAs(data))
    except _BAD_OFFSET as error:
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


def _graph(model: Any) -> Graph:
    main = _at(_items(model.Subgraphs, model.SubgraphsLength()), 0, "subgraph")
    buffers = _items(model.Buffers, model.BuffersLength())
    contents = [buffer.DataAsNumpy() if buffer.DataLength() else None for buffer in buffers]
    ops = [_op_name(code) for code in _items(model.OperatorCodes, model.OperatorCodesLength())]
    tensors = [_tensor(each, contents) for each in _items(main.Tensors, main.TensorsLength())]

    def named(get: Callable[[int], int], count: int, optional: bool = False) -> tuple[Any, ...]:
        numbers = _items(get, count)
        return tuple(None if optional and n == -1 else _at(tensors, n, "tensor") for n in numbers)

    nodes = tuple(
        Node(
            _at(ops, node.OpcodeIndex(), "operator code"),
            named(node.Inputs, node.InputsLength(), optional=True),
            named(node.Outputs, node.OutputsLength()),
            _options(node),
        )
        for node in _items(main.Operators, main.OperatorsLength())
    )
    inputs = named(main.Inputs, main.InputsLength())
    return Graph(nodes, inputs, named(main.Outputs, main.OutputsLength()), tuple(tensors))


def _op_name(code: Any) -> str:
    number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
    name = BUILTIN_NAMES.get(number, f"builtin {number}")
    return str((code.CustomCode() or b"CUSTOM").decode()) if name == "CUSTOM" else name


def _tensor(tensor: Any, contents: list[Array | None]) -> Tensor:
    element_type = type_name(tensor.Type())
    shape = tuple(_items(tensor.Shape, tensor.ShapeLength(), MAX_RANK))
    raw = _at(contents, tensor.Buffer(), "buffer")
    data = None
    if element_type in SIZED_TYPES and raw is not None:
        data = _unpacked(element_type, shape, raw)
    elif element_type in SIZED_TYPES and tensor.Buffer() and 0 in shape:
        data = np.zeros(shape, storage(element_type))
    quantisation = _quantisation(tensor.Quantization())
    return Tensor(element_type, shape, quantisation, data, not tensor.ShapeIsNone())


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


def _options(node: Any) -> dict[str, Any]:
    if node.CustomOptionsLength():
        return _custom_options(node.CustomOptionsAsNumpy().tobytes())
    table = fb.BuiltinOptionsCreator(node.BuiltinOptionsType(), node.BuiltinOptions())
    if table is None:
        return {}
    return {key: getattr(table, name) for key, name in options_fields(table.__class__).items()}


def _custom_options(data: bytes) -> dict[str, Any]:
    """The scalars and strings of a flexbuffer map. Other bytes are the operator's own affair."""
    if len(data) > _MAX_OPTION_BYTES:
        return {}
    try:
        entries = flexbuffers.GetRoot(data).AsMap
        keys, values = entries.Keys, entries.Values
        return {
            keys[i].AsKey: values[i].Value
            for i in range(min(len(entries), len(data)))
            if values[i].IsNumeric or values[i].IsBool or values[i].IsString
        }
    except _BAD_OFFSET:
        return {}
