"""SignalFilterBank: sums a spectrum's energy under overlapping triangular filters."""

import numpy as np

from kernelrig.choices.stream import UnfitError
from kernelrig.choices.values import integers
from kernelrig.numerics.fixed import wide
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
from kernelrig.ops.signal.sizes import length, unsigned_input

_NAME = "SignalFilterBank"


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """Channel i is band i under the unweights plus band i + 1 under the weights, in 64 bits."""
    x, weights, unweights, first_bins, first_weights, widths = map(wide, inputs)

    def band(i: int, table: Array) -> int:
        offsets = np.arange(widths[i])
        return int((x[first_bins[i] + offsets] * table[first_weights[i] + offsets]).sum())

    sums = [band(i, unweights) + band(i + 1, weights) for i in range(node.options["num_channels"])]
    return [wide(sums).astype(np.uint64)]


def draw(c: Choices) -> Draft:
    c.note("dtype", "uint32")
    # The converter can start bands on even bins and pad them to whole blocks, for vector kernels.
    block = c.cycle("block", (1, 4))
    channels = length(c, "num_channels", 9, 80)
    widest = length(c, "widest_band", 9) if channels <= 4 else c.size("widest_band", 1, 9)
    widths = (c.stream / "widths").integers(0, widest, (channels + 1,))
    widths[1] = widest
    first_bins = c.between("first_bin", 0, 5) + np.cumsum(widths) - widths
    if block > 1:
        first_bins, widths = first_bins // 2 * 2, -(-widths // block) * block
    most = c.pick("largest_weight", (4096, 32767))
    pattern = c.pick("weights_values", ("uniform", "uniform", "high"))
    tables = {
        name: integers(c.stream / name, pattern, 0, most, (int(widths.sum()),))
        for name in ("weights", "unweights")
    }
    tables |= {"first_bins": first_bins, "first_weights": np.cumsum(widths) - widths}
    if max(int(table.max(initial=0)) for table in tables.values()) > np.iinfo(np.int16).max:
        raise UnfitError("the operator's tables have 16 bits")
    sketch = Sketch(c, 1)
    x = unsigned_input(c, sketch, 1, "input", 32, int((first_bins + widths).max()))
    operands = [
        sketch.operand(name, table.astype(np.int16), percent=90)
        for name, table in (tables | {"widths": widths}).items()
    ]
    output = Tensor("uint64", (channels,))
    return sketch.one_node(_NAME, [x, *operands], output, num_channels=channels)


FILTER_BANK = Operator(_NAME, draw, reference)
