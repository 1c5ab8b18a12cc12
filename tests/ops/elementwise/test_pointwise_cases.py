"""What the cases of the elementwise, activation and reduction operators reach."""

import functools

import numpy as np
import pytest

from kernelrig.cases.draw import draw_case
from kernelrig.choices.condition import parse_condition
from kernelrig.numerics import Arithmetic
from kernelrig.ops.registry import load_operators

COUNT = 300
BROADCASTS = [
    "dtype == 'int8' and broadcast == 'none' and size > 255",
    "broadcast == 'leading_ones' and not repeats",
    *[f"broadcast == '{kind}' and repeats" for kind in ("scalar", "channel", "axes", "both")],
    "repeats and swapped",
    "constant_other",
]
FUSED = [f"activation == '{name}' and clamps" for name in ("relu", "relu6", "relu_n1_to_1")]
OFFSETS = ["input_zero_point == -128", "input_zero_point > 0"]
SHAPES = ["rank == 1", "rank > 4", "rows >= 3", "depth in (3, 5, 7, 9, 15, 17)", "invokes == 2"]
TRIGGERS = {
    "ADD": [*BROADCASTS, *FUSED, *OFFSETS, *SHAPES, "input_values == 'rails' and saturates"],
    "MUL": [
        *BROADCASTS,
        *FUSED,
        *OFFSETS,
        "dtype == 'int16'",
        "dtype == 'int8' and multiplier_from_1",
    ],
    "SUB": [*BROADCASTS, *FUSED],
    "SOFTMAX": [
        *SHAPES,
        "dtype == 'int8' and output_type == 'int16' and rows > 1",
        "depth > 512",
        "powers_reach_512",
        "beta != 1",
    ],
    "MEAN": [
        *OFFSETS,
        "reduced_axes >= 3",
        "reduced_size > 256 and input_values in ('high', 'low')",
        "layout == 'spatial' and keep_dims and batch > 1",
        "kept_axes == 0",
        "negative_axis and not constant_axes",
        "repeated_axis",
    ],
    "QUANTIZE": ["ties", "dtype == 'uint8' and not rescales", "beyond_int32"],
    "CAST": ["beyond_tflm", "dtype == 'float32' and output_type == 'uint32'"],
    "LOGISTIC": ["dtype == 'int16' and scales == 'power_of_two' and input_exponent == 3"],
}


@functools.cache
def cases_of(op):
    return [draw_case(load_operators(), op, (0, index))[0] for index in range(COUNT)]


@pytest.mark.parametrize("op", TRIGGERS)
def test_cases_hold_each_trigger(op):
    counts = {
        trigger: sum(parse_condition(trigger).holds(case.params) for case in cases_of(op))
        for trigger in TRIGGERS[op]
    }
    assert min(counts.values()) > 0, counts


def test_few_goldens_are_constant():
    goldens = [case.outputs[0][0] for op in TRIGGERS for case in cases_of(op)]
    assert sum(len(np.unique(golden)) == 1 for golden in goldens) < 0.02 * len(goldens)


@pytest.mark.parametrize(
    ("op", "variant"),
    [
        *[(op, "single-rounding") for op in ("ADD", "MUL", "MEAN", "QUANTIZE")],
        ("SUB", "float32-scale-product"),
    ],
)
def test_cases_lie_on_rounding_boundaries(op, variant):
    """Only there can two roundings of one number be told apart."""
    other = Arithmetic.of([variant])
    told = sum(
        not np.array_equal(c.outputs[0][0], c.expected(other)[0][0], equal_nan=True)
        for c in cases_of(op)
    )
    assert told >= COUNT // 50


@pytest.mark.parametrize("op", ["ADD", "SOFTMAX", "MEAN", "CUMSUM", "SELECT_V2", "EQUAL"])
def test_the_plainest_choices_give_one_element(op):
    def plainest(name, domain, drawn):
        return domain.values[0]

    case, _ = draw_case(load_operators(), op, (0, 5), steer=plainest)
    assert max(tensor.size for tensor in case.graph.tensors) == case.outputs[0][0].size == 1
