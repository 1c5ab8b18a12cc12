"""WHILE: runs one subgraph for as long as another says so."""

import numpy as np

from kernelrig.ops import (
    Arithmetic,
    Array,
    Choices,
    Draft,
    Graph,
    Inputs,
    Node,
    Operator,
    State,
    Tensor,
)
from kernelrig.ops.control.subgraphs import (
    DTYPES,
    fresh,
    if_node,
    matrix,
    reversal,
    reversed_in_turn,
)
from kernelrig.ops.evaluate import Interpreter
from kernelrig.ops.operator import NoReferenceError
from kernelrig.ops.sketch import constant
from kernelrig.ops.stateful_sketch import StatefulSketch

MAX_TURNS = 20_000


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    interpreter = Interpreter.of(state)
    carried = list(inputs)
    for _ in range(MAX_TURNS + 1):
        if not interpreter.call(node.options["cond_subgraph_index"], carried)[0].item():
            return carried
        carried = interpreter.call(node.options["body_subgraph_index"], carried)
    raise NoReferenceError(f"WHILE has not ended after the limit of {MAX_TURNS} turns")


def _less(a: Tensor, b: Tensor) -> Node:
    return Node("LESS", (a, b), (Tensor("bool", a.shape),))


def _while(operands: list[Tensor], body: Graph) -> Node:
    """Runs until the first operand, a counter, reaches the second."""
    inputs = fresh(operands)
    test = _less(*inputs[:2])
    options = {
        "cond_subgraph_index": Graph((test,), inputs, test.outputs),
        "body_subgraph_index": body,
    }
    return Node("WHILE", tuple(operands), fresh(operands), options)


def _body(kind: str, operands: list[Tensor]) -> Graph:
    """Counts, and hands each of the other operands on to the next one's place."""
    inputs = fresh(operands)
    counter, limit, *data = inputs

    def number(value: int) -> Tensor:
        return constant(np.full(counter.shape, value, np.int32))

    nodes = [Node("ADD", (counter, number(1)), fresh([counter]), {"fused_activation_function": 0})]
    if kind == "nested_if":
        nodes.append(_less(counter, number(1)))
        nodes.append(if_node(nodes[-1].output, data, reversal(data, 2), reversal(data, 1)))
        data = list(nodes[-1].outputs)
    elif kind == "nested_while":
        nodes.append(_while([number(0), counter, *data], _body("one_node", operands)))
        data = list(nodes[-1].outputs[2:])
    else:
        data[-1] = reversed_in_turn(data[-1], 1 if kind == "one_node" else 2, nodes)
    return Graph(tuple(nodes), inputs, (nodes[0].output, limit, data[-1], *data[:-1]))


def draw(c: Choices) -> Draft:
    dtype = c.cycle("dtype", DTYPES)
    series = StatefulSketch(c, 3)
    shape = (1,) * c.between("counter_rank", 0, 1)
    turns = [c.integer(f"turns_{i}", 0, 4, (1, 3)) for i in range(series.invokes)]
    operands = [
        series.operand("counter", np.zeros(shape, np.int32), percent=50),
        series.feed("int32", [np.full(shape, count, np.int32) for count in turns]),
    ]
    first = series.moved_input("operand_0", dtype, matrix(c, "operand"))
    operands.append(first)
    for i in range(1, c.between("operands", 1, 3)):
        operands.append(series.another_moved_input(f"operand_{i}", first, first.shape))
    kind = c.pick("body", ("one_node", "two_nodes", "nested_if", "nested_while"))
    c.note("input_moves_place", len(operands) > 3 and kind != "nested_if")
    nodes = [_while(operands, _body(kind, operands))]
    counter, _, *data = nodes[0].outputs
    # The memory of a tensor that is still needed must not be lent to the body.
    if c.flag("operand_used_after", 40):
        data.append(reversed_in_turn(first, 1, nodes))
    return series.draft(nodes, [*data, counter])


WHILE = Operator("WHILE", draw, reference, moves_data=True)
