"""VAR_HANDLE, READ_VARIABLE, ASSIGN_VARIABLE, and CALL_ONCE, which gives variables first values.

None of them shows anything alone, so their cases are small programs of the same form.
"""

import functools
from dataclasses import dataclass, replace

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
from kernelrig.ops.control.subgraphs import DTYPES, flags, fresh, if_node, matrix
from kernelrig.ops.evaluate import Interpreter, real_zeros
from kernelrig.ops.operator import Reference
from kernelrig.ops.stateful_sketch import StatefulSketch

_NAMES = {
    "unlike": ("a", "b", "c"),
    "prefixes": ("state", "state_1", "state_10"),
    "long": tuple(f"streaming/block/ring_buffer/states_{i}" for i in range(3)),
}


def handle(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """The same container and name mean the same variable, in any subgraph."""
    handles = Interpreter.of(state).handles
    key = node.options.get("container") or "", node.options.get("shared_name") or ""
    return [np.full(node.output.shape, handles.setdefault(key, len(handles)), np.int32)]


def read(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """Before any assignment, and after a reset, a variable stands for 0."""
    value = Interpreter.of(state).resources.get(inputs[0].item(), real_zeros(node.output))
    return [value.reshape(node.output.shape)]


def assign(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    Interpreter.of(state).resources[inputs[0].item()] = inputs[1].copy()
    return []


def call_once(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """Runs its subgraph in the first invoke, and again after a reset has cleared the variables."""
    if "done" not in state:
        Interpreter.of(state).call(node.options["init_subgraph_index"], [])
        state["done"] = np.array(True)
    return []


@dataclass(frozen=True)
class _Variable:
    options: dict[str, str]
    fed: Tensor
    """The graph input that is assigned to it."""

    def handle(self) -> Node:
        return Node("VAR_HANDLE", (), (Tensor("resource", ()),), self.options)

    def assigned(self, value: Tensor) -> list[Node]:
        found = self.handle()
        return [found, Node("ASSIGN_VARIABLE", (found.output, value), ())]

    def read(self, resource: Tensor) -> Node:
        return Node("READ_VARIABLE", (resource,), fresh([self.fed]))


def _initialiser(c: Choices, variables: list[_Variable]) -> Node:
    nodes = []
    for i, variable in enumerate(variables):
        first = values(c.stream / "first" / i, "bits", variable.fed.type, variable.fed.shape)
        nodes += variable.assigned(replace(variable.fed, data=first))
    return Node("CALL_ONCE", (), (), {"init_subgraph_index": Graph(tuple(nodes), (), ())})


def _assigned_if(flag: Tensor, variable: _Variable) -> Node:
    taken, ignored = fresh([variable.fed]), fresh([variable.fed])
    then = Graph(tuple(variable.assigned(*taken)), taken, taken)
    return if_node(flag, [variable.fed], then, Graph((), ignored, ignored))


def _draw(c: Choices, op: str) -> Draft:
    """Reads each variable, assigns an input to it, and may read it again."""
    dtype = c.cycle("dtype", DTYPES)
    series = StatefulSketch(c, 5, enough=3)
    names = _NAMES[c.pick("names", tuple(_NAMES))]
    container = {"container": c.pick("container", ("", "model"))}
    variables = [
        _Variable(
            container | {"shared_name": name},
            series.moved_input(f"value_{i}", dtype, matrix(c, f"value_{i}")),
        )
        for i, name in enumerate(names[: c.between("variables", 1, 3)])
    ]
    nodes = [_initialiser(c, variables)] if op == "CALL_ONCE" else []
    handles = [variable.handle() for variable in variables]
    nodes += handles

    def reads() -> list[Node]:
        return [v.read(found.output) for v, found in zip(variables, handles, strict=True)]

    if read_before := c.flag("read_before", 85) or op == "CALL_ONCE":
        nodes += reads()
    ways = ("same_handle", "other_handle", "in_branch")
    way = c.pick("assigned_by", ways if read_before else ways[:2])
    if way == "in_branch":
        flag = series.feed("bool", flags(c, "condition", series.invokes))
        nodes += [_assigned_if(flag, variable) for variable in variables]
    elif way == "other_handle":
        nodes += [node for v in reversed(variables) for node in v.assigned(v.fed)]
    else:
        pairs = zip(handles, variables, strict=True)
        nodes += [Node("ASSIGN_VARIABLE", (found.output, v.fed), ()) for found, v in pairs]
    if c.flag("read_after") or not read_before or series.invokes == 1:
        nodes += reads()
    return series.draft(nodes, [node.output for node in nodes if node.op == "READ_VARIABLE"])


def _operator(name: str, reference: Reference) -> Operator:
    return Operator(name, functools.partial(_draw, op=name), reference, moves_data=True)


VAR_HANDLE = _operator("VAR_HANDLE", handle)
READ_VARIABLE = _operator("READ_VARIABLE", read)
ASSIGN_VARIABLE = _operator("ASSIGN_VARIABLE", assign)
CALL_ONCE = _operator("CALL_ONCE", call_once)
