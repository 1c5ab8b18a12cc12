"""Limits on what a few bytes of a user's model can make a reference compute."""

import math
from collections.abc import Iterable

from kernelrig.errors import InputError

MAX_ELEMENTS = 1 << 26
"""In an array whose size comes from an operator's options or operands, and not from a tensor."""
MAX_WINDOW_ELEMENTS = 1 << 30
"""Under all the positions of a sliding window together."""


class OversizeError(InputError):
    """A node asks for more than any microcontroller has, or for a size that is none."""


def check_size(what: str, dims: Iterable[int], limit: int = MAX_ELEMENTS) -> None:
    """Call it before making an array of those dimensions."""
    sizes = [abs(int(dim)) for dim in dims]
    if math.prod(filter(None, sizes)) > limit:
        shape = " x ".join(map(str, sizes))
        raise OversizeError(f"{what} would be {shape}, over the limit of {limit} elements")
