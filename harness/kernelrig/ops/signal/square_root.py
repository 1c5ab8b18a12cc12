"""SignalFilterBankSquareRoot: from a channel's energy to its amplitude."""

import math

import numpy as np

from kernelrig.ops import (
    Arithmetic,
    Array,
    Choices,
    Draft,
    Inputs,
    Node,
    Operator,
    Sketch,
    State,
    Tensor,
)
from kernelrig.ops.signal.sizes import length, magnitudes

_NAME = "SignalFilterBankSquareRoot"


def _root(value: int) -> int:
    root = math.isqrt(value)
    largest = 0xFFFF if value < 1 << 32 else 0xFFFF_FFFF
    return min(root + (value > root * root + root), largest)


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """The nearest whole root, shifted right with rounding down.

    The root of a 32-bit value stops at 2**16 - 1, and any other at 2**32 - 1.
    """
    x, shift = inputs
    return [np.array([_root(value) >> int(shift) for value in x.tolist()], np.uint32)]


def draw(c: Choices) -> Draft:
    c.note("dtype", "uint64")
    pattern = c.cycle("input_values", ("any_length", "boundaries", "powers_of_two", "full"))
    count = length(c, "num_channels", 40)
    bits = c.pick("input_bits", (64, 64, 32))
    if pattern == "boundaries":
        # Either side of a square, and of the point where the root rounds up.
        one = np.uint64(1)
        roots = magnitudes(c.stream / "roots", "any_length", bits // 2, count) | one
        halfway, above = (c.stream / "sides").integers(0, 1, (2, count)).astype(np.uint64)
        x = roots * roots - one + halfway * (roots + one) + above
    else:
        x = magnitudes(c.stream / "input", pattern, bits, count)
    shift = c.between("scale_bits", 0, 15, (0, 0, 0, 0))
    sketch = Sketch(c, 1)
    inputs = (
        sketch.feed("uint64", [x]),
        sketch.operand("scale_bits", np.array(shift, np.int32), percent=30),
    )
    return sketch.one_node(_NAME, inputs, Tensor("uint32", (count,)))


SQUARE_ROOT = Operator(_NAME, draw, reference)
