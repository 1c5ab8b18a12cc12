"""Which arithmetic reproduces the output that a user's own firmware gave."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kernelrig.cases.case import Steps
from kernelrig.diagnose.model.desktop import litert, on_litert
from kernelrig.diagnose.model.load import describe
from kernelrig.diagnose.model.parts import whole_case
from kernelrig.diagnose.model.printed import Printed, read_printed
from kernelrig.diagnose.model.trace import Trace
from kernelrig.errors import InputError
from kernelrig.judge import variants
from kernelrig.judge.compare import MisshapenError, as_arrays
from kernelrig.model import Array, Tensor
from kernelrig.model.graph import limits, storage
from kernelrig.numerics import Arithmetic


@dataclass(frozen=True)
class Candidate:
    name: str
    differing: int
    largest: float
    """In the units of the observed values."""


def candidates(trace: Trace, path: Path) -> list[Candidate]:
    """TFLM's default arithmetic first. The file has every step's outputs, or the last one's."""
    printed = read_printed(path)
    outputs, steps = trace.model.graph.outputs, len(trace.inputs)
    size = sum(tensor.size for tensor in outputs)
    if printed.values.size not in (size, size * steps):
        each = f", or {size * steps} in all {steps} steps" * (steps > 1)
        raise InputError(
            f"{path} has {printed.values.size} numbers, and the model's output "
            f"({', '.join(map(describe, outputs))}) has {size}{each}: keep only the output's "
            "values, with a point for decimals"
        )
    tensors = outputs * (printed.values.size // size)
    ends = np.cumsum([tensor.size for tensor in tensors])[:-1]
    pieces = zip(np.split(printed.values, ends), np.split(printed.slack, ends), strict=True)
    parts = [Printed(values, slack, printed.notation) for values, slack in pieces]
    computed = {
        name: [array for step in arrays for array in step][-len(tensors) :]
        for name, arrays in _computed(trace)
    }

    def read_as(is_real: bool) -> list[Candidate]:
        seen = [_meaning(path, *pair, is_real) for pair in zip(parts, tensors, strict=True)]
        found = []
        for name, arrays in computed.items():
            triples = zip(seen, arrays, tensors, strict=True)
            errors = np.concatenate([_errors(*each, is_real) for each in triples])
            found.append(Candidate(name, int(np.count_nonzero(errors)), float(errors.max())))
        return found

    if printed.notation != "real":
        return read_as(False)
    # `1.00` is a dequantised value, but `-1.28e+02` may well be a stored one.
    found = read_as(True)
    if all(each.differing for each in found) and (printed.values == np.rint(printed.values)).all():
        return read_as(False)
    return found


def _meaning(path: Path, printed: Printed, tensor: Tensor, is_real: bool) -> Printed:
    """`is_real` takes the numbers for dequantised values, and not for the stored ones."""
    dtype, values = storage(tensor.type), printed.values
    if printed.notation == "bits":
        # printf widens a negative int8 to 0xffffff80.
        values = (
            (values % 256.0**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype).astype(float)
        )
        return replace(printed, values=values)
    if dtype.kind not in "iu" or (is_real and tensor.quantisation):
        return printed
    low, high = limits(tensor.type)
    if (beyond := values[(values < low) | (values > high)]).size:
        raise InputError(
            f"{path} has {beyond[0]:g}, which the output's type {tensor.type} cannot hold: print "
            "the values in that type"
        )
    return replace(printed, slack=np.zeros(values.size))


def _errors(seen: Printed, computed: Array, tensor: Tensor, is_real: bool) -> Array:
    """Zero where the two agree as far as the digits go."""
    values = computed.astype(float).ravel()
    with np.errstate(all="ignore"):
        slack = seen.slack * (1 + 1e-9)
        if is_real and tensor.quantisation and computed.dtype.kind != "f":
            values = (values - tensor.zero_point) * tensor.scale
            # The firmware may have dequantised in float32 or in float64.
            slack = slack + np.abs(values) * 2.0**-23
        errors = np.abs(values - seen.values)
        if computed.dtype == np.float32:
            # The shortest digits that name a float32 need not be the nearest.
            errors[seen.values.astype(np.float32) == values] = 0
        same = (
            (errors <= slack) | (values == seen.values) | np.isnan(values) & np.isnan(seen.values)
        )
    return np.where(same, 0, np.nan_to_num(errors, nan=np.inf, posinf=np.inf))


def _computed(trace: Trace) -> Iterator[tuple[str, Steps]]:
    case, default = whole_case(trace), Arithmetic()
    if not trace.gaps:
        yield "TFLM's default arithmetic", case.outputs
        seen = {_bits(case.outputs)}
        for other in default.alternatives(variants.settings_of(case)):
            outputs = case.expected(other)
            # Most combinations only repeat what fewer variants gave.
            if len(other.variants ^ default.variants) == 1 or _bits(outputs) not in seen:
                yield f"TFLM with {' and '.join(other)}", outputs
            seen.add(_bits(outputs))
    for kernels in ("reference", "default"):
        with litert(kernels) as device, contextlib.suppress(MisshapenError):
            outcome = on_litert(device, case)
            if outcome.stop is None:
                yield f"LiteRT's {kernels} kernels", as_arrays(case, outcome.outputs)


def _bits(steps: Steps) -> bytes:
    return b"".join(array.tobytes() for step in steps for array in step)
