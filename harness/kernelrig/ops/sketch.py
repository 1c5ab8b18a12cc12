"""Assembling a draft from tensors and nodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kernelrig.choices import Choices
from kernelrig.choices.stream import Shape
from kernelrig.choices.values import BIT_PATTERNS, FLOAT_PATTERNS, INTEGER_PATTERNS, values
from kernelrig.model import Array, Graph, Node, Quantisation, Tensor
from kernelrig.model.graph import limits, type_of
from kernelrig.ops.operator import Draft


class Sketch:
    """Collects a graph's inputs, with their values for each invoke, while a case is drawn."""

    def __init__(self, choices: Choices, invokes: int | None = None) -> None:
        """Even a stateless kernel is sometimes invoked twice, in case it spoils its own data."""
        self._choices = choices
        self._invokes = invokes or choices.pick("invokes", (1, 1, 1, 1, 1, 1, 1, 2))
        self._fed: dict[Tensor, list[Array]] = {}

    def values(
        self, name: str, element_type: str, shape: Shape, patterns: Sequence[str] = ()
    ) -> list[Array]:
        """One array for each invoke, of a pattern that is recorded as `<name>_values`."""
        usual = FLOAT_PATTERNS if element_type == "float32" else INTEGER_PATTERNS
        pattern = self._choices.pick(f"{name}_values", patterns or usual)
        stream = self._choices.stream / name
        return [values(stream / i, pattern, element_type, shape) for i in range(self._invokes)]

    def feed(
        self, element_type: str, steps: Sequence[Array], quantisation: Quantisation | None = None
    ) -> Tensor:
        """A graph input with the given value for each invoke."""
        tensor = Tensor(element_type, steps[0].shape, quantisation)
        self._fed[tensor] = list(steps)
        return tensor

    def input(
        self,
        name: str,
        element_type: str,
        shape: Shape,
        quantisation: Quantisation | None = None,
        patterns: Sequence[str] = (),
    ) -> Tensor:
        """A graph input with drawn values."""
        steps = self.values(name, element_type, shape, patterns)
        return self.feed(element_type, steps, quantisation)

    def cargo(self, name: str, element_type: str, shape: Shape) -> Tensor:
        """An input that is only moved: any bits will do, and few of them should repeat."""
        patterns = BIT_PATTERNS if element_type == "float32" else ("bits",)
        quantisation = None
        if element_type in ("int8", "int16"):
            quantisation = Quantisation((0.0625,), (self.zero_point(name, element_type),))
        return self.input(name, element_type, shape, quantisation, patterns)

    def more_cargo(self, name: str, first: Tensor, shape: Shape, fixed: bool = False) -> Tensor:
        """Any bits, with the type and quantisation of `first`; in the model if `fixed`."""
        stream = self._choices.stream / name
        steps = [values(stream / i, "bits", first.type, shape) for i in range(self._invokes)]
        if fixed:
            return constant(steps[0], first.quantisation)
        return self.feed(first.type, steps, first.quantisation)

    def table(self, name: str, element_type: str, shape: Shape, percent: int) -> Tensor:
        """Cargo that is, by the choice `constant_<name>`, in the model or an input."""
        fixed = self._choices.flag(f"constant_{name}", percent)
        tensor = self.cargo(name, element_type, shape)
        return constant(self._fed.pop(tensor)[0], tensor.quantisation) if fixed else tensor

    def indices(self, name: str, limit: int | Array, shape: Shape, fixed: bool) -> Tensor:
        """int32 positions below `limit`, which may give one for each place on the last axis."""
        pattern = self._choices.pick(f"{name}_values", ("uniform", "uniform", "uniform", "ends"))
        words = [(self._choices.stream / name / i).words(shape) for i in range(self._invokes)]
        steps = [w % limit if pattern == "uniform" else w % 2 * (limit - 1) for w in words]
        steps = [np.asarray(step, np.int32) for step in steps]
        return constant(steps[0]) if fixed else self.feed("int32", steps)

    def zero_point(self, name: str, element_type: str) -> int:
        """The choice `<name>_zero_point`. TFLite's int16 tensors are symmetric."""
        if element_type == "int16":
            return self._choices.note(f"{name}_zero_point", 0)
        low, high = limits(element_type)
        return self._choices.integer(f"{name}_zero_point", low, high, edges=(low, 0, 0, 1, -1))

    def operand(
        self, name: str, value: Array, quantisation: Quantisation | None = None, percent: int = 70
    ) -> Tensor:
        """A fixed value that is, by the choice `constant_<name>`, in the model or an input."""
        if self._choices.flag(f"constant_{name}", percent):
            return constant(value, quantisation)
        return self.feed(type_of(value.dtype), [value] * self._invokes, quantisation)

    def draft(
        self, nodes: Sequence[Node], outputs: Sequence[Tensor], reset_before: Sequence[int] = ()
    ) -> Draft:
        graph = Graph(tuple(nodes), tuple(self._fed), tuple(outputs))
        steps = tuple(tuple(fed[i] for fed in self._fed.values()) for i in range(self._invokes))
        return Draft(graph, steps, tuple(reset_before))

    def one_node(
        self, op: str, inputs: Sequence[Tensor | None], output: Tensor, **options: Any
    ) -> Draft:
        return self.draft([Node(op, tuple(inputs), (output,), options)], [output])


def constant(value: Array, quantisation: Quantisation | None = None) -> Tensor:
    return Tensor(type_of(value.dtype), value.shape, quantisation, value)


def like(tensor: Tensor, shape: Sequence[int] | Array) -> Tensor:
    """A result of another shape with the same type and quantisation."""
    return Tensor(tensor.type, tuple(np.asarray(shape, int).tolist()), tensor.quantisation)
