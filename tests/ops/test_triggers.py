"""`full` holds what past bugs of TFLM and CMSIS-NN needed, and what optimised kernels branch on."""

import copy
import functools
import itertools
from dataclasses import replace

import pytest

from kernelrig.cases.select import draw_cases
from kernelrig.cases.suite import load_suite
from kernelrig.choices.condition import parse_condition

CONV, DEPTHWISE, DENSE = "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"
TRANSPOSED, MATMUL = "TRANSPOSE_CONV", "BATCH_MATMUL"
AVERAGE, MAXIMUM = "AVERAGE_POOL_2D", "MAX_POOL_2D"
LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"
WEIGHTED = (CONV, DEPTHWISE, DENSE, TRANSPOSED)
POOLS = (AVERAGE, MAXIMUM)
INT8, INT16, FLOAT = (f"dtype == '{name}'" for name in ("int8", "int16", "float32"))
W8 = f"{INT8} and weights_type == 'int8'"
UNDILATED = "dilation_h == 1 and dilation_w == 1"


def each(ops, *triggers):
    return [
        (op, trigger) for op in ([ops] if isinstance(ops, str) else ops) for trigger in triggers
    ]


def typed(types, trigger):
    return [f"{dtype} and ({trigger})" for dtype in types]


# By the commit that fixed each bug.
PAST_BUGS = {
    "tflm 63819227": each(POOLS, *typed((INT8, INT16), "batch > 1")),
    "tflm cc99d059": each(DEPTHWISE, f"{W8} and batch > 1"),
    "tflm 5b93e5b3": each(TRANSPOSED, *typed((INT8, INT16), "clamps_below or clamps_above")),
    "tflm ef48280f": each(
        "RESIZE_NEAREST_NEIGHBOR", "half_pixel_centers and height > new_height > 1"
    ),
    "tflm c36885e9": each(
        MATMUL,
        *typed(
            (INT8, INT16, FLOAT),
            "adj_x and min(input_rank, weights_rank) > 2 and input_batch > weights_batch == 1",
        ),
    ),
    "tflm 35899fba": each("MUL", INT16),
    "tflm acc13e42": each(LSTM, INT8, INT16),
    "tflm c532687e": each(TRANSPOSED, f"{INT8} and not has_bias"),
    "tflm 5e4e51bb": each(TRANSPOSED, f"{INT16} and not has_bias"),
    "tflm 8aa3014a": each((CONV, DEPTHWISE), *typed((INT8, INT16, FLOAT), "not has_bias")),
    "tflm a6e6ea18": each(DENSE, f"{INT8} and weights_zero_point != 0"),
    "tflm b8c7ecc1": each("CAST", "beyond_tflm"),
    "tflm 1d810cac": each("GATHER_ND", INT8, FLOAT),
    "tflm ce26927e": each("MEMORY_HELPERS", "element_type == 'uint16'"),
    "tflm 21779d8e": each("FILL", INT8, "dtype == 'int32'", "not constant_dims"),
    "cmsis-nn 4a8f5b5d": each(
        TRANSPOSED, f"{INT8} and pad_h % stride_h != 0 and (in_channels <= 16 or stride_h > 2)"
    ),
    "cmsis-nn 4ab83cc3": each(
        LSTM, *typed((INT8, INT16), "invokes > resets + 1 and batch > 1 and not time_major")
    ),
    "cmsis-nn ece5a38a": each(
        (CONV, DENSE), f"{INT8} and huge_bias and huge_bias_sign > 0 and multiplier == 'above_one'"
    ),
    "cmsis-nn c5c2bf3e": each(
        "SOFTMAX",
        *typed(("output_type == 'int8'", "output_type == 'int16'"), f"{INT8} and rows > 1"),
    ),
    "cmsis-nn c9c8b3d4": each(POOLS, *typed((INT8, INT16), "batch > 2")),
    "cmsis-nn 46e2b43b": each(
        MAXIMUM, f"{INT8} and clamps_below and out_height * out_width * in_channels % 16 != 0"
    ),
    "cmsis-nn 20c92149": each(
        CONV,
        f"{W8} and height == kernel_h == groups == dilation_w == 1 and pad_w > 0"
        " and width < kernel_w and stride_w * in_channels % 4 == 0",
    ),
    "cmsis-nn 7b3edd34": each(
        CONV, f"{W8} and height == groups == 1 and kernel_h > 1 and out_width % 4 == 0"
    ),
    "cmsis-nn f0bf5ff9": each(CONV, f"{W8} and terms % 4 != 0 and kernel_w > 1 and out_width > 1"),
    "cmsis-nn 61d1bb6c": each("SVDF", f"{INT8} and filters >= 3 and memory_size > 1"),
    "cmsis-nn f038ca8b": each("SVDF", "state_type == 'int8' and memory_size > 1 and invokes > 2"),
    "cmsis-nn 3235e5ce": each("SVDF", "state_type == 'int16'"),
    "cmsis-nn c8cfa298": each(
        DENSE,
        f"{INT16} and in_channels > 640 and input_values in ('high', 'low')"
        " and weights_values == 'one_rail'",
    ),
    "cmsis-nn e4ea0284": each(AVERAGE, f"{INT8} and terms > 280 and input_values == 'one_rail'"),
    "cmsis-nn a90f05ea": each(
        DEPTHWISE,
        *typed(
            ("kernel_h == kernel_w == 3", "kernel_w != 3"),
            f"{W8} and not has_bias and not absent_bias_listed"
            f" and depth_multiplier == batch == 1 and {UNDILATED}",
        ),
    ),
    "cmsis-nn fa473e44": each(CONV, f"{W8} and batch >= 3"),
    "cmsis-nn 083c8177": each("MUL", f"{INT8} and multiplier_from_1"),
    "cmsis-nn ca55ad23": each(
        CONV, *typed(("input_zero_point == -128", "input_zero_point > 0"), W8)
    ),
}

