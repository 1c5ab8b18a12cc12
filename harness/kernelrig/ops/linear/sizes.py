"""Drawing windows and channel counts, on both sides of what optimised kernels test for."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kernelrig.ops import Choices
from kernelrig.ops.linear.window import PADDINGS, Axis, Window
from kernelrig.tflite.graph import storage

DTYPES = ("int8", "float32", "int8", "int16")

LONGEST_STEP = 257
"""For a stride or a dilation in the large cases. TFLM keeps both in 16 bits."""

Range = tuple[int, int]

_SMALL_BYTES = 512
_LARGE_BYTES = 3072
_MANY_PIXELS = 100
_PRODUCTS_FOR_A_FLOAT_TERM = 2500
_TAILS = (3, 5, 7, 9, 15, 17, 31, 33)
_WHOLE_VECTORS = (4, 8, 8, 12, 16, 16, 16, 24, 32, 32, 48, 64)


@dataclass(frozen=True)
class WindowFamily:
    """A family of windows: the range of each size, and how often the family is drawn."""

    share: int
    kernel_h: Range
    kernel_w: Range
    height: Range = (1, 10)
    width: Range = (1, 12)
    covers_image: bool = False
    is_typical: bool = False
    """As inside a real network: no dilation or groups, and whole vectors of channels."""


FORMS = {
    "any": WindowFamily(13, (1, 5), (1, 5)),
    "1x1": WindowFamily(7, (1, 1), (1, 1)),
    "3x3": WindowFamily(7, (3, 3), (3, 3)),
    "typical": WindowFamily(5, (3, 3), (3, 3), height=(2, 4), width=(2, 5), is_typical=True),
    "1xN": WindowFamily(5, (1, 1), (2, 9), height=(1, 1), width=(1, 24)),
    "short_row": WindowFamily(3, (1, 1), (4, 9), height=(1, 1), width=(2, 4), is_typical=True),
    "Nx1": WindowFamily(2, (2, 9), (1, 1), height=(1, 24), width=(1, 1)),
    "one_row": WindowFamily(3, (2, 4), (1, 5), height=(1, 1), width=(1, 16)),
    "big_kernel": WindowFamily(2, (4, 10), (4, 10), height=(1, 12)),
    "wide": WindowFamily(1, (1, 2), (1, 3), height=(1, 2), width=(256, 270)),
    "tall": WindowFamily(1, (1, 3), (1, 2), height=(256, 270), width=(1, 2)),
}


@dataclass(frozen=True)
class Geometry:
    """A window over a batch of images, and the elements that one tensor may have."""

    window: Window
    batch: int
    room: int
    is_typical: bool = False

    @property
    def pixels(self) -> int:
        return self.batch * math.prod(self.window.image)

    @property
    def positions(self) -> int:
        return self.batch * math.prod(self.window.positions)

    def most_channels(self, elements: int, anyway: int) -> int:
        """For a tensor with so many `elements` in a channel. Small images get `anyway` or more."""
        return max(self.room // elements, anyway if self.pixels < _MANY_PIXELS else 2)


def draw_room(c: Choices, dtype: str) -> int:
    """How many elements a tensor may have."""
    return (_LARGE_BYTES if c.flag("large", 12) else _SMALL_BYTES) // storage(dtype).itemsize


def draw_batch(c: Choices, most: int = 4) -> int:
    return c.size("batch", 2, most) if c.flag("batched", 35) else c.note("batch", 1)


def draw_strides(c: Choices, options: Sequence[str]) -> Range:
    return {"one": (1, 1), "two": (2, 2), "any": (1, 4)}[c.pick("strides", options)]


def draw_site(
    c: Choices, dtype: str, forms: Mapping[str, WindowFamily], dilates: bool = False
) -> Geometry:
    names = [name for name, form in forms.items() for _ in range(form.share)]
    form = forms[c.pick("window", names)]
    room = draw_room(c, dtype)
    batch = draw_batch(c, 4 if form.height[0] * form.width[0] < _MANY_PIXELS else 2)
    strides = draw_strides(c, ("one", "one", "two", "any", "any"))
    most_dilation = 3 if dilates and c.flag("dilated", 0 if form.is_typical else 22) else 1
    kernels = c.size("kernel_h", *form.kernel_h), c.size("kernel_w", *form.kernel_w)
    ranges = (form.height, form.width)
    # An even kernel has no middle, so its taps could all miss an image smaller than their gaps.
    dilations = [
        c.size(f"dilation_{d}", 1, min(most_dilation, 3 if k % 2 else high), most=LONGEST_STEP)
        if dilates
        else 1
        for d, k, (_, high) in zip("hw", kernels, ranges, strict=True)
    ]
    spans = [(k - 1) * dilation + 1 for k, dilation in zip(kernels, dilations, strict=True)]
    reaches = [_reach(c, d, span) for d, span in zip("hw", spans, strict=True)]
    fits = all(s <= max(high, r) for s, (_, high), r in zip(spans, ranges, reaches, strict=True))
    paddings = ("valid",) if form.covers_image else PADDINGS if fits else ("same",)
    same = c.pick("padding", paddings) == "same"
    axes = []
    pixels = max(20, room // (3 * batch))
    for i, (d, name) in enumerate((("h", "height"), ("w", "width"))):
        low = max(ranges[i][0], spans[i] if not same else 1 if kernels[i] % 2 else dilations[i])
        if not c.fixed_size(name):
            low = max(low, reaches[i])
        high = low if form.covers_image else min(ranges[i][1], max(3, pixels))
        size = c.size(name, low, high, (spans[i], 4, 8))
        pixels //= size
        stride = c.size(f"stride_{d}", *strides, most=LONGEST_STEP)
        axis = Axis(size, kernels[i], stride, dilations[i], same)
        c.note(f"pad_{d}", axis.padding)
        axes.append(axis)
    return Geometry(Window(*axes), batch, room, form.is_typical)


def _reach(c: Choices, d: str, span: int) -> int:
    """The least image in which a kernel, dilation or stride that was fixed has any effect."""
    stride = c.fixed_size(f"stride_{d}")
    is_fixed = stride or c.fixed_size(f"kernel_{d}") or c.fixed_size(f"dilation_{d}")
    return span + stride if is_fixed else 0


def note_output(c: Choices, size: tuple[int, int]) -> tuple[int, int]:
    return c.note("out_height", size[0]), c.note("out_width", size[1])


def afford_sums(c: Choices, dtype: str, count: int, terms: int) -> None:
    """A float sum is made term by term. Past a few thousand, its bound would excuse too much."""
    c.afford(terms * (max(4 * count, _PRODUCTS_FOR_A_FLOAT_TERM) if dtype == "float32" else count))


def fewest(c: Choices, others: int) -> int:
    """The least for an output's last dimension, since a very small golden says very little."""
    return -(-4 // others) if c.flag("several_outputs", 95) else 1


def draw_channels(c: Choices, name: str, low: int, high: int) -> int:
    """Often a whole number of vectors, or one off it."""
    high = max(low, high)
    whole = [count for count in _WHOLE_VECTORS if low <= count <= high]
    if whole and c.flag(f"whole_{name}", 35):
        return c.size_among(name, whole)
    return c.size(name, low, min(high, max(40, low + 24)), _TAILS)


def draw_in_channels(c: Choices, site: Geometry, low: int, high: int) -> int:
    """A `deep` image has more than a kernel takes in one block, which is often 124 or 128."""
    if site.is_typical:
        return c.size_among("in_channels", (8, 16, 16, 32))
    deep = c.flag("deep", 12 if site.pixels <= 16 and math.prod(site.window.kernel) <= 9 else 0)
    return draw_channels(c, "in_channels", *((120, 140) if deep else (low, high)))
