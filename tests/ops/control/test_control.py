import numpy as np
import pytest

from kernelrig.numerics import Arithmetic
from kernelrig.ops import Draft, Graph, Node, Quantisation, Tensor
from kernelrig.ops.control import loop
from kernelrig.ops.evaluate import evaluate
from kernelrig.ops.registry import load_operators
from kernelrig.ops.sketch import constant


def number(value=None):
    return Tensor("int32", ()) if value is None else constant(np.array(value, np.int32))


def results(nodes, inputs, steps, resets=()):
    graph = Graph(tuple(nodes), inputs, nodes[-1].outputs)
    arrays = tuple(
        tuple(np.array(v, t.type) for v, t in zip(step, inputs, strict=True)) for step in steps
    )
    history = evaluate(Draft(graph, arrays, resets), load_operators(), Arithmetic())
    return [[values[tensor].tolist() for tensor in graph.outputs] for values in history]


def handle(name, container=""):
    return Node(
        "VAR_HANDLE", (), (Tensor("resource", ()),), {"container": container, "shared_name": name}
    )


def assignment(value, *name):
    found = handle(*name)
    return [found, Node("ASSIGN_VARIABLE", (found.output, value), ())]


def reading(into, *name):
    found = handle(*name)
    return [found, Node("READ_VARIABLE", (found.output,), (into,))]


def test_a_branch_keeps_its_state_while_the_other_one_runs():
    flag, x, a, b, delayed = Tensor("bool", ()), *(Tensor("int16", (1,)) for _ in range(4))
    then = Graph((Node("SignalDelay", (a,), (delayed,), {"delay_length": 1}),), (a,), (delayed,))
    options = {"then_subgraph_index": then, "else_subgraph_index": Graph((), (b,), (b,))}
    node = Node("IF", (flag, x), (Tensor("int16", (1,)),), options)
    steps = [(True, [1]), (False, [2]), (True, [3]), (True, [4])]
    assert results([node], (flag, x), steps, resets=(3,)) == [[[0]], [[2]], [[1]], [[0]]]


def doubling():
    """Doubles its input until it reaches 100."""
    x, a, b = number(), number(), number()
    less = Node("LESS", (a, number(100)), (Tensor("bool", ()),))
    add = Node("ADD", (b, b), (number(),))
    options = {
        "cond_subgraph_index": Graph((less,), (a,), less.outputs),
        "body_subgraph_index": Graph((add,), (b,), add.outputs),
    }
    return [Node("WHILE", (x,), (number(),), options)], (x,)


def test_while_tests_before_each_turn():
    assert results(*doubling(), [(3,), (99,), (100,)]) == [[192], [198], [100]]


def test_a_loop_without_end_is_an_error(monkeypatch):
    monkeypatch.setattr(loop, "MAX_TURNS", 6)
    assert results(*doubling(), [(3,)]) == [[192]]
    with pytest.raises(ValueError, match="limit of 6 turns"):
        results(*doubling(), [(0,)])


@pytest.mark.parametrize(("other", "read"), [(("v",), 5), (("v", "other"), -7), (("v2",), -7)])
def test_a_variable_is_known_by_container_and_name_and_starts_at_its_zero_point(other, read):
    x, y = (Tensor("int8", (), Quantisation((1.0,), (-7,))) for _ in range(2))
    assert results([*assignment(x, "v"), *reading(y, *other)], (x,), [(5,)]) == [[read]]


def test_call_once_runs_first_and_again_after_a_reset():
    x, before = number(), number()
    init = Graph(tuple(assignment(number(42), "v")), (), ())
    nodes = [
        Node("CALL_ONCE", (), (), {"init_subgraph_index": init}),
        *reading(before, "v"),
        *assignment(x, "v"),
        Node("RESHAPE", (before,), (number(),)),
    ]
    assert results(nodes, (x,), [(1,), (2,), (3,), (4,)], resets=(2,)) == [[42], [1], [42], [3]]
