"""What it means that a result depends on what memory held."""

import numpy as np

from kernelrig.cases.case import Case
from kernelrig.judge.compare import Difference, MisshapenError, as_arrays, element_bytes
from kernelrig.judge.pattern import where
from kernelrig.link.outcome import FILLS, OUTPUT_FILLS, Outcome
from kernelrig.model import Array

_LEAD = "the result depends on what memory held before"


def explain_fills(case: Case, outcome: Outcome) -> str:
    try:
        runs = [as_arrays(case, each) for each in (outcome.outputs, outcome.second_outputs)]
    except (MisshapenError, TypeError):
        # An invalid model's output may have a type that NumPy lacks.
        return _LEAD
    for step, pair in enumerate(zip(*runs, strict=False)):
        for i, (first, second) in enumerate(zip(*pair, strict=True)):
            wrong = np.asarray((element_bytes(first) != element_bytes(second)).any(axis=-1))
            if wrong.any():
                return _describe(Difference(step, i, first, second, wrong))
    return _LEAD


def _describe(between: Difference) -> str:
    def shows(fills: tuple[int, int]) -> bool:
        runs: tuple[Array, Array] = between.expected, between.actual
        pairs = zip(runs, fills, strict=True)
        return all((element_bytes(run)[between.wrong] == fill).all() for run, fill in pairs)

    if shows(OUTPUT_FILLS):
        cause = "were never written"
    elif shows(FILLS):
        cause = "hold uninitialised memory"
    else:
        cause = "were computed from uninitialised or out-of-bounds memory"
    count = f"{between.wrong.sum()} of {between.wrong.size} elements"
    text = f"{_LEAD}: {count} of {between.place} {cause}; first at {between.first}"
    return "; ".join(filter(None, (text, where(between.wrong))))
