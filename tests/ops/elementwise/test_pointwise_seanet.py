"""The references against the goldens that TFLM keeps for layers of SEANet."""

import numpy as np
import pytest

from kernelrig.numerics import Arithmetic
from kernelrig.ops import Draft
from kernelrig.ops.evaluate import evaluate
from kernelrig.ops.registry import load_operators
from kernelrig.tflite.read import read_model
from rig import SHARED_MODELS, needs_models


@needs_models
@pytest.mark.parametrize("layer", ["add0", "sub0", "leaky_relu0", "quantize0"])
def test_reference_gives_upstream_s_golden(layer):
    def values(name, tensor):
        path = SHARED_MODELS / "seanet" / f"{layer}_{name}_{tensor.type}.csv"
        return np.loadtxt(path, tensor.type, delimiter=",").reshape(tensor.shape)

    path = SHARED_MODELS / "seanet" / f"{layer}.tflite"
    graph = read_model(path.read_bytes(), path)
    inputs = tuple(values(f"input{i}", tensor) for i, tensor in enumerate(graph.inputs))
    (found,) = evaluate(Draft(graph, (inputs,)), load_operators(), Arithmetic())
    (output,) = graph.outputs
    np.testing.assert_array_equal(found[output], values("golden", output))
