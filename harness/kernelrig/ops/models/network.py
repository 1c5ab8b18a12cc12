"""Builds an int8 model layer by layer, fitting each layer's scales to what reaches it."""

import math
from typing import Any

import numpy as np

from kernelrig.choices.stream import Shape
from kernelrig.numerics.affine import centred
from kernelrig.ops import Arithmetic, Choices, Draft, Node, Quantisation, Sketch, Tensor
from kernelrig.ops.linear import scales
from kernelrig.ops.linear.conv import CONV, DEPTHWISE
from kernelrig.ops.linear.fully_connected import DENSE
from kernelrig.ops.linear.layer import Layer, activation_option, rectifies
from kernelrig.ops.linear.quantised_values import weights_tensor
from kernelrig.ops.linear.transpose_conv import TRANSPOSED
from kernelrig.ops.linear.window import Axis, Window
from kernelrig.ops.registry import load_operators
from kernelrig.ops.sketch import constant, like


class Network:
    """A case may be invoked twice, in case one kernel spoils what another keeps."""

    def __init__(self, c: Choices, shape: Shape) -> None:
        self._stream = c.stream / "network"
        self._sketch = Sketch(c, c.pick("invokes", (1, 2)))
        self._nodes: list[Node] = []
        steps = self._sketch.values("input", "int8", shape, ("uniform",))
        quantisation = Quantisation((1 / 32,), (self._sketch.zero_point("input", "int8"),))
        self.input = self._sketch.feed("int8", steps, quantisation)
        self._values: dict[Tensor | None, Any] = {self.input: steps[0]}

    def draft(self, *outputs: Tensor) -> Draft:
        return self._sketch.draft(self._nodes, outputs)

    def apply(self, op: str, inputs: list[Tensor], output: Tensor, **options: Any) -> Tensor:
        return self._run(Node(op, tuple(inputs), (output,), options))

    def quantisation(self, activation: str) -> Quantisation:
        """For the next layer: a range of about 0 to 7 after a rectifier, or else -4 to 4."""
        stream = self._stream / len(self._nodes) / "output"
        scale = float(scales.single((7.5 + stream.fractions(())) / 256))
        return Quantisation((scale,), (-128 if rectifies(activation) else stream.below(41) - 20,))

    def conv(self, x: Tensor, channels: int, kernel: int, stride: int, activation: str) -> Tensor:
        window = _window(x.shape, kernel, stride)
        weights = (channels, kernel, kernel, x.shape[3])
        shape = (x.shape[0], *window.positions, channels)
        layer = Layer(CONV, "int8", x.shape, weights, shape, window.options(dilated=True))
        return self._weighted(x, layer, activation)

    def depthwise(self, x: Tensor, kernel: int, stride: int, activation: str) -> Tensor:
        window = _window(x.shape, kernel, stride)
        weights, shape = (1, kernel, kernel, x.shape[3]), _pooled(x, window)
        options = window.options(dilated=True) | {"depth_multiplier": 1}
        layer = Layer(DEPTHWISE, "int8", x.shape, weights, shape, options, channel_axis=3)
        return self._weighted(x, layer, activation)

    def upsample(self, x: Tensor, kernel: int, twin: Tensor) -> Tensor:
        """By two, to the shape and quantisation of `twin`."""
        options = _window(twin.shape, kernel, 2).options(dilated=False)
        weights = (twin.shape[3], kernel, kernel, x.shape[3])
        size = constant(np.array(twin.shape, np.int32))
        layer = Layer(TRANSPOSED, "int8", x.shape, weights, twin.shape, options, first_input=size)
        return self._weighted(x, layer, "none", twin.quantisation)

    def dense(self, x: Tensor, units: int) -> Tensor:
        rows = (x.shape[0], math.prod(x.shape[1:]))
        x = self.apply("RESHAPE", [x, constant(np.array(rows, np.int32))], like(x, rows))
        layer = Layer(DENSE, "int8", rows, (units, rows[1]), (rows[0], units), {})
        return self._weighted(x, layer, "none")

    def pool(self, op: str, x: Tensor) -> Tensor:
        """Of two by two."""
        window = _window(x.shape, 2, 2)
        options = window.options(dilated=False) | {"filter_height": 2, "filter_width": 2}
        return self.apply(op, [x], like(x, _pooled(x, window)), **options)

    def _weighted(
        self, x: Tensor, layer: Layer, activation: str, quantisation: Quantisation | None = None
    ) -> Tensor:
        stream = self._stream / len(self._nodes)
        output = Tensor("int8", layer.output_shape, quantisation or self.quantisation(activation))
        weights = stream.integers(-127, 127, layer.weights_shape)
        sums = layer.sums(centred(self._values[x], x), weights).reshape(-1, layer.channels)
        # A bias that centres each channel keeps a rectifier from silencing any.
        bias = -(sums.sum(axis=0) // len(sums)) * (len(sums) > 2)
        bias += (stream / "bias").integers(-2000, 2000, bias.shape)
        span = scales.Span(output.scale, output.zero_point, 127 - output.zero_point, 0)
        count = 1 if layer.kind is DENSE else layer.channels
        multipliers = scales.fitted_multipliers(stream / "gain", np.abs(sums + bias), span, count)
        weights_scales = scales.single(multipliers * output.scale / x.scale)
        operands = (
            x,
            weights_tensor(weights, "int8", weights_scales, axis=layer.channel_axis),
            weights_tensor(bias, "int32", scales.single(weights_scales * x.scale)),
        )
        return self._run(layer.node(operands, output, **activation_option(activation)))

    def _run(self, node: Node) -> Tensor:
        reference = load_operators()[node.op].reference
        assert reference
        inputs = [self._values.get(t, t and t.data) for t in node.inputs]
        (self._values[node.output],) = reference(node, inputs, {}, Arithmetic())
        self._nodes.append(node)
        return node.output


def _window(image: Shape, kernel: int, stride: int) -> Window:
    return Window(*(Axis(size, kernel, stride, 1, same=True) for size in image[1:3]))


def _pooled(x: Tensor, window: Window) -> Shape:
    return (x.shape[0], *window.positions, x.shape[3])
