import numpy as np
import pytest

from kernelrig.numerics.fused import ACTIVATIONS, activated, activation_range
from kernelrig.tflite import Node, Quantisation, Tensor


@pytest.mark.parametrize(
    ("name", "scale", "expected"),
    [
        ("none", 0.4, (-128, 127)),
        ("relu", 0.4, (10, 127)),
        ("relu6", 0.4, (10, 25)),
        ("relu6", 0.01, (10, 127)),
        # In float32 1 / 0.4 is the tie 2.5, which float64 puts just below.
        ("relu_n1_to_1", float(np.float32(0.4)), (7, 13)),
    ],
)
def test_quantised_range(name, scale, expected):
    output = Tensor("int8", (1,), Quantisation((scale,), (10,)))
    assert activation_range(ACTIVATIONS.index(name), output) == expected


def test_a_float_clamp_keeps_nan_and_minus_zero_but_not_infinity():
    x = np.array([np.nan, -0.0, -1, np.inf], np.float32)
    node = Node("ADD", (), (Tensor("float32", (4,)),), {"fused_activation_function": 1})
    expected = np.array([np.nan, -0.0, 0, np.finfo(np.float32).max], np.float32)
    assert activated(x, node).tobytes() == expected.tobytes()
