"""What it means that a result depends on what memory held."""

import numpy as np

from kernelrig.cases.case import Case
from kernelrig.judge.compare import Difference, MisshapenError, as_arrays, element_bytes
from kernelrig.judge.facts import FillsDiffer
from kernelrig.judge.pattern import place_of
from kernelrig.outcome import FILLS, OUTPUT_FILLS, Outcome


def fills_differ(case: Case, outcome: Outcome) -> FillsDiffer:
    try:
        runs = [as_arrays(case, each) for each in (outcome.outputs, outcome.second_outputs)]
    except (MisshapenError, TypeError):
        # An invalid model's output may have a type that NumPy lacks.
        return FillsDiffer()
    for step, pair in enumerate(zip(*runs, strict=False)):
        for i, (first, second) in enumerate(zip(*pair, strict=True)):
            wrong = np.asarray((element_bytes(first) != element_bytes(second)).any(axis=-1))
            if wrong.any():
                return _traced(Difference(step, i, first, second, wrong), outcome)
    return FillsDiffer()


def _traced(between: Difference, outcome: Outcome) -> FillsDiffer:
    def shows(fills: tuple[int, int]) -> bool:
        pairs = zip((between.expected, between.actual), fills, strict=True)
        return all((element_bytes(run)[between.wrong] == fill).all() for run, fill in pairs)

    place = place_of(between, outcome.stores)
    if shows(OUTPUT_FILLS):
        return FillsDiffer(place, "unwritten")
    return FillsDiffer(place, "copied" if shows(FILLS) else "computed")
