"""Small models for the tests of `kernelrig model`."""

import flatbuffers
import numpy as np

from kernelrig.model import Graph, Node, Quantisation, Tensor
from kernelrig.model.schema import IDENTIFIER
from kernelrig.model.schema import bindings as fb
from kernelrig.model.write import write_model

CHANNELS = (3, 8, 6, 4, 5)
"""Of the input, and then of each layer's output."""


def conv_net(dtype="int8", channels=CHANNELS, side=6):
    """3x3 convolutions whose values stay well inside their range."""
    rng = np.random.default_rng(7)

    def tensor(shape, scale, element=dtype, spread=None):
        data = None if spread is None else rng.integers(-spread, spread + 1, shape)
        if dtype == "float32":
            return Tensor(dtype, shape, None, None if data is None else np.float32(data * scale))
        data = None if data is None else data.astype(element)
        return Tensor(element, shape, Quantisation((scale,), (0,)), data)

    tensors, nodes = [tensor((1, side, side, channels[0]), 0.05)], []
    for count in channels[1:]:
        x = tensors[-1]
        scale = float(np.float32(0.004 / x.shape[3] ** 0.5))
        weights = tensor((count, 3, 3, x.shape[3]), scale, spread=127)
        bias = tensor((count,), 0.05 * scale, "int32", 2000)
        tensors.append(tensor((1, side, side, count), 0.05))
        options = {"padding": 0, "stride_h": 1, "stride_w": 1}
        nodes.append(Node("CONV_2D", (x, weights, bias), (tensors[-1],), options))
    return Graph(tuple(nodes), (tensors[0],), (tensors[-1],))


def save(path, graph, edit=None):
    """`edit` changes the model's tables, for what write_model leaves out."""
    data = write_model(graph)
    if edit:
        model = fb.ModelT.InitFromPackedBuf(data)
        edit(model)
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=IDENTIFIER)
        data = bytes(builder.Output())
    path.write_bytes(data)
    return path


def named(model):
    for number, tensor in enumerate(model.subgraphs[0].tensors):
        tensor.name = f"secret_{number}"


def image(seed=1, steps=()):
    return np.random.default_rng(seed).integers(-128, 128, (*steps, 1, 6, 6, 3)).astype(np.int8)


def on_tflm(path, *inputs):
    """The first output, from the tflite-micro wheel alone."""
    from tflite_micro.python.tflite_micro import runtime

    interpreter = runtime.Interpreter.from_file(str(path), arena_size=1 << 20)
    for index, array in enumerate(inputs):
        interpreter.set_input(array, index)
    interpreter.invoke()
    return interpreter.get_output(0)
