"""TFLM_DECODE: unpacks compressed constants. Each output comes from two inputs, both of bytes.

The first is a stream of bits, highest first. The second has a header of 16 bytes and then a table.
The header's byte 0 names the method, bytes 1 and 4 are versions, and 5 and 6 are the method's own.
"""

import numpy as np

from kernelrig.ops import Arithmetic, Array, Inputs, Node, State, Tensor
from kernelrig.tflite.graph import storage

NAME = "TFLM_DECODE"
METHODS = ("lookup", "huffman", "pruning")
"""A name's position is its code."""
HEADER_BYTES = 16


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    results = []
    for output, stream, extra in zip(node.outputs, inputs[::2], inputs[1::2], strict=True):
        header, table = extra.tobytes()[:HEADER_BYTES], extra.tobytes()[HEADER_BYTES:]
        if header[0] >= len(METHODS) or (header[1], header[4]) != (1, 1):
            raise ValueError(f"{NAME} has a reference only for version 1 of {', '.join(METHODS)}")
        method = (_looked_up, _huffman, _unpruned)[header[0]]
        results.append(method(stream.tobytes(), header, table, output).reshape(output.shape))
    return results


def channels(output: Tensor) -> Array:
    """For each element in turn, the number of its scale."""
    quantisation = output.quantisation
    if quantisation is None or len(quantisation.scales) == 1:
        return np.zeros(output.size, int)
    after = int(np.prod(output.shape[quantisation.axis + 1 :]))
    return np.arange(output.size) // after % len(quantisation.scales)


def _bits(stream: bytes, count: int) -> Array:
    if count > 8 * len(stream):
        raise ValueError(f"{NAME} needs {count} bits, and has {8 * len(stream)}")
    return np.unpackbits(np.frombuffer(stream, np.uint8), count=count)


def _elements(table: bytes, dtype: np.dtype[np.generic]) -> Array:
    return np.frombuffer(table, dtype, len(table) // dtype.itemsize)


def _looked_up(stream: bytes, header: bytes, table: bytes, output: Tensor) -> Array:
    """Each element is an index of 1 to 7 bits into its channel's part of the table."""
    width, stride = header[5] & 7, header[6]
    bits = _bits(stream, output.size * width).reshape(output.size, width)
    indices = bits @ (1 << np.arange(width)[::-1])
    return np.asarray(_elements(table, storage(output.type))[channels(output) * stride + indices])


def _unpruned(stream: bytes, header: bytes, table: bytes, output: Tensor) -> Array:
    """A set bit stands for the table's next value, and a clear one for the zero point."""
    zero_points = output.quantisation.zero_points if output.quantisation else (0,)
    result = np.array(zero_points, storage(output.type))[channels(output)]
    is_kept = _bits(stream, output.size).astype(bool)
    result[is_kept] = _elements(table, result.dtype)[: is_kept.sum()]
    return np.asarray(result)


def _huffman(stream: bytes, header: bytes, table: bytes, output: Tensor) -> Array:
    """The next bits index a table, whose entries have a flag, a count of 4 bits, and a value.

    With the flag, the value is an element, whose code took `count` of those bits. Without it, the
    value is the distance from the entry to another table, which the next `count + 1` bits index.
    """
    size = 32 if header[5] & 1 else 16
    entries = _elements(table, np.dtype(f"<u{size // 8}")).tolist()
    padded, position = stream + bytes(3), 0
    values: list[int] = []
    for _ in range(output.size):
        start, width = 0, (header[5] >> 4) + 1
        while True:
            if position >= 8 * len(stream):
                raise ValueError(f"{NAME} runs out of bits after {len(values)} elements")
            window = int.from_bytes(padded[position // 8 : position // 8 + 3], "big")
            place = start + (window >> 24 - position % 8 - width) % (1 << width)
            kind, value = divmod(entries[place], 1 << size - 5)
            is_element, count = divmod(kind, 16)
            if is_element:
                break
            start, position, width = place + value, position + width, count + 1
        position += min(count, width)
        values.append(value)
    return np.array(values, np.int64).astype(storage(output.type))
