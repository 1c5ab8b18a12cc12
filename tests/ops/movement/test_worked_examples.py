"""Each reference on an example small enough to work out on paper."""

import numpy as np
import pytest

from kernelrig.numerics import Arithmetic
from kernelrig.ops import Node, Quantisation, Tensor
from kernelrig.ops.registry import load_operators

GRID = [[1, 2, 3], [4, 5, 6]]


def run(op, inputs, outputs=(), variants=(), **options):
    arrays = [np.asarray(value) for value in inputs]
    tensors = tuple(Tensor(a.dtype.name, a.shape) for a in arrays)
    node = Node(op, tensors, outputs or tensors[:1], options)
    results = load_operators()[op].reference(node, arrays, {}, Arithmetic.of(variants))
    return [np.asarray(result).tolist() for result in results]


def row(values, dtype):
    return np.array(values, dtype).reshape(1, 1, -1, 1)


@pytest.mark.parametrize(
    ("op", "inputs", "options", "expected"),
    [
        ("PAD", [[[7]], [[1, 0], [0, 2]]], {}, [[0, 0, 0], [7, 0, 0]]),
        ("PADV2", [[1, 2], [[2, 1]], [9]], {}, [9, 9, 1, 2, 9]),
        ("MIRROR_PAD", [[1, 2, 3], [[2, 1]]], {"mode": 0}, [3, 2, 1, 2, 3, 2]),
        ("MIRROR_PAD", [[1, 2, 3], [[2, 1]]], {"mode": 1}, [2, 1, 1, 2, 3, 3]),
        ("FILL", [[2, 1], 5], {}, [[5], [5]]),
        ("CONCATENATION", [GRID, [[7], [8]]], {"axis": -1}, [[1, 2, 3, 7], [4, 5, 6, 8]]),
        ("PACK", [[1, 2], [3, 4]], {"axis": 1}, [[1, 3], [2, 4]]),
        ("BROADCAST_TO", [[[1], [2]], [1, 2, 2]], {}, [[[1, 1], [2, 2]]]),
        ("BROADCAST_ARGS", [[5, 1, 3], [4, 1]], {}, [5, 4, 3]),
        ("SHAPE", [GRID], {}, [2, 3]),
        ("ZEROS_LIKE", [[3, 4]], {}, [0, 0]),
        ("GATHER", [GRID, [2, 0]], {"axis": 1}, [[3, 1], [6, 4]]),
        ("GATHER", [GRID, [[2], [0]]], {"axis": 1, "batch_dims": 1}, [[3], [4]]),
        ("GATHER", [GRID, [[2], [0]]], {"axis": -1, "batch_dims": -1}, [[3], [4]]),
        ("GATHER_ND", [GRID, [[1, 0], [0, 2]]], {}, [4, 3]),
        ("EMBEDDING_LOOKUP", [[1, 1], GRID], {}, [[4, 5, 6], [4, 5, 6]]),
        ("SLICE", [GRID, [1, 1], [1, -1]], {}, [[5, 6]]),
        ("DYNAMIC_UPDATE_SLICE", [GRID, [[8, 9]], [-4, 2]], {}, [[1, 8, 9], [4, 5, 6]]),
        ("STRIDED_SLICE", [GRID, [-1, 2], [0, -9], [1, -2]], {"shrink_axis_mask": 1}, [6, 4]),
        ("STRIDED_SLICE", [GRID, [1, 1], [1, 2], [1, 1]], {"begin_mask": 3}, [[1, 2]]),
        ("TRANSPOSE", [GRID, [1, 0]], {}, [[1, 4], [2, 5], [3, 6]]),
        ("REVERSE_V2", [GRID, [-1]], {}, [[3, 2, 1], [6, 5, 4]]),
        ("SPACE_TO_DEPTH", [[[[[1], [2]], [[3], [4]]]]], {"block_size": 2}, [[[[1, 2, 3, 4]]]]),
        ("DEPTH_TO_SPACE", [[[[[1, 2, 3, 4]]]]], {"block_size": 2}, [[[[1], [2]], [[3], [4]]]]),
        ("SPACE_TO_BATCH_ND", [[[[1], [2], [3]]], [2], [[1, 0]]], {}, [[[0], [2]], [[1], [3]]]),
        ("BATCH_TO_SPACE_ND", [[[[0], [2]], [[1], [3]]], [2], [[1, 0]]], {}, [[[1], [2], [3]]]),
    ],
)
def test_one_output(op, inputs, options, expected):
    assert run(op, inputs, **options) == [expected]


