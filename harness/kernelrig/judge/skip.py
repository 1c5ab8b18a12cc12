"""Whether the handshake or the target's `lacks` rules a case out."""

from collections.abc import Iterable

from kernelrig.cases.case import Case
from kernelrig.link.outcome import Engine
from kernelrig.model import Tensor
from kernelrig.targets.target import Lack


def why_skipped(case: Case, engine: Engine, lacks: Iterable[Lack]) -> str:
    """Empty if the case should run."""
    uses = [(node.op, _types(node.tensors)) for node in case.graph.all_nodes]
    for op, types in [(case.op, _types(case.graph.tensors)), *uses]:
        for lack in lacks:
            if lack.op in (None, op) and lack.type in (None, *types):
                return f"the target lacks {' in '.join(filter(None, (lack.op, lack.type)))}"
    if engine.kernels is None:
        return ""
    for op, types in uses:
        kernel = engine.kernels.get(op)
        if kernel is None:
            return f"the {engine.name} engine has no {op}"
        # A type that is wrong for the operator may be the very flaw of an invalid case.
        if not case.valid:
            types &= {case.dtype}
        if kernel.types is not None and (missing := types - kernel.types):
            return f"{op} of the {engine.name} engine has no {', '.join(sorted(missing))}"
    return ""


def _types(tensors: Iterable[Tensor]) -> set[str]:
    return {tensor.type for tensor in tensors}
