"""LOGICAL_AND, LOGICAL_OR, LOGICAL_NOT and SELECT_V2."""

import functools

import numpy as np

from kernelrig.choices.stream import Shape
from kernelrig.choices.values import BIT_PATTERNS
from kernelrig.ops import Arithmetic, Array, Choices, Draft, Inputs, Node, Operator, State, Tensor
from kernelrig.ops.elementwise.operands import Operands
from kernelrig.ops.elementwise.shapes import draw_pair, draw_shape

_FUNCTIONS = {
    "LOGICAL_AND": np.logical_and,
    "LOGICAL_OR": np.logical_or,
    "LOGICAL_NOT": np.logical_not,
}
_SELECT_INPUTS = ("condition", "then", "otherwise")


def logical(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    return [_FUNCTIONS[node.op](*inputs)]


def select(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """All three inputs broadcast."""
    condition, then, otherwise = inputs
    return [np.reshape(np.where(condition, then, otherwise), node.output.shape)]


def _booleans(operands: Operands, name: str, shape: Shape, neutral: bool) -> Tensor:
    """The first value is mostly `neutral`, lest a scalar decide the whole result."""
    values = operands.values(name, "bool", shape, ("uniform",))
    values.flat[0] = neutral != operands.choices.flag(f"{name}_decides", 8)
    return operands.feed(name, values)


def _draw_logical(op: str, c: Choices) -> Draft:
    dtype = c.cycle("dtype", ("bool",))
    shapes = [draw_shape(c)] if op == "LOGICAL_NOT" else draw_pair(c)
    operands = Operands(c)
    inputs = [
        _booleans(operands, name, shape, op == "LOGICAL_AND")
        for name, shape in zip(("input", "other"), shapes, strict=False)
    ]
    return operands.sketch.one_node(op, inputs, Tensor(dtype, np.broadcast_shapes(*shapes)))


def _draw_select(c: Choices) -> Draft:
    dtype = c.cycle("dtype", ("int8", "float32", "int16"))
    first, second = draw_pair(c)
    odd = c.pick("odd_shape", _SELECT_INPUTS)
    shapes = [second if name == odd else first for name in _SELECT_INPUTS]
    operands = Operands(c)
    condition = operands.input("condition", "bool", shapes[0], ("uniform",))
    patterns = BIT_PATTERNS if dtype == "float32" else ("bits",)
    then = operands.input("then", dtype, shapes[1], patterns)
    otherwise = operands.input(
        "otherwise", dtype, shapes[2], patterns, quantisation=then.quantisation
    )
    output = Tensor(dtype, np.broadcast_shapes(first, second), then.quantisation)
    return operands.sketch.one_node("SELECT_V2", [condition, then, otherwise], output)


LOGICAL_AND, LOGICAL_OR, LOGICAL_NOT = (
    Operator(op, functools.partial(_draw_logical, op), logical) for op in _FUNCTIONS
)
SELECT_V2 = Operator("SELECT_V2", _draw_select, select, moves_data=True)
