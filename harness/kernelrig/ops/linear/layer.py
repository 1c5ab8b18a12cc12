"""A layer whose shapes are drawn, and the choices that its float and quantised forms share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kernelrig.choices.stream import Shape
from kernelrig.numerics.fused import ACTIVATIONS
from kernelrig.ops import Arithmetic, Array, Node, Tensor
from kernelrig.ops.linear.products import Linear

USUAL_ACTIVATIONS = ("none", "none", "relu", "relu", "relu6", "relu6", "relu_n1_to_1")
UPPER_LIMITS = {"relu6": 6, "relu_n1_to_1": 1}


@dataclass(frozen=True)
class Layer:
    kind: Linear
    dtype: str
    input_shape: Shape
    weights_shape: Shape
    output_shape: Shape
    options: Mapping[str, Any]
    weights_types: Sequence[str] = ("int8",)
    """For an int8 input."""
    bias_types: Sequence[str] = ("int64",)
    """For an int16 input."""
    channel_axis: int = 0
    per_channel_percent: Mapping[str, int] = field(default_factory=lambda: {"int8": 75, "int4": 75})
    """How often weights of each type have a scale for each output channel."""
    asymmetric_percent: int = 0
    """How often int8 weights with one scale have a zero point."""
    first_input: Tensor | None = None

    @property
    def channels(self) -> int:
        return self.output_shape[-1]

    def sums(self, x: Array, weights: Array) -> Array:
        outline = Node(self.kind.name, (), (Tensor(self.dtype, self.output_shape),), self.options)
        return self.kind.sums(x, weights, outline, Arithmetic())

    def node(self, operands: Sequence[Tensor | None], output: Tensor, **options: Any) -> Node:
        """`operands` are the input, the weights and, unless it is left out, the bias."""
        placed = {0: self.first_input} | dict(zip(self.kind.slots, operands, strict=False))
        inputs = tuple(placed[slot] for slot in sorted(placed))
        return Node(self.kind.name, inputs, (output,), {**self.options, **options})


def activation_option(name: str) -> dict[str, Any]:
    return {} if name == "none" else {"fused_activation_function": ACTIVATIONS.index(name)}


def rectifies(activation: str) -> bool:
    return activation in ("relu", "relu6")
