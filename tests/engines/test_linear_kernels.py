"""builtin's convolutions, FULLY_CONNECTED and pools."""

import contextlib
from dataclasses import replace

import pytest

from devices import Checker
from kernelrig.cases.select import draw_cases
from kernelrig.cases.suite import load_suite
from kernelrig.targets.load import load_target
from rig import SANITIZED, kernelrig, planted, write_yaml

WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")
POOLS = ("AVERAGE_POOL_2D", "MAX_POOL_2D")
MODELS = ("MODEL_TWO_CONVS", "MODEL_RESIDUAL", "MODEL_CLASSIFIER")


def selecting(*ops):
    return [word for op in ops for word in ("--op", op)]


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    return write_yaml(tmp_path_factory.mktemp("target") / "sanitized.yaml", **SANITIZED)


@pytest.mark.parametrize("target", ["sim-m4", "sanitized"])
def test_what_builtin_has_is_exact_and_the_rest_is_skipped(target, sanitized, out):
    target = sanitized if target == "sanitized" else target
    ops = selecting(*WEIGHTED, *POOLS, *MODELS)
    done = kernelrig("run", "-t", target, *ops, "--cases", 32, out=out)
    assert done.status == 0
    for case in done.cases:
        types = {case["dtype"], case["params"].get("weights_type", case["dtype"])}
        has = types == {"int8"} or (types == {"float32"} and case["op"] in WEIGHTED)
        assert case["verdict"] == ("exact" if has else "skipped"), case["id"]


def test_misquantised_layers_are_refused(sanitized, out):
    ops = selecting(*WEIGHTED, *POOLS)
    done = kernelrig("run", "-t", sanitized, "--suite", "invalid", *ops, "--cases", 4, out=out)
    assert done.verdicts == {"exact": 20}


def test_impossible_geometry_is_refused(sanitized):
    smoke, target = load_suite("smoke"), load_target(str(sanitized))
    edits = [{"stride_h": 0}, {"stride_w": -1}, {"padding": 2}]
    more = {
        "CONV_2D": [{"dilation_h_factor": 0}, {"dilation_w_factor": -(2**31)}],
        "AVERAGE_POOL_2D": [{"filter_width": 0}, {"filter_height": 2**31 - 1}],
    }
    with contextlib.closing(target.start()) as device:
        for op, own in more.items():
            case = next(draw_cases(replace(smoke, ops=(smoke.operators[op],))))
            (node,) = case.graph.nodes
            for edit in edits + own:
                graph = replace(case.graph, nodes=(replace(node, options=node.options | edit),))
                judgement, _ = Checker(target, device).check(
                    replace(case, draft=replace(case.draft, graph=graph))
                )
                assert judgement.verdict == "refused", edit


def test_only_a_model_finds_a_kernel_that_keeps_its_state_in_a_static(tmp_path):
    edits = {
        "conv *op = node->state = kr_persistent(sizeof *op);": (
            "static conv shared; conv *op = node->state = &shared;"
        )
    }
    target = planted(tmp_path, "conv.c", edits, extends="native")
    for op, status in (("CONV_2D", 0), ("MODEL_TWO_CONVS", 1)):
        done = kernelrig("run", "-t", target, "--op", op, "--cases", 4, out=tmp_path / op)
        assert done.status == status


def test_an_fpu_that_flushes_is_named_and_is_exact_once_declared(tmp_path):
    set_fz = '__asm__ volatile("vmsr fpscr, %0" : : "r"(1 << 24));'
    edits = {"int32_t index = 0;": f"{set_fz} int32_t index = 0;"}
    arguments = ("--op", "CONV_2D", "--where", "input_values == 'tiny'", "--cases", 6)
    # The kernel stands in for a start-up that sets the mode, and the sanitizer would object.
    arguments += ("--no-sanitize",)
    plain = kernelrig(
        "run", "-t", planted(tmp_path, "conv.c", edits), *arguments, out=tmp_path / "a"
    )
    assert plain.verdicts["close"] > 3
    assert all("flush-to-zero" in c["explanation"] for c in plain.cases if c["verdict"] != "exact")
    declared = planted(tmp_path, "conv.c", edits, arithmetic=["flush-to-zero"])
    assert kernelrig("run", "-t", declared, *arguments, out=tmp_path / "b").verdicts == {"exact": 6}
