"""Cases of TFLM_DECODE: random values, compressed by each of its methods."""

import math
from collections.abc import Sequence

import numpy as np

from kernelrig.choices.values import values
from kernelrig.ops import Array, Choices, Draft, Node, Operator, Quantisation, Sketch, Tensor
from kernelrig.ops.compression.decode import HEADER_BYTES, METHODS, NAME, channels, reference
from kernelrig.ops.sketch import constant
from kernelrig.tflite.graph import limits

_DTYPES = ("int8", "int8", "int16", "float32", "int8", "int32", "int64", "bool")

Encoded = tuple[Array, Sequence[int], bytes]
"""The stream's bits, the method's own bytes of the header, and the table."""


def draw(c: Choices) -> Draft:
    method = c.cycle("method", METHODS)
    dtype = c.cycle("dtype", ("int8", "int16") if method == "huffman" else _DTYPES)
    inputs, outputs = [], []
    for prefix in ("", "second_")[: c.pick("outputs", (1, 1, 2))]:
        output = _output(c, prefix, dtype, has_zero_point=method == "pruning" and dtype == "int8")
        encode = (_lookup, _huffman, _pruning)[METHODS.index(method)]
        bits, own, table = encode(c, prefix, output)
        header = bytes([METHODS.index(method), 1, 0, 0, 1, *own]).ljust(HEADER_BYTES, b"\0")
        # The Huffman decoder reads whole words, and may look at the one after the last code.
        stream = np.packbits(np.pad(bits, (0, -bits.size % 32 + 32 if method == "huffman" else 0)))
        inputs += [constant(stream), constant(np.frombuffer(header + table, np.uint8))]
        outputs.append(output)
    return Sketch(c).draft([Node(NAME, tuple(inputs), tuple(outputs))], outputs)


def _output(c: Choices, prefix: str, dtype: str, has_zero_point: bool) -> Tensor:
    """TFLM unpacks int8 in groups of 16 and 32, which a channel may start in the middle of."""
    shape = c.size(f"{prefix}rows", 1, 4), c.size(f"{prefix}columns", 1, 70, (16, 17, 32, 33, 64))
    if dtype in ("float32", "bool"):
        return Tensor(dtype, shape)
    scales = c.pick(f"{prefix}scales", ("one", "first_axis", "last_axis"))
    axis = int(scales == "last_axis" and shape[1] > 1)
    count = shape[axis] if axis or scales == "first_axis" else 1
    ends = limits(dtype) if has_zero_point and c.flag(f"{prefix}has_zero_point") else (0, 0)
    zero_points = (c.stream / prefix / "zero_points").integers(*ends, (count,)).tolist()
    return Tensor(dtype, shape, Quantisation((0.5,) * count, tuple(zero_points), axis))


def _lookup(c: Choices, prefix: str, output: Tensor) -> Encoded:
    width = c.pick(f"{prefix}index_bits", (1, 2, 2, 3, 3, 4, 4, 5, 6, 7))
    count = int(channels(output).max()) + 1
    stride = c.between(f"{prefix}table_size", 1, min(1 << width, max(2, 160 // count)))
    stream = c.stream / prefix
    indices = (stream / "indices").integers(0, stride - 1, (output.size, 1))
    table = values(stream / "table", "bits", output.type, (count, stride))
    return (indices >> np.arange(width)[::-1] & 1).ravel(), (width, stride), table.tobytes()


def _pruning(c: Choices, prefix: str, output: Tensor) -> Encoded:
    percent = c.pick(f"{prefix}kept_percent", (50, 50, 10, 90, 100))
    is_kept = (c.stream / prefix / "kept").integers(0, 99, (output.size,)) < percent
    table = values(c.stream / prefix / "table", "bits", output.type, (int(is_kept.sum()),))
    return is_kept, (), table.tobytes()


def _huffman(c: Choices, prefix: str, output: Tensor) -> Encoded:
    """The codes are those of a random tree, and longer ones go through further tables."""
    stream = c.stream / prefix
    size = 32 if output.type == "int16" else c.pick(f"{prefix}entry_bits", (16, 32))
    first_bits = c.between(f"{prefix}first_table_bits", 1, 5)
    codes = ["0", "1"]
    for i in range(c.between(f"{prefix}symbols", 2, 24) - 2):
        code = codes.pop((stream / "split" / i).below(len(codes)))
        codes += [code + "0", code + "1"]
    symbols = values(stream / "symbols", "bits", f"u{output.type}", (len(codes),)).tolist()
    entries: list[int] = []

    def add_table(rests: dict[str, int], width: int) -> int:
        """For what is left of these codes. Returns where it starts."""
        start = len(entries)
        entries.extend([0] * (1 << width))
        for index in range(1 << width):
            bits = f"{index:0{width}b}"
            if ended := [code for code in rests if bits.startswith(code)]:
                kind, value = 16 + len(ended[0]), rests[ended[0]]
            else:
                longer = {code[width:]: rests[code] for code in rests if code.startswith(bits)}
                next_width = min(3, max(map(len, longer)))
                kind, value = next_width - 1, add_table(longer, next_width) - start - index
            entries[start + index] = kind << size - 5 | value
        return start

    add_table(dict(zip(codes, symbols, strict=True)), first_bits)
    chosen = (stream / "chosen").integers(0, len(codes) - 1, (math.prod(output.shape),))
    bits = np.array([bit == "1" for index in chosen for bit in codes[index]])
    own = (first_bits - 1) << 4 | (size == 32)
    return bits, (own,), np.array(entries, f"<u{size // 8}").tobytes()


TFLM_DECODE = Operator(NAME, draw, reference, moves_data=True)
