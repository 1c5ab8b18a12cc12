"""Libraries built outside the project: see docs/tflm.md. Each variable names a target file."""

import os

import pytest

from kernelrig import shipped
from kernelrig.judge.known import read_known
from rig import ROOT, kernelrig, write_yaml

_CMSIS_NN = ["KERNELRIG_TFLM_M4", "KERNELRIG_TFLM_M55"]
_REDUCED = ROOT / "vectors" / "cmsis-nn"


def target(variable):
    return os.environ.get(variable) or pytest.skip(f"{variable} names no target file")


@pytest.mark.parametrize("variable", _CMSIS_NN)
def test_smoke_finds_the_scratch_overrun_of_transpose_conv(variable, out):
    done = kernelrig(
        "run", "-t", target(variable), "--op", "TRANSPOSE_CONV", "--cases", 200, out=out
    )
    overruns = [case for case in done.cases if "end of scratch" in case.get("explanation", "")]
    assert done.status == 1 and {case["verdict"] for case in overruns} == {"memory"}
    params = [case["params"] for case in overruns]
    assert any(p["stride_w"] > max(p["kernel_w"], p["stride_h"]) for p in params)


@pytest.mark.parametrize(
    ("variable", "cpu"), [(_CMSIS_NN[0], "cortex-m4"), (_CMSIS_NN[1], "cortex-m55")]
)
def test_each_bug_of_cmsis_nn_fails_its_reduced_case_on_the_cores_that_have_it(variable, cpu, out):
    known = "--known", "shipped", "--known", "cmsis-nn"
    done = kernelrig("run", "-t", target(variable), "--vectors", _REDUCED, *known, out=out)
    assert done.status == 0, done.output
    entries = read_known(shipped.KNOWN_FAILURES["cmsis-nn"])
    for case in done.cases:
        is_covered = any(each.covers("tflm", cpu, case["op"], case["params"]) for each in entries)
        assert ("known" in case) == is_covered, case["id"]


@pytest.mark.parametrize("variable", [*_CMSIS_NN, "KERNELRIG_TFLM_STRIPPED"])
def test_the_adapter_blames_no_sound_kernel(variable, out):
    ops = (
        "MIRROR_PAD",
        "SignalOverlapAdd",
        "MEMORY_HELPERS",
        "MAX_POOL_2D",
        "MODEL_RESIDUAL",
        "IF",
    )
    arguments = [word for op in ops for word in ("--op", op)]
    done = kernelrig("run", "-t", target(variable), *arguments, "--cases", 50, out=out)
    assert done.status == 0 and set(done.verdicts) <= {"exact", "close"}, done.output
    assert "engine tflm" in done.output and "own kernels" not in done.output


@pytest.mark.parametrize(
    ("variable", "log"), [("KERNELRIG_TFLM_M4", "Non-constant"), ("KERNELRIG_TFLM_STRIPPED", "")]
)
def test_a_refusal_needs_no_words_but_keeps_any(variable, log, out):
    where = ("--op", "FILL", "--where", "not constant_dims")
    done = kernelrig("run", "-t", target(variable), *where, out=out)
    assert done.verdicts == {"refused": 16}
    assert all(log in case.get("log", "") and bool(log) == ("log" in case) for case in done.cases)


def test_a_subset_with_a_registration(tmp_path, out):
    keys = {"operators": ["CONV_2D"], "registrations": {"CONV_2D": "Register_CONV_2D_INT8"}}
    file = write_yaml(tmp_path / "t.yaml", extends=target("KERNELRIG_TFLM_M4"), **keys)
    done = kernelrig("run", "-t", file, "--op", "CONV_2D", "--where", "groups == 1", out=out)
    assert done.status == 0 and {c["dtype"] for c in done.cases if c["verdict"] == "exact"} == {
        "int8"
    }
    assert kernelrig("run", "-t", file, "--op", "FILL", out=out).status == 3
    write_yaml(file, extends=target("KERNELRIG_TFLM_M4"), defines="TF_LITE_STATIC_MEMORY", **keys)
    assert "such as CMSIS_NN" in kernelrig("build", "-t", file).output


def test_edge_impulses_fork_runs_the_founding_pieces_that_it_has(out):
    ops = ("MIRROR_PAD", "SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND", "FILL", "MEMORY_HELPERS")
    arguments = [word for op in ops for word in ("--op", op)]
    done = kernelrig(
        "run", "-t", target("KERNELRIG_TFLM_EDGE_IMPULSE"), *arguments, "--cases", 100, out=out
    )
    assert done.status == 1
    assert {case["op"] for case in done.cases if case["verdict"] == "exact"} == set(ops)


def test_the_sanitizer_finds_the_over_reads_that_cmsis_nn_admits(tmp_path, out):
    where = "depth_multiplier == 1 and batch == 1 and not dilated and in_channels % 4 != 0"
    where += " and has_bias and weights_type == 'int8'"
    run = "--op", "DEPTHWISE_CONV_2D", "--dtype", "int8", "--where", where, "--sanitize"
    done = kernelrig("run", "-t", target("KERNELRIG_TFLM_M55"), *run, out=out)
    assert done.verdicts == {"memory": 16} and "arm_depthwise_conv_s8_opt.c:" in str(done.cases)
    file = write_yaml(tmp_path / "t.yaml", extends=target("KERNELRIG_TFLM_M55"), reads_past=12)
    done = kernelrig("run", "-t", file, *run, "--coverage", out=out)
    assert done.status == 0 and "arm_depthwise_conv_s8_opt.c:" in done.output
    assert "arm_depthwise_conv_s8_opt.c\nFN:" in (out / "coverage.info").read_text()
