"""The real FFT in int16, int32 and float32, rounded step for step as KISS FFT rounds it.

N real samples are taken as N/2 complex ones, which go through a mixed-radix transform by
decimation in time, and one more step tells the even samples' spectrum from the odd ones'.
A complex array here has its real and imaginary parts on the first axis.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from kernelrig.numerics import floats
from kernelrig.numerics.arithmetic import Arithmetic
from kernelrig.numerics.fixed import wide, wrapped
from kernelrig.tflite import Array


@dataclass(frozen=True)
class _Fixed:
    """Fractions of `bits` bits. Products round ties up, halves round down, and sums wrap."""

    bits: int

    def _rounded(self, product: Array) -> Array:
        return self.stored((product + (1 << self.bits - 2)) >> self.bits - 1)

    def stored(self, x: Array) -> Array:
        return wrapped(x, self.bits)

    def constant(self, real: Array) -> Array:
        return wide(np.floor(0.5 + ((1 << self.bits - 1) - 1) * real))

    def add(self, a: Array, b: Array) -> Array:
        return self.stored(a + b)

    def mean(self, a: Array, b: Array) -> Array:
        return self.stored(self.half(wrapped(a + b)))

    def half(self, x: Array) -> Array:
        return x >> 1

    def multiply(self, a: Array, b: Array) -> Array:
        return self._rounded(a * b)

    def add_products(self, a: Array, b: Array, c: Array, d: Array) -> Array:
        return self._rounded(a * b + c * d)

    def make_room(self, x: Array, terms: int) -> Array:
        return self._rounded(x * (((1 << self.bits - 1) - 1) // terms))


@dataclass(frozen=True)
class _Float:
    """Every sum and every product rounds."""

    arithmetic: Arithmetic

    def stored(self, x: Array) -> Array:
        return np.asarray(x, np.float32)

    constant = stored

    def add(self, a: Array, b: Array) -> Array:
        return floats.add(a, b, self.arithmetic)

    def mean(self, a: Array, b: Array) -> Array:
        return self.half(self.add(a, b))

    def half(self, x: Array) -> Array:
        return self.multiply(x, np.array(0.5))

    def multiply(self, a: Array, b: Array) -> Array:
        return floats.multiply(a, b, self.arithmetic)

    def add_products(self, a: Array, b: Array, c: Array, d: Array) -> Array:
        return self.add(self.multiply(a, b), self.multiply(c, d))

    def make_room(self, x: Array, terms: int) -> Array:
        return x


def radices(count: int) -> list[int]:
    """Fours, then the primes upwards. The first is the last stage's."""
    found, radix = [], 4
    while count > 1:
        if count % radix:
            radix = {4: 2, 2: 3}.get(radix, radix + 2)
        else:
            found.append(radix)
            count //= radix
    return found or [1]


