"""Which elements of a device's outputs are not the golden ones."""

from dataclasses import dataclass

import numpy as np

from kernelrig.cases.case import Case, Steps
from kernelrig.judge.facts import Form, WrongCount, WrongForm
from kernelrig.numerics import Arithmetic
from kernelrig.outcome import Outcome, Outputs
from kernelrig.tflite import Array
from kernelrig.tflite.graph import storage


class MisshapenError(Exception):
    """Outputs that cannot be compared element by element."""

    def __init__(self, facts: WrongCount | WrongForm) -> None:
        self.facts = facts


@dataclass(frozen=True)
class Difference:
    step: int
    output: int
    expected: Array
    actual: Array
    wrong: Array
    """True for each element that differs."""


def element_bytes(array: Array) -> Array:
    """With one more axis, along which lie the bytes of an element, lowest first."""
    return np.frombuffer(array.tobytes(), np.uint8).reshape(*array.shape, array.itemsize)


def as_arrays(case: Case, outputs: Outputs) -> Steps:
    """Raises MisshapenError unless each output has the type, shape and size of the model's."""
    steps = []
    for step, found in enumerate(outputs):
        if len(found) != len(case.graph.outputs):
            raise MisshapenError(WrongCount(step, len(found), len(case.graph.outputs)))
        arrays = []
        for i, (output, tensor) in enumerate(zip(found, case.graph.outputs, strict=True)):
            dtype = storage(tensor.type)
            size = tensor.size * dtype.itemsize
            if (output.type, output.shape, len(output.data)) != (tensor.type, tensor.shape, size):
                form = Form(output.type, output.shape[:16], len(output.data))
                raise MisshapenError(
                    WrongForm(step, i, form, Form(tensor.type, tensor.shape, size))
                )
            arrays.append(np.frombuffer(output.data, dtype).reshape(tensor.shape))
        steps.append(tuple(arrays))
    return tuple(steps)


def differences(case: Case, expected: Steps, actual: Steps) -> list[Difference]:
    """Bit for bit, except that any computed NaN equals any other."""
    if len(actual) != len(expected):
        raise MisshapenError(WrongCount(None, len(actual), len(expected)))
    found = []
    for step, pair in enumerate(zip(expected, actual, strict=True)):
        for i, (golden, seen) in enumerate(zip(*pair, strict=True)):
            if golden.tobytes() == seen.tobytes():
                continue
            wrong = (element_bytes(golden) != element_bytes(seen)).any(axis=-1)
            if golden.dtype.kind == "f" and _computes(case):
                wrong = wrong & ~(np.isnan(golden) & np.isnan(seen))
            if wrong.any():
                found.append(Difference(step, i, golden, seen, np.asarray(wrong)))
    return found


def _computes(case: Case) -> bool:
    known = (case.operators.get(node.op) for node in case.graph.all_nodes)
    return any(op is not None and not op.moves_data for op in known)


def largest_error(case: Case, outcome: Outcome | None, arithmetic: Arithmetic) -> float | None:
    """In stored units. None if there is nothing to compare, or the error is not finite."""
    if outcome is None or outcome.stop:
        return None
    try:
        found = differences(case, case.expected(arithmetic), as_arrays(case, outcome.outputs))
    except MisshapenError:
        return None
    with np.errstate(all="ignore"):
        errors = [np.abs(d.actual.astype(complex) - d.expected)[d.wrong].max() for d in found]
    largest = float(np.max([0, *errors]))
    return largest if np.isfinite(largest) else None
