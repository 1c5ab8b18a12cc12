"""The references against upstream's own goldens, and how much the drawn goldens say."""

from dataclasses import replace

import numpy as np
import pytest

from kernelrig.cases.select import draw_cases
from kernelrig.cases.suite import load_suite
from kernelrig.ops import Arithmetic, Draft
from kernelrig.ops.evaluate import evaluate
from kernelrig.ops.registry import load_operators
from kernelrig.tflite.read import read_model
from rig import SHARED_MODELS, needs_models

SEANET = SHARED_MODELS / "seanet"
LAYERS = ("add", "conv", "leaky_relu", "pad", "quantize", "strided_slice", "sub", "transpose_conv")


@needs_models
@pytest.mark.parametrize("layer", LAYERS)
def test_references_reproduce_upstreams_goldens(layer):
    def table(name, tensor):
        text = (SEANET / f"{layer}0_{name}_{tensor.type}.csv").read_text()
        return np.array(text.split(","), tensor.type).reshape(tensor.shape)

    graph = read_model((SEANET / f"{layer}0.tflite").read_bytes(), layer)
    inputs = tuple(table(f"input{i}", tensor) for i, tensor in enumerate(graph.inputs))
    (values,) = evaluate(Draft(graph, (inputs,)), load_operators(), Arithmetic())
    np.testing.assert_array_equal(values[graph.outputs[0]], table("golden", graph.outputs[0]))


def test_few_arithmetic_goldens_are_constant():
    """An operator is arithmetic if it can round. A golden of one element counts as constant."""
    smoke = load_suite("smoke")
    ops = tuple(op for op in smoke.operators.values() if op.settings)
    constant = [
        len({x.tobytes() for step in case.outputs for x in step[0].ravel()}) == 1
        for case in draw_cases(replace(smoke, ops=ops, cases=48))
    ]
    assert len(constant) > 1500
    assert np.mean(constant) < 0.02
