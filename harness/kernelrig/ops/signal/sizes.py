"""Lengths and magnitudes that the signal operators' cases share."""

import math
from collections.abc import Sequence

import numpy as np

from kernelrig.choices.stream import Stream
from kernelrig.ops import Array, Choices, Sketch, Tensor

WORD = 0xFFFF_FFFF
"""The bits of a uint32."""
_VECTOR_EDGES = (3, 4, 5, 7, 8, 9, 15, 16, 17)
_MAGNITUDES = ("any_length", "any_length", "any_length", "powers_of_two", "full")


def length(c: Choices, name: str, usual: int, longest: int = 300) -> int:
    """Mostly up to `usual`, and around vector widths; now and then past what a byte can count."""
    if c.flag(f"long_{name}", 4):
        return c.size(name, 1, longest, (255, 256, 257, longest))
    return c.size(name, 1, usual, _VECTOR_EDGES)


def outer_shape(c: Choices) -> tuple[int, ...]:
    """The axes before the last, each index of which is a signal of its own."""
    outer = c.shape("outer", c.cycle("rank", (1, 2, 3)) - 1, 4, 6)
    c.note("channels", math.prod(outer))
    return outer


def magnitudes(stream: Stream, pattern: str, bits: int, count: int) -> Array:
    """uint64 values under 2**bits. Uniform ones would nearly all have the same highest bit."""
    words = np.frombuffer(stream.raw(8 * count), "<u8")
    dropped = (stream / "dropped").integers(64 - bits, 63, (count,)).astype(np.uint64)
    if pattern == "full":
        return np.asarray(words >> np.uint64(64 - bits))
    if pattern == "any_length":
        return np.asarray(words >> dropped)
    ones = np.uint64(2**64 - 1)
    above = np.where(dropped > 64 - bits, words % np.uint64(3), np.uint64(0))
    return np.asarray((ones >> dropped) + above)


def unsigned_input(
    c: Choices,
    sketch: Sketch,
    invokes: int,
    name: str,
    bits: int,
    count: int,
    patterns: Sequence[str] = _MAGNITUDES,
) -> Tensor:
    """A uint32 input under 2**bits, of a pattern that is recorded as `<name>_values`."""
    pattern = c.pick(f"{name}_values", patterns)
    steps = [magnitudes(c.stream / name / i, pattern, bits, count) for i in range(invokes)]
    return sketch.feed("uint32", [step.astype(np.uint32) for step in steps])
