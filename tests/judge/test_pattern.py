import numpy as np
import pytest

from kernelrig.cases.case import Case
from kernelrig.judge.decide import judge
from kernelrig.numerics import Arithmetic
from kernelrig.ops import Draft
from kernelrig.outcome import Outcome, Output
from kernelrig.results.explanation import explain
from kernelrig.tflite import Graph, Node, Quantisation, Tensor

SHAPE = (3, 4, 5, 7)
GOLDEN = np.random.default_rng(0).integers(0, 97, SHAPE).astype(np.int8)
NOISE = np.random.default_rng(1).integers(2, 20, SHAPE).astype(np.int8)


def explained(golden, *actual, resets=()):
    """Of a layer whose RELU6 spans 0 to 96, with one of `actual` for each step."""
    dtype = golden.dtype.name
    output = Tensor(dtype, golden.shape, Quantisation((1 / 16,), (0,)))
    graph = Graph((Node("X", (), (output,), {"fused_activation_function": 3}),), (), (output,))
    draft, goldens = Draft(graph, ((),) * len(actual), resets), ((golden,),) * len(actual)
    case = Case("x", "X", dtype, {}, draft, {}, golden="given", stored_outputs=goldens)
    outputs = tuple((Output(dtype, golden.shape, each.tobytes()),) for each in actual)
    judgement = judge(case, Outcome(outputs=outputs), Arithmetic())
    assert judgement.verdict == "mismatch"
    return "".join(explain(judgement).split("; ")[2:3])


@pytest.mark.parametrize(
    ("region", "words"),
    [
        (np.s_[..., -1], "only the last channel"),
        (np.s_[..., 4:], "only the last 3 channels"),
        (np.s_[..., 2], "only channel 2"),
        (np.s_[1:], "only batches after the first"),
        (np.s_[2], "only the last batch"),
        (np.s_[:, 0], "only the first row"),
        (np.s_[:, :, -1], "only the last column"),
        (np.s_[-1, -1, -1, -3:], "only the last 3 elements"),
        (np.s_[1, 2, 3, 4], ""),
        (np.s_[:], ""),
        (NOISE % 2 == 0, ""),
    ],
)
def test_where_the_wrong_elements_lie(region, words):
    actual = GOLDEN.copy()
    actual[region] += NOISE[region]
    assert explained(GOLDEN, actual) == words


def test_a_wrong_border():
    actual = GOLDEN + NOISE
    actual[:, 1:-1, 1:-1] = GOLDEN[:, 1:-1, 1:-1]
    assert explained(GOLDEN, actual) == "only the border of the image"


FLOATS = GOLDEN.astype(np.float32) / 32 + 1


@pytest.mark.parametrize(
    ("golden", "actual", "words"),
    [
        (GOLDEN, GOLDEN + NOISE % 3 - 1, "all off by one"),
        (GOLDEN, GOLDEN - NOISE % 2, "all off by one (too low)"),
        (GOLDEN, GOLDEN + 5, "all off by +5"),
        (GOLDEN, GOLDEN.swapaxes(1, 2), "the right values in the wrong places"),
        (GOLDEN, 0 * GOLDEN, "all are 0"),
        (
            np.clip(GOLDEN - 30, 0, 96),
            GOLDEN - 30,
            "a missing clamp: all lie beyond the activation's range",
        ),
        (np.int8([127, 3, 127, 127]), np.int8([-120, 3, -99, -128]), "all should have saturated"),
        (FLOATS, np.nextafter(FLOATS, np.float32(9)), "all within 1 ulp"),
        (FLOATS, -FLOATS, "the wrong sign"),
        (FLOATS, FLOATS * np.nan, "all are NaN"),
        (0 * FLOATS, -0.0 * FLOATS, "the wrong sign of zero"),
        (np.float32([1e-40, 3e-41]), np.float32([0, 0]), "subnormals became zero"),
    ],
)
def test_how_they_are_wrong(golden, actual, words):
    assert explained(golden, actual) == words


def test_when_they_are_wrong():
    steps = GOLDEN, GOLDEN, GOLDEN + NOISE
    assert explained(GOLDEN, *steps) == "only after the first invoke"
    assert explained(GOLDEN, *steps, resets=(2,)) == "only after a reset"
