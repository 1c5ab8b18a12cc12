"""A recurrent layer's reference, which is slow, computed once for each input and state.

A check asks for the same invoke several times: for the trace, the layer, its bound and the whole.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from kernelrig.numerics import Arithmetic
from kernelrig.ops import Inputs, State
from kernelrig.ops.operator import Reference
from kernelrig.ops.registry import Operators
from kernelrig.tflite import Array, Node

_SLOW = "UNIDIRECTIONAL_SEQUENCE_LSTM"
_MOST_ANSWERS = 1024


def remembering(operators: Operators) -> Operators:
    op = operators.get(_SLOW)
    if op is None or op.reference is None or isinstance(op.reference, _Remembered):
        return operators
    return {**operators, _SLOW: replace(op, reference=_Remembered(op.reference))}


class _Remembered:
    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self._answers: dict[object, tuple[Sequence[Array], State, list[Array]]] = {}

    def __call__(
        self, node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic
    ) -> Sequence[Array]:
        pairs = [(t, x) for t, x in zip(node.inputs, inputs, strict=True) if t and t.data is None]
        variables = [value for tensor, value in pairs if tensor.variable]
        arrays = (*(value for _, value in pairs), *state.values())
        content = hashlib.sha256(b"".join(array.tobytes() for array in arrays)).digest()
        key = node.inputs, node.outputs, arithmetic, content
        if key not in self._answers:
            results = self._reference(node, inputs, state, arithmetic)
            if len(self._answers) < _MOST_ANSWERS:
                self._answers[key] = results, dict(state), [each.copy() for each in variables]
            return results
        results, later_state, later_variables = self._answers[key]
        state.update(later_state)
        for variable, value in zip(variables, later_variables, strict=True):
            variable[...] = value
        return results
