"""kr_layers.h and options by name, through kernels that use them."""

from pathlib import Path

import pytest

from kernelrig.numerics.fixed import quantise_multiplier
from kernelrig.tflite.read import read_model
from rig import SANITIZED, kernelrig, write_yaml

SERVED = (
    *("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "AVERAGE_POOL_2D"),
    *("MAX_POOL_2D", "ADD", "MUL", "SOFTMAX"),
)
WIDE = Path(__file__).with_name("wide_layers.c")
LEAKY = """
#include "kr_kernel.h"
static bool prepare(kr_node *node) {
  float *alpha = node->state = kr_persistent(sizeof *alpha);
  if (alpha) *alpha = %s;
  return alpha;
}
static bool eval(kr_node *node) {
  const float *x = node->inputs[0]->data, alpha = *(float *)node->state;
  float *y = node->outputs[0]->data;
  for (int32_t i = 0; i < node->inputs[0]->count; i++) y[i] = x[i] > 0 ? x[i] : x[i] * alpha;
  return true;
}
KR_KERNEL(LEAKY_RELU) = {.types = KR_TYPE_BIT(KR_FLOAT32), .prepare = prepare, .eval = eval};
"""


def ops(*names):
    return [word for name in names for word in ("--op", name)]


@pytest.fixture(scope="module")
def starters(tmp_path_factory):
    folder = tmp_path_factory.mktemp("starters")
    for op in SERVED:
        assert kernelrig("init", folder, "--kernel", op.lower()).status == 0
    sources = [f"{op.lower()}.c" for op in SERVED]
    keys = {"sources": sources, "flags": "-Wall -Wextra -Werror", "require": [*SERVED]}
    return write_yaml(folder / "all.yaml", extends="qemu-m4", **keys)


def test_every_kernel_that_init_writes_is_exact(starters, out):
    done = kernelrig(
        "run", "-t", starters, *ops(*SERVED), "--dtype", "int8", "--cases", 60, out=out
    )
    assert (done.status, set(done.verdicts)) == (0, {"exact", "skipped"}), done.output
    assert {case["op"] for case in done.cases if case["verdict"] == "exact"} == set(SERVED)
    assert done.verdicts["exact"] > 4 * done.verdicts["skipped"]


def test_they_touch_only_their_own_memory(starters, out):
    chosen = (*ops(*SERVED), "--dtype", "int8", "--cases", 6)
    done = kernelrig("run", "-t", starters, *chosen, "--sanitize", out=out)
    assert done.status == 0, done.output


def test_they_refuse_invalid_models(starters, out):
    chosen = ops("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "MAX_POOL_2D")
    done = kernelrig("run", "-t", starters, "--suite", "invalid", *chosen, out=out)
    assert (done.status, set(done.verdicts) - {"skipped"}) == (0, {"exact"}), done.output


def test_the_command_that_init_prints_passes_and_an_edit_is_kept(tmp_path, out):
    printed = kernelrig("init", tmp_path, "--kernel", "MUL").output
    command = printed.partition("to check it: kernelrig ")[2].splitlines()[0].split()
    assert kernelrig(*command, out=out).status == 0
    source = tmp_path / "mul.c"
    source.write_text(source.read_text().replace(" + p.b.offset", ""))
    assert "kept your mul.c" in kernelrig("init", tmp_path, "--kernel", "MUL").output
    assert kernelrig(*command, out=out).verdicts["mismatch"]


@pytest.fixture
def wide(tmp_path):
    return write_yaml(tmp_path / "wide.yaml", **SANITIZED, sources=[str(WIDE)])


def test_other_types_get_their_parameters(wide, out):
    chosen = (*ops("CONV_2D", "ADD", "MAX_POOL_2D"), "--where", "dtype != 'int32'")
    done = kernelrig("run", "-t", wide, *chosen, "--cases", 150, out=out)
    assert (done.status, done.verdicts) == (0, {"exact": 450}), done.output


def test_softmax_gets_the_references_multiplier(wide, out):
    chosen = ("--op", "SOFTMAX", "--cases", 24)
    kernelrig("vectors", out.with_name("cases"), *chosen)
    models = sorted(out.with_name("cases").rglob("model.tflite"))
    done = kernelrig("run", "-t", wide, *chosen, out=out)
    assert len(models) == 24
    for model, case in zip(models, done.cases, strict=True):
        (node,) = read_model(model.read_bytes(), model).nodes
        *numbers, beta = case["log"].splitlines()[0].split()
        assert float.fromhex(beta) == pytest.approx(node.options["beta"])
        if node.input(0).type == "float32":
            continue
        step = node.input(0).scale * float.fromhex(beta)
        if node.input(0).type == "int8":
            mantissa, shift = quantise_multiplier(min(step * 2**26, 2**31 - 1))
            assert [*map(int, numbers)] == [mantissa, shift, -(31 * 2**26 // 2 ** int(shift))]
        else:
            assert [*map(int, numbers[:2])] == [*quantise_multiplier(step / (10 / 65535))]


@pytest.mark.parametrize(
    ("reading", "verdict", "log"),
    [
        ('kr_real_option(node, "alpha")', "exact", ""),
        ('kr_real_option(node, "slope")', "refused", "has no option slope. Its options are alpha"),
        ('kr_option(node, "alpha")', "refused", "needs kr_real_option for alpha"),
    ],
)
def test_an_option_is_read_by_its_name_or_not_at_all(tmp_path, out, reading, verdict, log):
    (tmp_path / "leaky.c").write_text(LEAKY % reading)
    target = write_yaml(tmp_path / "t.yaml", extends="sim-m4", sources="leaky.c")
    chosen = ("--op", "LEAKY_RELU", "--dtype", "float32", "--cases", 8)
    done = kernelrig("run", "-t", target, *chosen, out=out)
    assert done.verdicts == {verdict: 8}, done.output
    assert all(log in case.get("log", "") for case in done.cases)


def test_a_layers_function_refuses_another_operator(starters, tmp_path, out):
    code = (starters.parent / "add.c").read_text().replace("KR_KERNEL(ADD)", "KR_KERNEL(SUB)")
    (tmp_path / "sub.c").write_text(code)
    target = write_yaml(tmp_path / "t.yaml", extends="sim-m4", sources="sub.c")
    done = kernelrig("run", "-t", target, "--op", "SUB", "--dtype", "int8", "--cases", 2, out=out)
    assert done.verdicts == {"refused": 2} and "node_is_add_or_mul" in done.output
