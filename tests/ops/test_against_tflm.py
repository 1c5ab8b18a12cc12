"""Our C agreeing with our Python proves nothing alone, so every reference meets real TFLM."""

import pytest

from kernelrig.ops.registry import load_operators
from rig import SANITIZED, kernelrig, write_yaml

FOUNDING = (
    *("SignalOverlapAdd", "MIRROR_PAD", "SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"),
    *("FILL", "MEMORY_HELPERS"),
)


def test_a_sample_of_every_operator_on_tflm(out):
    done = kernelrig("run", "-t", "tflm-host", "--cases", 60, "--known", "shipped", out=out)
    assert done.status == 0, done.output
    passed = {case["op"] for case in done.cases if case["verdict"] == "exact"}
    assert passed == set(load_operators())
    assert {case["dtype"] for case in done.cases if case["verdict"] == "close"} <= {"float32"}


@pytest.mark.parametrize("op", FOUNDING)
def test_a_thousand_cases_of_a_founding_piece_on_tflm(op, out):
    arguments = ("--op", op, "--cases", 1000, "--known", "shipped", "--strict")
    done = kernelrig("run", "-t", "tflm-host", *arguments, out=out)
    assert done.status == 0 and "stale" not in done.output, done.output
    assert len(done.cases) == 1000 and done.verdicts["exact"] > 350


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