def test_several_outputs():
    two = (Tensor("int64", ()),) * 2
    assert run("SPLIT", [0, GRID], two) == [[[1, 2, 3]], [[4, 5, 6]]]
    assert run("SPLIT_V", [GRID, [-1, 1], -1], two) == [[[1, 2], [4, 5]], [[3], [6]]]
    assert run("UNPACK", [GRID], axis=1) == [[1, 4], [2, 5], [3, 6]]


def test_reshape_keeps_the_order_of_elements():
    assert run("RESHAPE", [GRID, [-1, 2]], (Tensor("int64", (3, 2)),)) == [[[1, 2], [3, 4], [5, 6]]]


def test_pad_fills_with_the_zero_point():
    output = Tensor("int8", (3,), Quantisation((0.5,), (-128,)))
    assert run("PAD", [np.int8([7]), [[1, 1]]], (output,)) == [[-128, 7, -128]]


def test_a_hybrid_lookup_uses_the_scale_of_each_row():
    table = Tensor("int8", (2, 3), Quantisation((0.5, 2.0), (0, 0)))
    node = Node("EMBEDDING_LOOKUP", (Tensor("int32", (2,)), table), (Tensor("float32", (2, 3)),))
    reference = load_operators()[node.op].reference
    (result,) = reference(node, [np.int32([1, 0]), np.int8(GRID)], {}, Arithmetic())
    assert result.tolist() == [[8, 10, 12], [0.5, 1, 1.5]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, [1, 2]), ({"half_pixel_centers": True}, [1, 3]), ({"align_corners": True}, [1, 3])],
)
def test_nearest_from_three_to_two(options, expected):
    result = run("RESIZE_NEAREST_NEIGHBOR", [row([1, 2, 3], "int8"), [1, 2]], **options)
    assert np.ravel(result).tolist() == expected


@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0, 6, 12, 12]),
        ({"half_pixel_centers": True}, [0, 3, 9, 12]),
        ({"align_corners": True}, [0, 4, 8, 12]),
    ],
)
def test_bilinear_from_two_to_four(dtype, options, expected):
    result = run("RESIZE_BILINEAR", [row([0, 12], dtype), [1, 4]], **options)
    assert np.ravel(result).tolist() == expected


@pytest.mark.parametrize(("variants", "tie"), [((), -3), (("single-rounding",), -2)])
def test_bilinear_rounds_a_negative_tie_as_declared(variants, tie):
    result = run("RESIZE_BILINEAR", [row([-2, -3], "int8"), [1, 4]], variants=variants)
    assert np.ravel(result).tolist() == [-2, tie, -3, -3]


def test_bilinear_stays_inside_when_the_rounded_ratio_overshoots():
    # 1024 / 55 rounds to 19, and 54 * 19 is past the only pixel.
    result = run("RESIZE_BILINEAR", [row([100], "int8"), [1, 55]])
    assert np.ravel(result).tolist() == [100] * 55


def test_bilinear_bound_allows_a_rounding_but_not_a_wrong_weight():
    inputs = [row([1, 3], "float32"), np.int32([1, 4])]
    tensors = tuple(Tensor(array.dtype.name, array.shape) for array in inputs)
    node = Node("RESIZE_BILINEAR", tensors, (Tensor("float32", (1, 1, 4, 1)),))
    golden = row([1, 2, 3, 3], "float32")
    bound = load_operators()[node.op].bound(node, inputs, golden)
    assert np.all((np.spacing(golden) < bound) & (bound < golden * 2**-20))
