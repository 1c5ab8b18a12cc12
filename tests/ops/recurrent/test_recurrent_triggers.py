"""Past bugs of CMSIS-NN's recurrent kernels needed these cases."""

import functools

import pytest

from kernelrig.choices import Choices
from kernelrig.choices.stream import Stream
from kernelrig.ops.registry import load_operators

LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"


@functools.cache
def sample(op):
    records = [Choices(Stream(op), index) for index in range(240)]
    for choices in records:
        load_operators()[op].draw(choices)
    return [choices.params for choices in records]


@pytest.mark.parametrize(
    ("op", "trigger"),
    [
        ("SVDF", lambda p: p["dtype"] == "int8" and p["filters"] >= 3 and p["memory_size"] > 1),
        (
            "SVDF",
            lambda p: p["state_type"] == "int8" and p["memory_size"] >= 2 and p["invokes"] > 2,
        ),
        ("SVDF", lambda p: p["state_type"] == "int16" and p["batch"] > 1),
        ("SVDF", lambda p: p["invokes"] > p["memory_size"] > 3 and not p["resets"]),
        ("SVDF", lambda p: p["state_shown"] and p["resets"]),
        (LSTM, lambda p: p["dtype"] == "int8" and p["invokes"] - p["resets"] > 1),
        (LSTM, lambda p: p["dtype"] == "int16" and p["invokes"] - p["resets"] > 1),
        (
            LSTM,
            lambda p: (
                p["dtype"] != "float32"
                and not p["time_major"]
                and p["batch"] > 1
                and p["invokes"] > 1
            ),
        ),
    ],
)
def test_cases_reach_the_trigger(op, trigger):
    assert sum(bool(trigger(params)) for params in sample(op)) >= 10
