"""Our C agreeing with our Python proves nothing alone, so every reference meets real TFLM."""

import pytest

from kernelrig.ops.registry import load_operators
from rig import SANITIZED, kernelrig, write_yaml

FOUNDING = (
    *("SignalOverlapAdd", "MIRROR_PAD", "SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"),
    *("FILL", "MEMORY_HELPERS"),
)
# These have the most options, and the most places at which to round.
_FURTHER_CASES = {
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV"), 1000),
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D", "BATCH_MATMUL", "SVDF"), 400),
    **dict.fromkeys(("ADD", "MUL", "MEAN", "QUANTIZE", "SOFTMAX"), 400),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": 200,
    **dict.fromkeys(FOUNDING, 150),
}


def test_a_sample_of_every_operator_on_tflm(out):
    done = kernelrig("run", "-t", "tflm-host", "--cases", 60, "--known", "shipped", out=out)
    assert done.status == 0, done.output
    passed = {case["op"] for case in done.cases if case["verdict"] == "exact"}
    assert passed == set(load_operators())
    assert {case["dtype"] for case in done.cases if case["verdict"] == "close"} <= {"float32"}


@pytest.mark.parametrize(("op", "count"), _FURTHER_CASES.items())
def test_further_cases_where_a_reference_is_likeliest_to_be_wrong(op, count, out):
    arguments = ("--op", op, "--cases", count, "--seed", 1, "--known", "shipped")
    # The floats of these two go through libm, whose last bits are not fixed.
    strict = ["--strict"] * (op not in ("SOFTMAX", "UNIDIRECTIONAL_SEQUENCE_LSTM"))
    done = kernelrig("run", "-t", "tflm-host", *arguments, *strict, out=out)
    assert done.status == 0, done.output
    assert len(done.cases) == count and done.verdicts["exact"] > 0.35 * count


def test_what_tflm_does_with_invalid_models_is_known(out):
    ops = [word for op in FOUNDING for word in ("--op", op)]
    arguments = ("--suite", "invalid", *ops, "--cases", 9, "--known", "shipped")
    done = kernelrig("run", "-t", "tflm-host", *arguments, out=out)
    assert done.status == 0 and done.verdicts["accepted"] and done.verdicts["crash"], done.output


@pytest.mark.parametrize("suite", ["smoke", "invalid"])
def test_builtin_is_exact_under_the_sanitizers(tmp_path, out, suite):
    target = write_yaml(tmp_path / "sanitized.yaml", **SANITIZED)
    done = kernelrig("run", "-t", target, "--suite", suite, "--cases", 80, "--strict", out=out)
    assert done.status == 0 and set(done.verdicts) <= {"exact", "skipped"}, done.output
    assert all(case["verdict"] == "exact" for case in done.cases if case["op"] in FOUNDING)
