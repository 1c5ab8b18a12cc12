"""Whether the handshake or the target's `lacks` rules a case out."""

from collections.abc import Sequence

from kernelrig.cases.case import Case
from kernelrig.judge.causes import Unsupported
from kernelrig.model import Node
from kernelrig.outcome import Engine
from kernelrig.targets.target import Lack


def why_skipped(case: Case, engine: Engine, lacks: Sequence[Lack]) -> Unsupported | None:
    """None if the case should run."""
    nodes = case.graph.all_nodes
    uses = [(node.op, _main_types(case, node)) for node in nodes] if lacks else []
    if all(node.op != case.op for node in nodes):
        uses.append((case.op, {case.dtype, *(tensor.type for tensor in case.graph.outputs[:1])}))
    for op, types in uses:
        for lack in lacks:
            if lack.rules_out(op, types):
                return Unsupported("lacks", str(lack))
    if engine.kernels is None:
        return None
    for node in nodes:
        kernel = engine.kernels.get(node.op)
        if kernel is None:
            return Unsupported("kernel", node.op, node.op, engine.name)
        # A type that is wrong for the operator may be the very flaw of an invalid case.
        types = {t.type for t in node.tensors if case.valid or t.type == case.dtype}
        if kernel.types is not None and (missing := types - kernel.types):
            return Unsupported("type", ", ".join(sorted(missing)), node.op, engine.name)
    return None


def _main_types(case: Case, node: Node) -> set[str]:
    """Those of its data. An int16 convolution is not also int8 for its weights, but may be int4."""
    fed = [tensor.type for tensor in node.inputs if tensor and tensor.data is None]
    source = [case.dtype] if node.op == case.op else fed[:1]
    packed = [tensor.type for tensor in node.tensors if tensor.type == "int4"]
    return {*source, *packed, *(tensor.type for tensor in node.outputs)}
