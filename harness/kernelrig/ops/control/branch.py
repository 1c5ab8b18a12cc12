"""IF: runs one of two subgraphs."""

from dataclasses import replace

import numpy as np

from kernelrig.choices.values import values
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
    flags,
    fresh,
    if_node,
    matrix,
    reversal,
    reversed_in_turn,
)
from kernelrig.ops.evaluate import Interpreter
from kernelrig.ops.flaws import with_input
from kernelrig.ops.sketch import constant
from kernelrig.ops.stateful_sketch import StatefulSketch


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    flag, *operands = inputs
    branch = node.options["then_subgraph_index" if flag.item() else "else_subgraph_index"]
    return Interpreter.of(state).call(branch, operands)


def _branch(c: Choices, kind: str, operands: list[Tensor]) -> Graph:
    """The first operand is the flag for a nested IF."""
    inputs = fresh(operands)
    flag, *data = inputs
    nodes: list[Node] = []
    if kind == "nested":
        nodes.append(if_node(flag, data, reversal(data, 3), reversal(data, 2)))
        outputs = list(nodes[0].outputs)
    elif kind == "constant":
        outputs = [
            replace(x, data=values(c.stream / "constant" / i, "bits", x.type, x.shape))
            for i, x in enumerate(data)
        ]
    else:
        times = ("unchanged", "one_node", "two_nodes").index(kind)
        outputs = [reversed_in_turn(x, times, nodes) for x in data]
    return Graph(tuple(nodes), inputs, tuple(outputs))


def draw(c: Choices) -> Draft:
    series = StatefulSketch(c, 4, enough=2)
    shape = (1,) * c.between("condition_rank", 0, 1)
    conditions = flags(c, "condition", series.invokes, shape)
    dtype = c.cycle("dtype", DTYPES)
    if c.flag("constant_condition", 10):
        flag = Tensor("bool", shape, data=conditions[0])
    else:
        flag = series.feed("bool", conditions)
    operands = [series.input("inner_condition", "bool", (), patterns=("bits",))]
    for i in range(c.between("operands", 1, 3)):
        operands.append(series.moved_input(f"operand_{i}", dtype, matrix(c, f"operand_{i}")))
    kinds = ["one_node", "unchanged", "two_nodes", "constant", "nested"]
    then = c.pick("then_branch", kinds)
    otherwise = c.pick("else_branch", [kind for kind in kinds if kind != then])
    branches = (_branch(c, kind, operands) for kind in (then, otherwise))
    nodes = [if_node(flag, operands, *branches)]
    outputs = list(nodes[0].outputs)
    # The memory of a tensor that is still needed must not be lent to a branch.
    if c.flag("operand_used_after", 40):
        outputs.append(reversed_in_turn(operands[1], 1, nodes))
    return series.draft(nodes, outputs)


def draw_invalid(c: Choices) -> Draft:
    conditions = {"two_conditions": np.ones(2, bool), "integer_condition": np.ones(1, np.int32)}
    condition = conditions[c.cycle("flaw", tuple(conditions))]
    return with_input(draw(c), 0, constant(condition))


IF = Operator("IF", draw, reference, draw_invalid, moves_data=True)
