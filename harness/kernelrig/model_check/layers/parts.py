"""A traced model's parts as cases: one layer, the first so many, or the whole."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from kernelrig.cases.case import Case
from kernelrig.choices import Value
from kernelrig.model_check.files.load import is_tied
from kernelrig.model_check.layers.trace import Trace
from kernelrig.ops import Draft
from kernelrig.ops.evaluate import Values
from kernelrig.tflite import Graph, Node, Tensor
from kernelrig.tflite.graph import storage
from kernelrig.tflite.rewriting import holds_reals, substituted

WHOLE = "MODEL"
"""In place of an operator's name."""


def separable(trace: Trace) -> list[int]:
    """The layers that can be checked alone."""
    nodes = enumerate(trace.model.graph.nodes)
    return [i for i, node in nodes if i not in trace.gaps and trace.steps[i] and not is_tied(node)]


def layer_case(trace: Trace, index: int, values: Sequence[Values] = ()) -> Case:
    """On the golden inputs, unless others are given, of each step in which the layer runs."""
    node = trace.model.graph.nodes[index]
    steps = [(values or trace.values)[step] for step in trace.steps[index]]
    draft = _cut(trace, [node], node.outputs, steps, aborts=False)
    dtype = _main_type([*filter(None, node.inputs), *node.outputs])
    params: dict[str, Value] = {"layer": index, "dtype": dtype}
    for kind, tensors in (("input", node.inputs), ("output", node.outputs)):
        shapes = {i: "x".join(map(str, t.shape)) for i, t in enumerate(tensors) if t}
        params |= {f"{kind}_{i}_shape": shape for i, shape in shapes.items()}
    for name, value in node.options.items():
        if type(value) in (bool, int, str):
            params.setdefault(name.casefold(), value)
    label = f"{trace.model.name}-layer-{index:02}"
    case = Case(label, node.op, dtype, params, draft, trace.operators)
    return _without_goldens(case) if index in trace.gaps else case


def whole_case(trace: Trace) -> Case:
    """The user's own bytes, unless they would leave part of the output undefined."""
    graph = trace.model.graph
    defined = _defined(trace, graph, trace.aborts)
    dtype = _main_type([*graph.inputs, *graph.outputs])
    params: dict[str, Value] = {"dtype": dtype, "layers": len(graph.nodes)}
    draft = Draft(defined, trace.inputs)
    case = Case(f"{trace.model.name}-whole", WHOLE, dtype, params, draft, trace.operators)
    case = replace(case, stored_model=trace.model.data) if defined is graph else case
    return _without_goldens(case) if trace.gaps else case


def _without_goldens(case: Case) -> Case:
    """It can show only whether the device runs it. Zeros stand in for the right outputs."""
    zeros = tuple(np.zeros(tensor.shape, storage(tensor.type)) for tensor in case.graph.outputs)
    outputs = (zeros,) * len(case.draft.inputs)
    return replace(case, golden="given", stored_outputs=outputs, operators={})


def prefix_case(trace: Trace, length: int) -> Case:
    """Its outputs are all that later layers read, so each tensor lives as long as in the whole."""
    graph = trace.model.graph
    first, later = graph.nodes[:length], graph.nodes[length:]
    needed = {*graph.outputs, *(tensor for node in later for tensor in node.inputs)}
    live = [t for node in first for t in node.outputs if t in needed and t.type != "resource"]
    draft = _cut(trace, first, live, trace.values, trace.aborts)
    whole = whole_case(trace)
    label = f"{trace.model.name}-first-{length}-layers"
    return Case(
        label, WHOLE, whole.dtype, {**whole.params, "layers": length}, draft, whole.operators
    )


def _main_type(tensors: Sequence[Tensor]) -> str:
    ranked = sorted(tensors, key=lambda tensor: (tensor.data is not None, not holds_reals(tensor)))
    return ranked[0].type if ranked else "resource"


def _cut(
    trace: Trace,
    nodes: Sequence[Node],
    outputs: Iterable[Tensor],
    steps: Sequence[Values],
    aborts: bool,
) -> Draft:
    written = {tensor for node in nodes for tensor in node.outputs}
    read = dict.fromkeys(tensor for node in nodes for tensor in node.inputs if tensor)
    fed = tuple(t for t in read if t.data is None and not t.variable and t not in written)
    graph = _defined(trace, Graph(tuple(nodes), fed, tuple(outputs)), aborts)
    return Draft(graph, tuple(tuple(values[tensor] for tensor in fed) for values in steps))


def _defined(trace: Trace, graph: Graph, aborts: bool) -> Graph:
    """What an invoke may leave unwritten by design becomes a variable, which starts as zero."""
    ops = ((node, trace.operators.get(node.op)) for node in graph.nodes)
    unwritten = [t for node, op in ops if op and op.keeps_output for t in node.outputs]
    unwritten += graph.outputs if aborts else ()
    new = {tensor: replace(tensor, variable=True) for tensor in unwritten if not tensor.variable}
    return substituted(graph, new) if new else graph
