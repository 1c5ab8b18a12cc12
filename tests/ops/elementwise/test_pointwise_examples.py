"""The elementwise, activation and reduction references on examples worked out on paper."""

import math

import numpy as np
import pytest

from kernelrig.numerics import Arithmetic
from kernelrig.ops import Draft, Graph, Node, Quantisation, Tensor
from kernelrig.ops.evaluate import evaluate
from kernelrig.ops.registry import load_operators
from kernelrig.ops.sketch import constant

MOST = float(np.finfo(np.float32).max)
TINY = 2.0**-130
RELU6 = {"fused_activation_function": 3}


def tensor(dtype):
    def make(values, scale=None, zero_point=0):
        quantisation = scale and Quantisation((float(np.float32(scale)),), (zero_point,))
        return constant(np.array(values, dtype), quantisation)

    return make


f32, i8, u8, i16, i32, flags = map(tensor, ("float32", "int8", "uint8", "int16", "int32", "bool"))


def check(op, inputs, expected, variants=(), **options):
    """`expected` also gives the output's type, shape and quantisation."""
    output = Tensor(expected.type, expected.shape, expected.quantisation)
    graph = Graph((Node(op, tuple(inputs), (output,), options),), (), (output,))
    (values,) = evaluate(Draft(graph, ((),)), load_operators(), Arithmetic.of(variants))
    # As text, so that -0 is not +0.
    assert repr(values[output].tolist()) == repr(expected.data.tolist())


