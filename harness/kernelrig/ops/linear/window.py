"""The geometry of a window that slides over the rows and columns of an NHWC image."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelrig.ops.limits import MAX_WINDOW_ELEMENTS, OversizeError, check_size
from kernelrig.tflite import Array

PADDINGS = ("same", "valid")
"""A name's position is its Padding code."""

Slices = tuple[slice, slice, slice]


@dataclass(frozen=True)
class Axis:
    size: int
    kernel: int
    stride: int
    dilation: int
    same: bool

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def positions(self) -> int:
        return (self.size - (1 if self.same else self.span)) // self.stride + 1

    @property
    def padding(self) -> int:
        """Before the image. Where the total is odd, there is one more after it."""
        return max(0, (self.positions - 1) * self.stride + self.span - self.size) // 2

    @property
    def padded(self) -> int:
        """The size with the padding on both sides."""
        return max((self.positions - 1) * self.stride + self.span, self.padding + self.size)

    def taps(self, positions: int) -> Iterator[tuple[int, slice, slice]]:
        """Each kernel index, the positions at which it is inside the image, and what it is on."""
        padding = self.padding
        for tap in range(self.kernel):
            offset = tap * self.dilation - padding
            first = max(0, -(offset // self.stride))
            last = min(positions - 1, (self.size - 1 - offset) // self.stride)
            if first <= last:
                start, end = first * self.stride + offset, last * self.stride + offset
                yield tap, slice(first, last + 1), slice(start, end + 1, self.stride)


@dataclass(frozen=True)
class Window:
    rows: Axis
    columns: Axis

    @staticmethod
    def of(options: Mapping[str, Any], image: Sequence[int], kernel: Sequence[int]) -> "Window":
        same = PADDINGS[options.get("padding", 0)] == "same"
        rows, columns = (
            Axis(size, k, options[f"stride_{d}"], options.get(f"dilation_{d}_factor", 1), same)
            for d, size, k in zip("hw", image[1:3], kernel, strict=True)
        )
        for axis in rows, columns:
            if min(axis.kernel, axis.stride, axis.dilation) < 1:
                raise OversizeError("a window's size, stride and dilation must each be at least 1")
        pixels = image[0], image[3]
        check_size("the padded image", (rows.padded, columns.padded, *pixels))
        windows = rows.positions, columns.positions, *kernel, *pixels
        check_size("the windows", windows, MAX_WINDOW_ELEMENTS)
        return Window(rows, columns)

    @property
    def image(self) -> tuple[int, int]:
        return self.rows.size, self.columns.size

    @property
    def kernel(self) -> tuple[int, int]:
        return self.rows.kernel, self.columns.kernel

    @property
    def positions(self) -> tuple[int, int]:
        return self.rows.positions, self.columns.positions

    def options(self, dilated: bool) -> dict[str, Any]:
        options = {"padding": PADDINGS.index("same" if self.rows.same else "valid")}
        for d, axis in (("h", self.rows), ("w", self.columns)):
            options[f"stride_{d}"] = axis.stride
            if dilated:
                options[f"dilation_{d}_factor"] = axis.dilation
        return options

    def patches(self, x: Array, fill: int) -> Array:
        """By batch, position, kernel element and channel: the pixel there, or else `fill`."""
        rows, columns = self.rows, self.columns
        padded = np.full((len(x), rows.padded, columns.padded, x.shape[3]), fill, x.dtype)
        padded[:, rows.padding :, columns.padding :][:, : rows.size, : columns.size] = x
        image, down, along, channel = padded.strides
        shape = len(x), *self.positions, *self.kernel, x.shape[3]
        between_positions = down * rows.stride, along * columns.stride
        between_elements = down * rows.dilation, along * columns.dilation
        strides = image, *between_positions, *between_elements, channel
        return np.ndarray(shape, x.dtype, padded, strides=strides)

    def taps(self, positions: Sequence[int]) -> Iterator[tuple[int, int, Slices, Slices]]:
        """Row by row: a kernel element, its positions, and the pixels under it at those."""
        every = slice(None)
        both = itertools.product(self.rows.taps(positions[0]), self.columns.taps(positions[1]))
        for (y, at_y, rows), (x, at_x, columns) in both:
            yield y, x, (every, at_y, at_x), (every, rows, columns)
