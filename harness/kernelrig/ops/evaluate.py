"""A whole graph through the references."""

import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kernelrig.numerics import Arithmetic
from kernelrig.ops.operator import Draft, Inputs, NoReferenceError, State
from kernelrig.ops.registry import Operators
from kernelrig.tflite import Array, Graph, Node, Tensor
from kernelrig.tflite.graph import storage

Values = dict[Tensor | None, Any]

ABORT = 15
"""kTfLiteAbort, the status with which a node ends an invoke early and on purpose."""


class AbortError(Exception):
    """Raised by a reference that gives these outputs, after which no other node runs."""

    def __init__(self, outputs: Sequence[Array]) -> None:
        self.outputs = outputs


class Interpreter:
    """All that a model keeps from one invoke to the next. A reset starts a new one."""

    def __init__(self, operators: Operators, arithmetic: Arithmetic) -> None:
        self._operators = operators
        self._arithmetic = arithmetic
        self._states: dict[tuple[Graph, int], State] = {}
        self._variables: dict[Tensor, Array] = {}
        self.handles: dict[tuple[str, str], int] = {}
        """A resource variable's number, by its container and name."""
        self.resources: dict[int, Array] = {}
        self.status = 0
        """Of the latest invoke."""

    @staticmethod
    def of(state: State) -> "Interpreter":
        """For a reference that calls a subgraph or uses a resource variable."""
        if not isinstance(state, _NodeState):
            raise ValueError("this operator runs only as part of a graph")
        return state.interpreter

    def invoke(self, graph: Graph, inputs: Sequence[Array]) -> Values:
        """A reference updates its variable inputs in place, as a kernel does."""
        self.status = 0
        values: Values = {None: None}
        for tensor in graph.tensors:
            if tensor.variable:
                values[tensor] = self._variables.get(tensor, real_zeros(tensor))
            elif tensor.data is not None:
                values[tensor] = tensor.data
        values |= zip(graph.inputs, inputs, strict=True)
        variables = [tensor for tensor in values if tensor and tensor.variable]
        values |= {tensor: values[tensor].copy() for tensor in variables}
        for index, node in enumerate(graph.nodes):
            self._run(node, self.state(graph, index), values)
            if self.status:
                break
        self._variables |= {tensor: values[tensor] for tensor in variables}
        return values

    def call(self, subgraph: Graph, inputs: Sequence[Array]) -> list[Array]:
        values = self.invoke(subgraph, inputs)
        if self.status:
            raise AbortError(())
        return [values[tensor] for tensor in subgraph.outputs]

    def state(self, graph: Graph, index: int) -> State:
        """Of the graph's node with that index."""
        return self._states.setdefault((graph, index), _NodeState(self))

    def _run(self, node: Node, state: State, values: Values) -> None:
        reference = self._operators[node.op].reference
        if reference is None:
            raise NoReferenceError(f"{node.op} has no reference")
        try:
            # Overflow to infinity and invalid operations are results like any other.
            with np.errstate(all="ignore"):
                results = reference(node, [values[t] for t in node.inputs], state, self._arithmetic)
        except AbortError as abort:
            self.status, results = ABORT, abort.outputs
        for tensor, result in zip(node.outputs, results, strict=not self.status):
            values[tensor] = _checked(node, tensor, np.asarray(result))


class _NodeState(dict[str, Array]):
    def __init__(self, interpreter: Interpreter) -> None:
        # A cycle would keep each case's arrays until the collector ran.
        self.interpreter: Interpreter = weakref.proxy(interpreter)


def evaluate(draft: Draft, operators: Operators, arithmetic: Arithmetic) -> Iterator[Values]:
    """The value of every tensor of the main graph, after each invoke in turn.

    An invoke that aborts gives none to the outputs of the nodes that it did not reach.
    """
    return (values for values, _ in _invokes(draft, operators, arithmetic))


def statuses(draft: Draft, operators: Operators) -> tuple[int, ...]:
    """What each invoke should return."""
    ops = {node.op for node in draft.graph.all_nodes}
    # No other operator aborts, so other models are spared the work.
    if "CIRCULAR_BUFFER" not in ops or not ops <= operators.keys():
        return (0,) * len(draft.inputs)
    return tuple(interpreter.status for _, interpreter in _invokes(draft, operators, Arithmetic()))


def bounds(draft: Draft, operators: Operators, arithmetic: Arithmetic) -> Iterator[Values]:
    """For each invoke, the bound of every float32 tensor whose operator has one."""
    for values, interpreter in _invokes(draft, operators, arithmetic):
        found: Values = {}
        for index, node in enumerate(draft.graph.nodes):
            bound = operators[node.op].bound
            for tensor in node.outputs:
                if bound is None or tensor.type != "float32" or tensor not in values:
                    continue
                if bound is carried:
                    found[tensor] = interpreter.state(draft.graph, index)["bound"]
                    continue
                with np.errstate(all="ignore"):
                    found[tensor] = bound(node, [values[t] for t in node.inputs], values[tensor])
        yield found


def carried(node: Node, inputs: Inputs, golden: Array) -> Array:
    """The `bound` of an operator whose error grows with its history.

    Its reference leaves the bound in `state["bound"]`, for `bounds`. Without that nothing is close.
    """
    return np.zeros(golden.shape)


def _invokes(
    draft: Draft, operators: Operators, arithmetic: Arithmetic
) -> Iterator[tuple[Values, Interpreter]]:
    for step, inputs in enumerate(draft.inputs):
        if step == 0 or step in draft.reset_before:
            interpreter = Interpreter(operators, arithmetic)
        yield interpreter.invoke(draft.graph, inputs), interpreter


def real_zeros(tensor: Tensor) -> Array:
    """What a variable holds at first."""
    return np.full(tensor.shape, tensor.zero_point, storage(tensor.type))


def _checked(node: Node, tensor: Tensor, result: Array) -> Array:
    if (result.dtype, result.shape) != (storage(tensor.type), tensor.shape):
        raise ValueError(
            f"the reference of {node.op} gives {result.dtype}{list(result.shape)} "
            f"where the model says {tensor.type}{list(tensor.shape)}"
        )
    return result