@functools.lru_cache(maxsize=64)
def _unit_roots(count: int, sign: int) -> tuple[Array, Array]:
    """For the complex transform, and for the step that separates even from odd samples.

    The angles are rounded as the kernel rounds them, which decides the ties at one half.
    """
    stages = [sign * (2 * math.pi * i / count) for i in range(count)]
    split = [sign * (math.pi * ((i + 1) / count + 0.5)) for i in range(count // 2)]
    first, second = (
        [[f(a) for a in angles] for f in (math.cos, math.sin)] for angles in (stages, split)
    )
    return np.array(first), np.array(second)


def _times_minus_i(z: Array) -> Array:
    return np.stack([z[1], -z[0]])


def _conjugate(z: Array) -> Array:
    return np.stack([z[0], -z[1]])


class _Transform:
    def __init__(self, x: Array, count: int, sign: int, arithmetic: Arithmetic) -> None:
        self.n = _Float(arithmetic) if x.dtype == np.float32 else _Fixed(8 * x.itemsize)
        self.input = self.n.stored(np.stack([x[..., 0::2], x[..., 1::2]]))
        self._sign = sign
        self._roots, self.split_roots = map(self.n.constant, _unit_roots(count, sign))

    def rotate(self, z: Array, root: Array) -> Array:
        return self.n.add_products(z, root[0], -_times_minus_i(z), root[1])

    def sum_and_difference(self, a: Array, b: Array) -> tuple[Array, Array]:
        return self.n.add(a, b), self.n.add(a, -b)

    def mirrored_pairs(self, z: Array, count: int) -> tuple[Array, Array, Array]:
        """For k from 1 to half of `count`: k, the even samples' share and the odd samples'."""
        k = np.arange(1, count // 2 + 1)
        mirrored = self.n.stored(_conjugate(z[..., count - k]))
        halves = self.n.make_room(z[..., k], 2), self.n.make_room(mirrored, 2)
        even, odd = self.sum_and_difference(*halves)
        return k, even, self.rotate(odd, self.split_roots)

    def complex(self, z: Array, stages: list[int]) -> Array:
        if not stages:
            return z
        radix, size = stages[0], z.shape[-1]
        decimated = z.reshape(*z.shape[:-1], size // radix, radix).swapaxes(-1, -2)
        parts = self.n.make_room(self.complex(decimated, stages[1:]), radix)
        first, *others = np.moveaxis(parts, -2, 0)
        turns = np.arange(size) * (self._roots.shape[1] // size)
        butterfly = {2: self._two, 3: self._three, 4: self._four, 5: self._five}.get(radix)
        if butterfly is None:
            total = np.tile(first, radix)
            for i, part in enumerate(others, 1):
                root = self._roots.take(i * turns, axis=1, mode="wrap")
                total = self.n.add(total, self.rotate(np.tile(part, radix), root))
            return total
        rotated = (
            self.rotate(part, self._roots[:, i * turns[: size // radix]])
            for i, part in enumerate(others, 1)
        )
        return np.concatenate(butterfly([first, *rotated]), axis=-1)

    def _root(self, numerator: int, denominator: int) -> Array:
        return self._roots[:, self._roots.shape[1] * numerator // denominator]

    def _two(self, x: list[Array]) -> list[Array]:
        return [*self.sum_and_difference(x[0], x[1])]

    def _three(self, x: list[Array]) -> list[Array]:
        total, difference = self.sum_and_difference(x[1], x[2])
        side = _times_minus_i(self.n.multiply(difference, self._root(1, 3)[1]))
        last, second = self.sum_and_difference(self.n.add(x[0], -self.n.half(total)), side)
        return [self.n.add(x[0], total), second, last]

    def _four(self, x: list[Array]) -> list[Array]:
        even_total, even_difference = self.sum_and_difference(x[0], x[2])
        odd_total, odd_difference = self.sum_and_difference(x[1], x[3])
        first, third = self.sum_and_difference(even_total, odd_total)
        side = -self._sign * _times_minus_i(odd_difference)
        second, last = self.sum_and_difference(even_difference, side)
        return [first, second, third, last]

    def _five(self, x: list[Array]) -> list[Array]:
        add, multiply = self.n.add, self.n.multiply
        outer, outer_difference = self.sum_and_difference(x[1], x[4])
        inner, inner_difference = self.sum_and_difference(x[2], x[3])

        def pair(a: Array, b: Array, sign: int) -> tuple[Array, Array]:
            centre = add(add(x[0], multiply(outer, a[0])), multiply(inner, b[0]))
            outer_side = _times_minus_i(multiply(outer_difference, a[1]))
            inner_side = _times_minus_i(multiply(inner_difference, b[1]))
            return self.sum_and_difference(centre, add(sign * outer_side, inner_side))

        last, second = pair(self._root(1, 5), self._root(2, 5), 1)
        third, fourth = pair(self._root(2, 5), self._root(1, 5), -1)
        return [add(x[0], add(outer, inner)), second, third, fourth, last]


def _interleaved(z: Array, like: Array) -> Array:
    return np.moveaxis(z, 0, -1).reshape(*like.shape[:-1], -1).astype(like.dtype)


def real_forward(x: Array, arithmetic: Arithmetic) -> Array:
    """From N samples to N/2 + 1 bins. Integers are divided by each stage's radix before it."""
    count = x.shape[-1] // 2
    t = _Transform(x, count, -1, arithmetic)
    z = t.complex(t.input, radices(count))
    bins = np.zeros((*z.shape[:-1], count + 1), z.dtype)
    bins[0, ..., 0], bins[0, ..., count] = t.sum_and_difference(*t.n.make_room(z[..., 0], 2))
    k, even, odd = t.mirrored_pairs(z, count)
    bins[..., k] = t.n.mean(even, odd)
    bins[..., count - k] = t.n.mean(_conjugate(even), -_conjugate(odd))
    return _interleaved(bins, x)


def real_inverse(x: Array, arithmetic: Arithmetic) -> Array:
    """From N/2 + 1 bins to N samples. Integers come out divided by N, and floats do not."""
    count = x.shape[-1] // 2 - 1
    t = _Transform(x, count, 1, arithmetic)
    z = np.zeros_like(t.input[..., :count])
    ends = t.sum_and_difference(t.input[0, ..., 0], t.input[0, ..., count])
    z[..., 0] = t.n.make_room(np.stack(ends), 2)
    k, even, odd = t.mirrored_pairs(t.input, count)
    z[..., k], mirrored = t.sum_and_difference(even, odd)
    z[..., count - k] = t.n.stored(_conjugate(mirrored))
    return _interleaved(t.complex(z, radices(count)), x)
