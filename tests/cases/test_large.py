"""The large cases reach the limits of narrow types, through the shared drawing code."""

import pytest

from kernelrig.cases.large import large_recipes
from kernelrig.cases.suite import load_suite
from kernelrig.tflite.work import sizes_of
from rig import kernelrig, write_yaml

SUITE = load_suite("large")


def made(op, label):
    recipes = (each for each in large_recipes(SUITE, op) if each.label.startswith(label))
    return list(filter(None, (recipe.make(SUITE.operators) for recipe in recipes)))


@pytest.mark.parametrize(
    ("op", "name"),
    [
        *(("CONV_2D", name) for name in ("batch", "width", "in_channels", "out_channels")),
        ("FULLY_CONNECTED", "in_channels"),
        ("MAX_POOL_2D", "in_channels"),
        ("PAD", "dim_0"),
    ],
)
def test_a_size_crosses_each_block_and_each_narrow_type(op, name):
    values = {case.params[name] for case in made(op, f"{name}-")}
    assert values >= {block + off for block in (16, 32, 64, 128, 256) for off in (-1, 0, 1)}
    assert any(2**15 < value < 2**16 for value in values) and max(values) > 2**16


def test_layers_are_as_large_as_those_of_real_networks():
    sizes = [sizes_of(case.graph) for case in made("CONV_2D", "layer-")]
    assert max(each.elements for each in sizes) > 900_000
    assert max(each.constants for each in sizes) > 400_000


def test_a_sum_needs_all_of_its_32_bits():
    def widest(case):
        x, weights = case.graph.nodes[0].inputs[:2]
        rows = case.draft.inputs[0][0].reshape(-1, weights.shape[1]).astype(int) - x.zero_point
        return abs(rows @ weights.data.T.astype(int)).max()

    cases = made("FULLY_CONNECTED", "in_channels-6")
    plain = [c for c in cases if c.dtype == "int8" and c.graph.nodes[0].inputs[1].data is not None]
    assert 2**30 < max(map(widest, plain)) < 2**31


def test_a_small_board_skips_them_and_says_what_it_reached(out):
    done = kernelrig("run", "-t", "qemu-m0", "--suite", "large", "--op", "MAX_POOL_2D", out=out)
    assert done.status == 0 and "do not fit in the device's memory" in done.output
    reached = max(case["sizes"][1] for case in done.cases if case["verdict"] == "exact")
    assert 256 < reached < 16_384 and f"a tensor of {reached:,} elements" in done.output


def test_a_plugins_operator_gets_them_with_no_code_of_its_own(tmp_path, out):
    (tmp_path / "same.py").write_text(
        "from kernelrig.ops import Operator, Sketch, Tensor\n"
        "def draw(c):\n"
        "    dtype, sketch = c.pick('dtype', ('int8',)), Sketch(c)\n"
        "    x = sketch.input('input', dtype, (c.size('length', 1, 9),))\n"
        "    return sketch.one_node('Same', [x], Tensor(dtype, x.shape))\n"
        "SAME = Operator('Same', draw, lambda node, inputs, state, arithmetic: list(inputs))\n"
    )
    file = write_yaml(tmp_path / "s.yaml", plugins=["same.py"], ops=["Same"], cases=0, large=True)
    suite = load_suite(str(file))
    lengths = {r.make(suite.operators).params["length"] for r in large_recipes(suite, "Same")}
    assert {255, 257, 32_769, 65_537} <= lengths
