"""The golden value of every tensor of a model, as far as our references reach."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelrig.cases.case import Steps
from kernelrig.cases.folder import MAX_STEPS
from kernelrig.choices.stream import Stream
from kernelrig.diagnose.model.inputs import seeded, seeded_inputs
from kernelrig.diagnose.model.load import (
    MAX_WORKING_BYTES,
    Model,
    dynamic_shape,
    label,
    takes_run_time_sizes,
)
from kernelrig.errors import InputError
from kernelrig.model import Array, Node
from kernelrig.model.graph import storage
from kernelrig.model.work import working_bytes
from kernelrig.numerics import Arithmetic
from kernelrig.ops import Inputs, State
from kernelrig.ops.evaluate import AbortError, Interpreter, Values
from kernelrig.ops.limits import OversizeError
from kernelrig.ops.registry import Operators

STATEFUL_STEPS = 8
_MOST_STATEFUL_STEPS = 64


@dataclass(frozen=True, eq=False)
class Trace:
    model: Model
    operators: Operators
    inputs: Steps
    values: Sequence[Values]
    """For each step. After a layer that has no reference, they start again from seeded ones."""
    steps: Sequence[Sequence[int]]
    """For each layer, those in which it ran."""
    gaps: dict[int, str]
    """Why there is no reference, for the layers that have none."""
    is_stateful: bool

    @property
    def aborts(self) -> bool:
        return len(self.steps[-1]) < len(self.inputs)


def trace_model(
    model: Model,
    operators: Operators,
    given: Steps,
    seed: int,
    steps: int | None,
) -> Trace:
    """Without `steps`, a stateful model gets enough of them to run its last layer twice."""

    def traced(count: int) -> Trace:
        size = count * working_bytes(model.graph)
        if count > MAX_STEPS or size > MAX_WORKING_BYTES:
            raise InputError(
                f"{count} steps of {model.path} hold {size} bytes of tensors, and the limits are "
                f"{MAX_STEPS} steps and {MAX_WORKING_BYTES} bytes: give fewer --steps"
            )
        inputs = tuple(given[step % len(given)] for step in range(count if given else 0))
        return _Tracer(model, operators).run(inputs or seeded_inputs(model.graph, seed, count))

    trace = traced(steps or len(given) or 1)
    if steps or len(given) > 1 or not trace.is_stateful:
        return trace
    trace = traced(STATEFUL_STEPS)
    while len(trace.steps[-1]) < 2 and len(trace.inputs) < _MOST_STATEFUL_STEPS:
        trace = traced(2 * len(trace.inputs))
    return trace


class _Tracer:
    """Stands between the interpreter and each reference."""

    def __init__(self, model: Model, operators: Operators) -> None:
        self._model, self._operators = model, operators
        self._indices = {id(node): index for index, node in enumerate(model.graph.nodes)}
        self._ran: dict[int, list[int]] = defaultdict(list)
        self._gaps: dict[int, str] = {}
        self._values: list[Values] = []
        self._keeps_state = False

    def run(self, inputs: Steps) -> Trace:
        graph = self._model.graph
        # The interpreter asks an operator for nothing but its reference.
        stand_in = replace(next(iter(self._operators.values())), reference=self._reference)
        stand_ins = {node.op: stand_in for node in graph.all_nodes}
        interpreter = Interpreter(stand_ins, Arithmetic())
        for step in inputs:
            self._values.append(interpreter.invoke(graph, step))
        has_variables = any(t.variable for each in graph.graphs for t in each.tensors)
        is_stateful = self._keeps_state or has_variables or bool(interpreter.handles)
        steps = [self._ran[index] for index in range(len(graph.nodes))]
        return Trace(
            self._model, self._operators, inputs, self._values, steps, self._gaps, is_stateful
        )

    def _reference(
        self, node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic
    ) -> Sequence[Array]:
        index = self._indices.get(id(node))
        if index is None:
            return self._computed(node, inputs, state)
        self._ran[index].append(len(self._values))
        try:
            return self._computed(node, inputs, state)
        except AbortError:
            self._keeps_state = True
            raise
        except OversizeError as error:
            raise InputError(f"{self._model.path}, {label(index, node)}: {error}") from None
        except Exception as error:
            if isinstance(error, _OtherShapeError) and takes_run_time_sizes(node):
                raise InputError(f"{self._model.path} {dynamic_shape(index, node)}") from None
            reason = f"the reference of {node.op} does not cover it ({error!r})"
            self._gaps.setdefault(index, str(error) if isinstance(error, _GapError) else reason)
        stream = Stream(f"gap/{index}/{len(self._values)}")
        return [seeded(stream / i, tensor) for i, tensor in enumerate(node.outputs)]

    def _computed(self, node: Node, inputs: Inputs, state: State) -> Sequence[Array]:
        for each in (*(inner for graph in node.subgraphs for inner in graph.all_nodes), node):
            op = self._operators.get(each.op)
            if op is None or op.reference is None:
                raise _GapError(f"there is no reference for {each.op}")
        assert op and op.reference
        given = list(filter(None, node.inputs))
        has_int_weights = any(t.quantisation and t.type in ("int8", "uint8", "int4") for t in given)
        if has_int_weights and any(t.type == "float32" for t in given):
            raise _GapError(
                f"there is no reference for a hybrid {node.op} (quantised weights only)"
            )
        results = [np.asarray(each) for each in op.reference(node, inputs, state, Arithmetic())]
        self._keeps_state |= bool(state.keys() - {"bound"})
        for tensor, result in zip(node.outputs, results, strict=True):
            if result.shape != tensor.shape:
                raise _OtherShapeError(
                    f"the reference of {node.op} gives the shape {list(result.shape)} where the "
                    f"model says {list(tensor.shape)}"
                )
            if result.dtype != storage(tensor.type):
                raise _GapError(f"there is no reference for {node.op} in {tensor.type}")
        return results


class _GapError(Exception):
    pass


class _OtherShapeError(_GapError):
    pass
