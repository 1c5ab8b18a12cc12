"""With libraries built outside the project, as in tests/toolchain/test_real_tflm.py."""

import json
import os

import pytest

from kernelrig.cases.folder import write_case
from kernelrig.cases.recipes import Drawn
from kernelrig.ops.registry import load_operators
from rig import SHARED_MODELS, kernelrig, needs_models


@pytest.fixture(params=["KERNELRIG_TFLM_M4", "KERNELRIG_TFLM_M55"])
def target(request):
    return os.environ.get(request.param) or pytest.skip(f"{request.param} names no target file")


@needs_models
def test_the_layers_of_a_model_and_whose_code_they_ran(target, out):
    model = SHARED_MODELS / "kws_ref_model.tflite"
    assert kernelrig("profile", model, "-t", target, out=out).status == 0
    found = json.loads((out / "profile.json").read_text())
    cases = kernelrig("model", model, "-t", target, out=out).cases
    counts = {case.get("layer"): case["count"] for case in cases}
    assert found["total"] == counts[None] and found["loop"]["function"] == "arm_nn_mat_mult_nt_t_s8"
    for layer in found["layers"][:-1]:
        assert layer["count"] == pytest.approx(counts[layer["layer"]], abs=200)
        assert layer["code"] == ("reference" if layer["op"] == "RESHAPE" else "own")


@pytest.mark.parametrize("op", ["IF", "WHILE", "CIRCULAR_BUFFER"])
def test_subgraphs_count_for_the_layer_that_calls_them_and_an_invoke_may_abort(
    op, target, tmp_path, out
):
    write_case(case := Drawn(op, (0, 1)).make(load_operators()), tmp_path / "case")
    assert kernelrig("profile", tmp_path / "case", "-t", target, out=out).status == 0
    *layers, _ = json.loads((out / "profile.json").read_text())["layers"]
    assert [each["op"] for each in layers if each["count"]] == [n.op for n in case.graph.nodes]


def test_cmsis_nn_leaves_an_add_that_broadcasts_to_reference_code(target, out):
    for broadcast, code in ("none", "own"), ("channel", "fell back"):
        options = "--op", "ADD", "--set", f"broadcast={broadcast}", "--cases", 1
        assert kernelrig("bench", "-t", target, *options, out=out).status == 0
        bench = json.loads((out / "bench.json").read_text())
        assert 5_000 < bench["targets"][0]["code_bytes"]["ADD"] < 30_000
        kernelrig("profile", out / "bench-cases" / bench["rows"][0]["case"], "-t", target, out=out)
        assert json.loads((out / "profile.json").read_text())["layers"][0]["code"] == code