@pytest.mark.parametrize(
    ("op", "inputs", "options", "expected"),
    [
        # 1.5 + 1, -1.5 - 1 and 63.5 + 127: ties go away from zero, and the last saturates.
        ("ADD", [i8([3, -3, 127], 0.5), i8([1, -1, 127], 1)], {}, i8([3, -3, 127], 1)),
        ("ADD", [i8([[0], [9]], 1, 2), i8([1, 2], 1)], RELU6, i8([[5, 5], [17, 17]], 0.5, 5)),
        ("ADD", [i32([9, -9, 2]), i32(1)], RELU6, i32([6, 0, 3])),
        ("ADD", [f32([MOST, -0.0]), f32([MOST, -0.0])], {}, f32([MOST, -0.0])),
        ("SUB", [i16([300, -32768], 0.25), i16([100], 0.5)], {}, i16([100, -32768], 0.25)),
        ("MUL", [i8([5, -7], 0.5, 1), i8([3], 0.25)], {}, i8([10, -26], 0.125, -2)),
        ("MUL", [i8([3, 100], 1), i8([2, 100], 1)], {}, i8([24, 127], 0.25)),
        ("DIV", [i32([7, -7, 7]), i32([2, 2, -2])], {}, i32([3, -3, -3])),
        ("DIV", [i8([60, 0, -1], 1), i8([-7, 100, 127], 1)], {}, i8([-9, 0, 0], 1)),
        ("FLOOR_DIV", [f32([7, -7]), f32(2)], {}, f32([3, -4])),
        ("FLOOR_MOD", [f32([7, -7, 7]), f32([3, 3, -3])], {}, f32([1, 2, -2])),
        ("SQUARED_DIFFERENCE", [i8([5, -5], 1), i8([4], 0.5)], {}, i8([-1, 39], 1, -10)),
        ("QUANTIZE", [f32([0.25, -0.25, 0.2, math.inf])], {}, i8([4, 2, 3, 127], 0.5, 3)),
        ("QUANTIZE", [i8([-128, 0, 127], 0.3, -1)], {}, u8([0, 128, 255], 0.3, 127)),
        ("DEQUANTIZE", [u8([0, 255], 0.5, 128)], {}, f32([-64, 63.5])),
        ("DEQUANTIZE", [constant(np.float16([1.5]))], {}, f32([1.5])),
        (
            "DEQUANTIZE",
            [constant(np.int8([[1, 2], [1, 2]]), Quantisation((1.0, 0.5), (0, 1), 0))],
            {},
            f32([[1, 2], [0, 0.5]]),
        ),
        ("CAST", [f32([1.9, -1.9])], {}, i8([1, -1])),
        ("CAST", [i32([257, 128])], {}, i8([1, -128])),
        ("ABS", [i8([-128, 3], 1, 5)], {}, i8([127, 2], 1)),
        ("RSQRT", [i8([-128, -124, -28], 1, -128)], {}, i8([127, 50, 10], 0.01)),
        ("ROUND", [f32([0.5, 1.5, -2.5, -0.3, -0.0])], {}, f32([0, 2, -2, 0, -0.0])),
        ("CEIL", [f32([-0.5, 1.1])], {}, f32([-0.0, 2])),
        ("LOG", [f32([1, 0, -1])], {}, f32([0, -math.inf, math.nan])),
        ("GREATER", [i16([3, 4, 5], 0.25), i16([2], 0.5)], {}, flags([False, False, True])),
        ("EQUAL", [f32([0, math.nan]), f32([-0.0, math.nan])], {}, flags([True, False])),
        ("MAXIMUM", [f32([0, 1]), f32(-0.0)], {}, f32([-0.0, 1])),
        ("SELECT_V2", [flags([[True], [False]]), f32([1, 2]), f32(9)], {}, f32([[1, 2], [9, 9]])),
        ("RELU", [i8([-9, 2, 12], 1, 2)], {}, i8([-128, -128, -108], 0.5, -128)),
        ("RELU6", [i8([-9, 5, 100], 0.5)], {}, i8([1, 11, 25], 0.25, 1)),
        ("LEAKY_RELU", [i8([-10, 10], 1)], {"alpha": -0.5}, i8([5, 10], 1)),
        ("PRELU", [i16([[-8, -8], [8, 8]], 1), i8([1, 3], 0.25)], {}, i16([[-2, -6], [8, 8]], 1)),
        ("ELU", [i8([-8, 8], 0.125)], {}, i8([-63, 100], 0.01)),
        ("HARD_SWISH", [i8([-16, -6, 4, 16], 0.25)], {}, i8([0, -12, 21, 127], 1 / 32)),
        # The logistic function is 0.7311 at 1, and tanh is 0.7616.
        ("LOGISTIC", [i8([0, 8, -128], 0.125)], {}, i8([0, 59, -128], 1 / 256, -128)),
        ("TANH", [i16([0, 4096, -4096], 2**-12)], {}, i16([0, 24956, -24956], 2**-15)),
        ("SOFTMAX", [i8([[4, 4], [0, 1]], 0.5)], {"beta": 2}, i8([[0, 0], [-59, 59]], 2**-8, -128)),
        ("SOFTMAX", [i8([7] * 600, 1)], {"beta": 1}, i8([-128] * 600, 2**-8, -128)),
        ("SOFTMAX", [f32([1, -math.inf, 1])], {"beta": 1}, f32([0.5, 0, 0.5])),
        ("LOG_SOFTMAX", [i8([9, 9, -128], 1)], {}, i8([116, 116, -128], 1 / 16, 127)),
        ("L2_NORMALIZATION", [i8([[4, -3], [1, 1]], 9, 1)], {}, i8([[77, -102], [0, 0]], 2**-7)),
        ("MEAN", [i8([[1, 2], [3, 10]], 1), i32([-2, 0])], {}, i8([4, 12], 0.5)),
        ("SUM", [f32([2**24, 1, 1]), i32(0)], {}, f32(2**24)),
        ("REDUCE_ALL", [flags([[True, False], [True, True]]), i32(1)], {}, flags([False, True])),
        ("ARG_MAX", [i8([[1, 5, 5], [7, 0, 7]], 1), i32(-1)], {}, i32([1, 0])),
        ("ADD_N", [i8([11], 1, 10), i8([12], 1, 10), i8([13], 1, 10)], {}, i8([6], 1)),
        ("CUMSUM", [i8([11, 12, 13], 1, 10), i32(0)], {"exclusive": True}, i8([0, 1, 3], 1)),
        ("CUMSUM", [f32([1, 2, 3]), i32(0)], {"reverse": True}, f32([6, 5, 3])),
        ("CUMSUM", [i8([127] * 40, 1), i32(0)], {}, i8(range(1, 41), 127)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_worked_example(op, inputs, options, expected):
    check(op, inputs, expected, **options)


@pytest.mark.parametrize(
    ("variant", "op", "inputs", "usual", "changed"),
    [
        # 5/4 is rounded to 3/2 by the high multiply, and that tie then goes up.
        ("single-rounding", "QUANTIZE", [i8([5], 1)], i8([2], 4), i8([1], 4)),
        ("single-rounding", "MUL", [i8([5], 1), i8([1], 1)], i8([2], 4), i8([1], 4)),
        # As float32s, 0.25 / 0.1 is 2.49999996, which float32 rounds to the tie.
        ("float32-scale-product", "RELU", [i8([1], 0.25)], i8([2], 0.1), i8([3], 0.1)),
        ("flush-to-zero", "ADD", [f32([TINY]), f32([TINY])], f32([2 * TINY]), f32([0])),
        ("flush-to-zero", "SUM", [f32([TINY, TINY]), i32(0)], f32(2 * TINY), f32(0)),
        ("flush-to-zero", "GREATER", [f32([TINY]), f32([0])], flags([True]), flags([False])),
    ],
)
def test_variant_changes_the_result(variant, op, inputs, usual, changed):
    check(op, inputs, usual)
    check(op, inputs, changed, [variant])
    assert Arithmetic.of([variant]) in Arithmetic().alternatives(load_operators()[op].settings)
