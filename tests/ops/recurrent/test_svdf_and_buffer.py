import numpy as np
import pytest

from kernelrig.numerics import Arithmetic
from kernelrig.ops import Draft, Graph, Node, Quantisation, Tensor
from kernelrig.ops.evaluate import bounds, evaluate, statuses
from kernelrig.ops.registry import load_operators
from kernelrig.ops.sketch import constant

OPERATORS = load_operators()


def results(draft):
    (y,) = draft.graph.outputs
    return [values[y].ravel().tolist() for values in evaluate(draft, OPERATORS, Arithmetic())]


def svdf(dtype, steps, resets=(), state_zero_point=0, activation=0):
    """One unit of rank 2: the filters see x and 2x, and weigh (older, newer) by (1, 2), (0, -3)."""

    def unit(zero_point=0):
        return Quantisation((1.0,), (zero_point,)) if dtype == "int8" else None

    x, y = Tensor(dtype, (1, 1), unit()), Tensor(dtype, (1, 1), unit())
    inputs = (
        x,
        constant(np.array([[1], [2]], dtype), unit()),
        constant(np.array([[1, 2], [0, -3]], dtype), unit()),
        constant(np.array([10], "int32" if dtype == "int8" else dtype), unit()),
        Tensor(dtype, (1, 4), unit(state_zero_point), variable=True),
    )
    node = Node("SVDF", inputs, (y,), {"rank": 2, "fused_activation_function": activation})
    return Draft(
        Graph((node,), (x,), (y,)), tuple((np.array([[v]], dtype),) for v in steps), resets
    )


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_svdf_remembers_until_a_reset(dtype):
    assert results(svdf(dtype, [1, 5, 0, 2, 0], resets=(4,))) == [[6], [-9], [15], [2], [10]]


def test_svdf_clamps_floats_to_the_activation():
    assert results(svdf("float32", [2, 5, 0], activation=3)) == [[2], [0], [6]]


def test_svdf_state_saturates_with_its_zero_point():
    draft = svdf("int8", [100], state_zero_point=6)
    (values,) = evaluate(draft, OPERATORS, Arithmetic())
    assert values[draft.graph.nodes[0].inputs[4]].tolist() == [[6, 106, 6, 127]]


def test_svdf_bound_counts_a_large_value_for_as_long_as_it_is_remembered():
    draft = svdf("float32", [1e6, 0, 0])
    _, during, after = (
        b[draft.graph.outputs[0]].item() for b in bounds(draft, OPERATORS, Arithmetic())
    )
    assert 0.06 < during < 1 and after < 1e-5


def buffered(slots, resets=(), **options):
    x, y = Tensor("int8", (1, 1, 1, 1)), Tensor("int8", (1, slots, 1, 1), variable=True)
    after = Node("RESHAPE", (y,), (Tensor("int8", (slots,)),))
    graph = Graph((Node("CIRCULAR_BUFFER", (x,), (y,), options), after), (x,), (y,))
    return Draft(graph, tuple((np.full(x.shape, i, np.int8),) for i in range(1, 5)), resets)


def test_circular_buffer_shifts_at_every_invoke_and_aborts_between_periods():
    draft = buffered(3, resets=(3,), cycles_max=3)
    assert results(draft) == [[0, 0, 1], [0, 1, 2], [1, 2, 3], [0, 0, 4]]
    assert statuses(draft, OPERATORS) == (15, 15, 0, 15)
    later = draft.graph.nodes[1].output
    assert [later in v for v in evaluate(draft, OPERATORS, Arithmetic())] == [
        False,
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(("slots", "expected"), [(4, (15, 0, 15, 0)), (5, (0, 0, 0, 0))])
def test_circular_buffer_without_options_takes_its_period_from_its_length(slots, expected):
    assert statuses(buffered(slots), OPERATORS) == expected
