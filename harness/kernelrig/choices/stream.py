"""Random numbers that depend on a key alone.

They are SHAKE-128 output (FIPS 202) put through integer arithmetic and exact float operations,
so no version of NumPy, libm or the CPU can change them.
"""

import hashlib
import math
from typing import NamedTuple

import numpy as np

from kernelrig.errors import InputError
from kernelrig.tflite import Array

Shape = tuple[int, ...]


class UnfitError(InputError):
    """The choices that were fixed, with those that were drawn, make no case or too costly a one."""


class Stream(NamedTuple):
    """Every call on one stream starts from its first byte: use `stream / name` for another."""

    key: str
    most_words: int = 1 << 28
    """Asking for more at once raises UnfitError, before any time or memory is spent on it."""

    def __truediv__(self, name: object) -> "Stream":
        return Stream(f"{self.key}/{name}", self.most_words)

    def raw(self, count: int) -> bytes:
        if count > 4 * self.most_words:
            raise UnfitError(f"a tensor would have over {self.most_words} elements")
        return hashlib.shake_128(self.key.encode()).digest(count)

    def below(self, limit: int) -> int:
        return int.from_bytes(self.raw(16), "little") % limit

    def named_below(self, name: str, limit: int) -> int:
        """As `(stream / name).below(limit)`, in one step: every choice takes one."""
        raw = hashlib.shake_128(f"{self.key}/{name}".encode()).digest(16)
        return int.from_bytes(raw, "little") % limit

    def words(self, shape: Shape) -> Array:
        return np.frombuffer(self.raw(4 * math.prod(shape)), "<u4").reshape(shape)

    def integers(self, low: int, high: int, shape: Shape) -> Array:
        """int64 values from `low` to `high` inclusive, a span of at most 2**32."""
        values = self.words(shape).astype(np.int64)
        values %= high - low + 1
        values += low
        return values

    def fractions(self, shape: Shape) -> Array:
        """float64 values in [-1, 1)."""
        return np.asarray(self.words(shape).astype(np.float64) / 2**31 - 1)
