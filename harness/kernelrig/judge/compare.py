"""Which elements of a device's outputs are not the golden ones."""

from dataclasses import dataclass

import numpy as np

from kernelrig.cases.case import Case, Steps
from kernelrig.link.outcome import Outcome, Outputs
from kernelrig.model import Array
from kernelrig.model.graph import storage
from kernelrig.numerics import Arithmetic


class MisshapenError(Exception):
    """Outputs that cannot be compared element by element."""


@dataclass(frozen=True)
class Difference:
    step: int
    output: int
    expected: Array
    actual: Array
    wrong: Array
    """True for each element that differs."""

    @property
    def place(self) -> str:
        return f"output {self.output} of step {self.step}"

    @property
    def first(self) -> list[int]:
        return [int(i) for i in np.unravel_index(np.argmax(self.wrong), self.wrong.shape)]

    def describe(self) -> str:
        changed: Array = element_bytes(self.expected) ^ element_bytes(self.actual)
        bits = int(np.unpackbits(changed[self.wrong]).sum())
        expected, actual = (_shown(array, self.first) for array in (self.expected, self.actual))
        return (
            f"{self.wrong.sum()} of {self.wrong.size} elements differ ({bits} "
            f"bit{'s' if bits > 1 else ''}) in {self.place}; first at {self.first}: "
            f"expected {expected}, got {actual}"
        )


def element_bytes(array: Array) -> Array:
    """With one more axis, along which lie the bytes of an element, lowest first."""
    return np.frombuffer(array.tobytes(), np.uint8).reshape(*array.shape, array.itemsize)


def _shown(array: Array, index: list[int]) -> str:
    return f"{array[tuple(index)]!s} (0x{element_bytes(array)[tuple(index)][::-1].tobytes().hex()})"


def as_arrays(case: Case, outputs: Outputs) -> Steps:
    """Raises MisshapenError unless each output has the type, shape and size of the model's."""
    steps = []
    for step, found in enumerate(outputs):
        if len(found) != len(case.graph.outputs):
            wanted = len(case.graph.outputs)
            raise MisshapenError(
                f"step {step} has {len(found)} outputs where the model has {wanted}"
            )
        arrays = []
        for i, (output, tensor) in enumerate(zip(found, case.graph.outputs, strict=True)):
            dtype = storage(tensor.type)
            size = tensor.size * dtype.itemsize
            if (output.type, output.shape, len(output.data)) != (tensor.type, tensor.shape, size):
                raise MisshapenError(
                    f"output {i} of step {step} is {output.type}{list(output.shape[:16])} in "
                    f"{len(output.data)} bytes where the model says "
                    f"{tensor.type}{list(tensor.shape)} in {size}"
                )
            arrays.append(np.frombuffer(output.data, dtype).reshape(tensor.shape))
        steps.append(tuple(arrays))
    return tuple(steps)


def differences(case: Case, expected: Steps, actual: Steps) -> list[Difference]:
    """Bit for bit, except that any computed NaN equals any other."""
    if len(actual) != len(expected):
        raise MisshapenError(f"{len(actual)} of the {len(expected)} steps gave outputs")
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
    if outcome is None or outcome.ending != "ran":
        return None
    try:
        found = differences(case, case.expected(arithmetic), as_arrays(case, outcome.outputs))
    except MisshapenError:
        return None
    with np.errstate(all="ignore"):
        errors = [np.abs(d.actual.astype(complex) - d.expected)[d.wrong].max() for d in found]
    largest = float(np.max([0, *errors]))
    return largest if np.isfinite(largest) else None
