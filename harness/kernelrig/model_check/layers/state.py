"""Cases that show a model's resource variables directly.

A model's output may hardly depend on them, so it is no evidence that they were kept.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kernelrig.cases.case import Case
from kernelrig.choices.stream import Stream
from kernelrig.model_check.files.inputs import seeded
from kernelrig.model_check.files.load import is_tied
from kernelrig.model_check.layers.parts import layer_case, whole_case
from kernelrig.model_check.layers.trace import Trace
from kernelrig.ops import Draft
from kernelrig.tflite import Graph, Node, Tensor
from kernelrig.tflite.rewriting import substituted

_FEWEST_STEPS = 3


def state_case(trace: Trace, index: int) -> Case | None:
    """The layers that share variables, without the others. Its outputs are what this one does.

    Assigned values are made up, since a real one may be what the variable held already. None if
    no step runs all of those layers, or the outputs would be the same without this one.
    """
    layers = trace.model.graph.nodes
    tied = [i for i, node in enumerate(layers) if is_tied(node)]
    steps = list(trace.steps[tied[-1]])
    steps += steps[-1:] * (_FEWEST_STEPS - len(steps))
    nodes = [_with_other_first_values(layers[i]) for i in tied]
    place = tied.index(index)
    reads = _reads_of(nodes[place])
    nodes[place + 1 : place + 1] = reads
    results = (t for node in (nodes[place], *reads) for t in node.outputs)
    outputs = tuple(tensor for tensor in results if tensor.type != "resource")
    if not steps or not outputs:
        return None

    written = {tensor for node in nodes for tensor in node.outputs}
    read = dict.fromkeys(tensor for node in nodes for tensor in node.inputs if tensor)
    fed = tuple(t for t in read if t.data is None and not t.variable and t not in written)
    # What an IF or a WHILE takes decides which way it goes, and so must stay as it was.
    steering = {tensor for node in nodes if node.subgraphs for tensor in node.inputs}
    inputs = tuple(
        tuple(
            trace.values[step][t] if t in steering else seeded(Stream(f"state/{number}/{i}"), t)
            for i, t in enumerate(fed)
        )
        for number, step in enumerate(steps)
    )
    case = replace(layer_case(trace, index), draft=Draft(Graph(tuple(nodes), fed, outputs), inputs))
    if nodes[place].outputs:
        return case
    without = Graph((*nodes[:place], *nodes[place + 1 :]), fed, outputs)
    return case if _bits(case) != _bits(replace(case, draft=Draft(without, inputs))) else None


def whole_with_state(trace: Trace) -> Case | None:
    """The whole model, with what its variables hold after each invoke as further outputs."""
    case = whole_case(trace)
    graph = case.graph
    reads = list(_read_again(graph.graphs))
    if not reads or trace.aborts:
        return None
    shown = (node.output for node in reads if node.op == "READ_VARIABLE")
    graph = Graph((*graph.nodes, *reads), graph.inputs, (*graph.outputs, *shown))
    return replace(case, draft=replace(case.draft, graph=graph), stored_model=None)


def _reads_of(node: Node) -> list[Node]:
    """Nodes that read each variable which this one may have assigned."""
    if node.op == "ASSIGN_VARIABLE":
        return [_read(node.input(0), node.input(1))]
    return list(_read_again([each for called in node.subgraphs for each in called.graphs]))


def _read_again(graphs: Sequence[Graph]) -> Iterator[Node]:
    """A handle and a read for each variable that these graphs assign."""
    nodes = [node for graph in graphs for node in graph.nodes]
    handles = {node.output: node for node in nodes if node.op == "VAR_HANDLE"}
    assigned = {
        tuple(handle.options.items()): (handle, node.input(1))
        for node in nodes
        if node.op == "ASSIGN_VARIABLE" and (handle := handles.get(node.input(0)))
    }
    for handle, value in assigned.values():
        own = replace(handle.output)
        yield replace(handle, outputs=(own,))
        yield _read(own, value)


def _read(handle: Tensor, value: Tensor) -> Node:
    return Node("READ_VARIABLE", (handle,), (replace(value, data=None, variable=False),))


def _with_other_first_values(node: Node) -> Node:
    """A CALL_ONCE usually assigns zeros, which a variable holds anyway."""
    if node.op != "CALL_ONCE":
        return node
    (graph,) = node.subgraphs
    values = (each.input(1) for each in graph.nodes if each.op == "ASSIGN_VARIABLE")
    new = {
        tensor: replace(tensor, data=seeded(Stream(f"state/first/{i}"), tensor))
        for i, tensor in enumerate(values)
        if tensor.data is not None
    }
    return replace(node, options={"init_subgraph_index": substituted(graph, new)})


def _bits(case: Case) -> list[bytes]:
    return [array.tobytes() for step in case.outputs for array in step]