KINDS = [
    *each((*WEIGHTED, *POOLS, MATMUL), *typed((INT8, INT16, FLOAT), "batch >= 3")),
    *each((*WEIGHTED, *POOLS, MATMUL), "invokes > 1", "input_zero_point == -128"),
    *each((*WEIGHTED, *POOLS), *typed((INT8, INT16), "clamps_below and clamps_above")),
    *each((*WEIGHTED, *POOLS), *(f"{INT8} and in_channels == {n}" for n in (3, 4, 5, 8, 9, 16))),
    *each(WEIGHTED, "not has_bias", "not constant_bias", "not constant_weights", "per_channel"),
    *each((*WEIGHTED, MATMUL), "largest_shift > 0", "multiplier == 'boundary'", "terms == 1"),
    *each((CONV, DEPTHWISE, DENSE), "weights_type == 'int4' and terms * out_channels % 2 == 1"),
    *each((CONV, DENSE), *typed(("has_bias", "not has_bias"), f"{INT16} and bias_type == 'int32'")),
    *each(
        (CONV, DEPTHWISE, TRANSPOSED, *POOLS),
        *typed(("stride_h != stride_w", "kernel_h != kernel_w", "height == 1"), INT8),
        f"{INT8} and pad_w % stride_w != 0",
    ),
    *each((CONV, DEPTHWISE, *POOLS), "width > 255", "height > 255", "in_channels > 124"),
    *each((CONV, DEPTHWISE), f"{INT8} and dilation_h != dilation_w"),
    *each(CONV, *typed((INT8, INT16, FLOAT), "groups > 1")),
    *each((CONV, DEPTHWISE), f"{INT8} and has_bias and dead_channel_shift == 32"),
    *each(DENSE, "rank == 1", "rank > 2 and keep_num_dims", "batch * out_channels == 1"),
    *each(TRANSPOSED, f"{INT8} and stride_w > max(kernel_w, stride_h)"),
    *each(TRANSPOSED, f"{INT8} and padding == 'valid' and kernel_h < stride_h"),
]

# Each is something that CMSIS-NN or ESP-NN tests, and the cases in which the test matters.
BRANCHES = [
    (CONV, "stride_h == stride_w == 1", f"{W8} and kernel_h == kernel_w == groups == 1"),
    (CONV, "in_channels % 8 == 0", f"{W8} and kernel_h == kernel_w == stride_w == groups == 1"),
    (CONV, "stride_w * in_channels % 4 == 0", f"{W8} and height == kernel_h == 1 < kernel_w"),
    (CONV, "in_channels % 16 == 0", f"{W8} and kernel_h == kernel_w == 3 and {UNDILATED}"),
    (CONV, "kernel_w * in_channels < 16", f"{W8} and kernel_w > 1"),
    (CONV, "terms % 2 == 0", "weights_type == 'int4' and kernel_w > 1"),
    (CONV, "terms >= 512", INT16),
    (DEPTHWISE, UNDILATED, f"{W8} and depth_multiplier == batch == 1"),
    (DEPTHWISE, "in_channels % 16 == 0", f"{W8} and depth_multiplier == 1 and kernel_w == 3"),
    (DEPTHWISE, "pad_h == pad_w == 1", f"{W8} and depth_multiplier == 1 and kernel_w == 3"),
    (DEPTHWISE, "depth_multiplier % 4 == 0", f"{W8} and depth_multiplier > 1 and batch == 1"),
    (DEPTHWISE, "in_channels == 1", f"{W8} and out_channels > 8"),
    (DEPTHWISE, "terms >= 512", f"{INT16} and depth_multiplier == 1"),
    (DENSE, "in_channels % 4 == 0", f"{W8} and keep_num_dims and rank > 2"),
    (TRANSPOSED, "in_channels > 16", f"{INT8} and max(stride_h, stride_w) <= 2"),
    *((op, "in_channels % 4 == 0", INT8) for op in POOLS),
]


@functools.cache
def _drawn(op):
    """Copies of this iterator share their draws, so each case is drawn once and only if needed."""
    full = load_suite("full")
    cases = draw_cases(replace(full, ops=(full.operators[op],)))
    return itertools.tee((case.params for case in cases), 1)[0]


def missing(triggers):
    return [
        (op, trigger)
        for op, trigger in triggers
        if not any(map(parse_condition(trigger).holds, copy.copy(_drawn(op))))
    ]


@pytest.mark.parametrize("bug", PAST_BUGS)
def test_full_holds_the_trigger_of_a_past_bug(bug):
    assert not missing(PAST_BUGS[bug])


def test_full_holds_every_kind_of_trigger():
    assert not missing(KINDS)


@pytest.mark.parametrize(("op", "test", "context"), BRANCHES)
def test_full_lands_on_both_sides_of_a_fast_path(op, test, context):
    assert not missing(each(op, f"{context} and ({test})", f"{context} and not ({test})"))
