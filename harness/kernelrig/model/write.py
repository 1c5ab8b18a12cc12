"""A graph as .tflite bytes. Names and descriptions are left out: every byte crosses the link."""

from collections.abc import Callable, Sequence

import flatbuffers
import numpy as np

from kernelrig.model.custom import CustomOptions, custom_bytes
from kernelrig.model.graph import TYPES, Array, Graph, Node, Quantisation, Tensor, storage
from kernelrig.model.schema import BUILTIN_CODES, IDENTIFIER, options_fields, options_table
from kernelrig.model.schema import bindings as fb

_SCHEMA_VERSION = 3
# What TensorFlow's converter gives constants, and what vector kernels may assume of them.
_BUFFER_ALIGNMENT = 16
_LAST_ONE_BYTE_CODE = 127
# TFLM ignores versions. LiteRT runs every type under version 1, but has withdrawn it for these.
_OLDEST_VERSIONS = {"BROADCAST_TO": 2}


def write_model(graph: Graph) -> bytes:
    builder = flatbuffers.Builder(1024)
    graphs = graph.graphs
    ops = list(dict.fromkeys((node.op, node.version) for node in graph.all_nodes))
    buffers = [_buffer(builder, None)]
    subgraphs = _tables(builder, [_graph(builder, each, graphs, ops, buffers) for each in graphs])
    codes = _tables(builder, [_operator_code(builder, *op) for op in ops])
    buffer_list = _tables(builder, buffers)
    fb.ModelStart(builder)
    fb.ModelAddVersion(builder, _SCHEMA_VERSION)
    fb.ModelAddOperatorCodes(builder, codes)
    fb.ModelAddSubgraphs(builder, subgraphs)
    fb.ModelAddBuffers(builder, buffer_list)
    builder.Finish(fb.ModelEnd(builder), file_identifier=IDENTIFIER)
    return bytes(builder.Output())


def _graph(
    builder: flatbuffers.Builder,
    graph: Graph,
    graphs: list[Graph],
    ops: list[tuple[str, int]],
    buffers: list[int],
) -> int:
    """Adds the graph's constants to `buffers`."""
    numbers = {tensor: number for number, tensor in enumerate(graph.tensors)}

    def numbered(tensors: Sequence[Tensor | None]) -> int:
        return _vector(builder, [numbers[t] if t else -1 for t in tensors], "<i4")

    tensors = []
    for tensor in numbers:
        if tensor.data is not None:
            buffers.append(_buffer(builder, _packed(tensor.type, tensor.data)))
        tensors.append(_tensor(builder, tensor, 0 if tensor.data is None else len(buffers) - 1))
    nodes = [
        _node(builder, node, ops.index((node.op, node.version)), numbered, graphs)
        for node in graph.nodes
    ]

    tensor_list, node_list = _tables(builder, tensors), _tables(builder, nodes)
    inputs, outputs = numbered(graph.inputs), numbered(graph.outputs)
    fb.SubGraphStart(builder)
    fb.SubGraphAddTensors(builder, tensor_list)
    fb.SubGraphAddInputs(builder, inputs)
    fb.SubGraphAddOutputs(builder, outputs)
    fb.SubGraphAddOperators(builder, node_list)
    return int(fb.SubGraphEnd(builder))


def _vector(builder: flatbuffers.Builder, values: Sequence[float], dtype: str) -> int:
    return int(builder.CreateNumpyVector(np.array(values, dtype)))


def _tables(builder: flatbuffers.Builder, offsets: Sequence[int]) -> int:
    builder.StartVector(4, len(offsets), 4)
    for offset in reversed(offsets):
        builder.PrependUOffsetTRelative(offset)
    return int(builder.EndVector())


def _packed(element_type: str, data: Array) -> bytes:
    flat = np.asarray(data, storage(element_type)).ravel()
    if element_type == "int4":
        nibbles = np.append(flat, np.zeros(flat.size % 2, np.int8)).view(np.uint8) & 15
        flat = nibbles[0::2] | nibbles[1::2] << 4
    return flat.tobytes()


