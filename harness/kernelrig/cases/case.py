"""A model, its steps with their goldens, and the choices that made it."""

import functools
import hashlib
from dataclasses import dataclass
from typing import Literal

from kernelrig.choices import Params
from kernelrig.model import Array, Graph
from kernelrig.numerics import Arithmetic
from kernelrig.ops import Draft
from kernelrig.ops.evaluate import evaluate
from kernelrig.ops.registry import Operators

Steps = tuple[tuple[Array, ...], ...]
"""For each invoke, one array for each input or each output of the graph."""


@dataclass(frozen=True, eq=False)
class Case:
    id: str
    op: str
    dtype: str
    params: Params
    model: bytes
    draft: Draft
    outputs: Steps
    """Under the default arithmetic. An invalid case has none: its right answer is a refusal."""
    operators: Operators
    valid: bool = True
    golden: Literal["reference", "given"] = "reference"
    remark: str = ""
    """What to know about this case's goldens if it fails."""

    @property
    def graph(self) -> Graph:
        return self.draft.graph

    @functools.cached_property
    def digest(self) -> str:
        """SHA-256 over the model, the resets and the inputs: the case's identity across runs."""
        digest = hashlib.sha256()
        parts = [self.model]
        for step, inputs in enumerate(self.draft.inputs):
            parts.append(b"reset, invoke" if step in self.draft.reset_before else b"invoke")
            parts += [array.tobytes() for array in inputs]
        for part in parts:
            digest.update(len(part).to_bytes(8, "little") + part)
        return digest.hexdigest()

    @property
    def settings(self) -> set[str]:
        """The arithmetic settings on which the goldens may depend: none, if a user gave them."""
        if self.golden == "given" or not self.valid:
            return set()
        return {name for node in self.graph.nodes for name in self.operators[node.op].settings}

    def expected(self, arithmetic: Arithmetic) -> Steps:
        if not arithmetic.variants or not self.settings:
            return self.outputs
        return goldens(self.draft, self.operators, arithmetic)


def goldens(draft: Draft, operators: Operators, arithmetic: Arithmetic) -> Steps:
    return tuple(
        tuple(values[tensor] for tensor in draft.graph.outputs)
        for values in evaluate(draft, operators, arithmetic)
    )