def _buffer(builder: flatbuffers.Builder, data: bytes | None) -> int:
    if data is not None:
        builder.Prep(_BUFFER_ALIGNMENT, len(data))
        vector = builder.CreateByteVector(data)
    fb.BufferStart(builder)
    if data is not None:
        fb.BufferAddData(builder, vector)
    return int(fb.BufferEnd(builder))


def _quantisation(builder: flatbuffers.Builder, quantisation: Quantisation) -> int:
    scales = _vector(builder, quantisation.scales, "<f4")
    zero_points = _vector(builder, quantisation.zero_points, "<i8")
    fb.QuantizationParametersStart(builder)
    fb.QuantizationParametersAddScale(builder, scales)
    fb.QuantizationParametersAddZeroPoint(builder, zero_points)
    fb.QuantizationParametersAddQuantizedDimension(builder, quantisation.axis)
    return int(fb.QuantizationParametersEnd(builder))


def _tensor(builder: flatbuffers.Builder, tensor: Tensor, buffer: int) -> int:
    # An offset of 0 is a field's default, which leaves the field out.
    quantisation = _quantisation(builder, tensor.quantisation) if tensor.quantisation else 0
    shape = _vector(builder, tensor.shape, "<i4") if tensor.shape or tensor.lists_shape else 0
    fb.TensorStart(builder)
    fb.TensorAddShape(builder, shape)
    fb.TensorAddBuffer(builder, buffer)
    fb.TensorAddQuantization(builder, quantisation)
    fb.TensorAddType(builder, TYPES.index(tensor.type))
    fb.TensorAddIsVariable(builder, tensor.variable)
    return int(fb.TensorEnd(builder))


def _node(
    builder: flatbuffers.Builder,
    node: Node,
    code: int,
    numbered: Callable[[Sequence[Tensor | None]], int],
    graphs: list[Graph],
) -> int:
    inputs, outputs = numbered(node.inputs), numbered(node.outputs)
    intermediates = numbered(node.intermediates) if node.intermediates else 0
    kind = options = custom = 0
    if node.op not in BUILTIN_CODES or isinstance(node.options, CustomOptions):
        if data := custom_bytes(node.options):
            custom = builder.CreateByteVector(data)
    elif node.options:
        name = options_table(node.op)
        table = getattr(fb, f"{name}T")
        values = table()
        for key, value in node.options.items():
            stored = graphs.index(value) if isinstance(value, Graph) else value
            setattr(values, options_fields(table)[key], stored)
        kind, options = getattr(fb.BuiltinOptions, name), values.Pack(builder)
    fb.OperatorStart(builder)
    fb.OperatorAddOpcodeIndex(builder, code)
    fb.OperatorAddInputs(builder, inputs)
    fb.OperatorAddOutputs(builder, outputs)
    fb.OperatorAddIntermediates(builder, intermediates)
    fb.OperatorAddBuiltinOptions(builder, options)
    fb.OperatorAddCustomOptions(builder, custom)
    fb.OperatorAddBuiltinOptionsType(builder, kind)
    return int(fb.OperatorEnd(builder))


def _operator_code(builder: flatbuffers.Builder, op: str, version: int) -> int:
    name = 0 if op in BUILTIN_CODES else builder.CreateString(op)
    code = BUILTIN_CODES.get(op, BUILTIN_CODES["CUSTOM"])
    fb.OperatorCodeStart(builder)
    fb.OperatorCodeAddCustomCode(builder, name)
    fb.OperatorCodeAddBuiltinCode(builder, code)
    fb.OperatorCodeAddVersion(builder, max(version, _OLDEST_VERSIONS.get(op, 1)))
    fb.OperatorCodeAddDeprecatedBuiltinCode(builder, min(code, _LAST_ONE_BYTE_CODE))
    return int(fb.OperatorCodeEnd(builder))
