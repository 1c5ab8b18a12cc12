"""Guided search: varying the cases that reached new code, towards branches not yet taken."""

import hashlib
import itertools
import random
from collections.abc import Iterable, Iterator, Sequence

from kernelrig.cases.case import Case
from kernelrig.cases.draw import draw_case
from kernelrig.cases.folder import read_case
from kernelrig.cases.recipes import Recipe
from kernelrig.cases.selection import Selection
from kernelrig.cases.suite import Suite
from kernelrig.cases.varied import Varied
from kernelrig.coverage.reached import OpenBranch
from kernelrig.diagnose.variation import Parent, Variation
from kernelrig.errors import InputError
from kernelrig.results.folder import MAX_FAILURE_FOLDERS
from kernelrig.results.recorder import Recorder
from kernelrig.targets.target import BaseTarget

_VARIED_FOR_A_DRAWN_CASE = 4


class GuidedSearch:
    """Reads the recorder as the run goes on, so each recipe depends on the results so far."""

    def __init__(
        self, recorder: Recorder, target: BaseTarget, suite: Suite, selection: Selection, shard: int
    ) -> None:
        self._recorder, self._target, self._operators = recorder, target, suite.operators
        self._selection = selection
        self._random = random.Random(f"{suite.seed}/{shard}")
        self._numbers = itertools.count()
        self._parents: dict[str, Parent | None] = {}
        self._leads: list[tuple[Parent, OpenBranch]] = []
        self._weights: list[float] = []
        self._kept = 0

    def among(self, drawn: Iterable[Recipe]) -> Iterator[Recipe]:
        """Drawn cases go on too, since they reach what is far from every case that was kept."""
        tally = self._recorder.tallies[self._target.name]
        for recipe in drawn:
            yield recipe
            self._follow_results()
            for _ in range(_VARIED_FOR_A_DRAWN_CASE if self._leads else 0):
                ((parent, lead),) = self._random.choices(self._leads, cum_weights=self._weights)
                # A varied case can be replayed only from its folder, so each failure gets one.
                if tally.failed[parent.op] < MAX_FAILURE_FOLDERS:
                    yield self._varied(parent, lead.constants)

    def _follow_results(self) -> None:
        name = self._target.name
        if self._kept == len(self._recorder.corpus[name]):
            return
        self._kept = len(self._recorder.corpus[name])
        leads = ((self._parent(lead.case), lead) for lead in self._recorder.reached[name].leads())
        self._leads = [(parent, lead) for parent, lead in leads if parent]
        # The branch that was reached last is the likeliest step on the way to more. But a way may
        # also begin in code that every case reaches, so half of the tries go to all alike.
        ages = range(len(self._leads), 0, -1)
        self._weights = list(itertools.accumulate(age**-1.5 + 2.5 / len(ages) for age in ages))

    def _parent(self, name: str) -> Parent | None:
        if name not in self._parents:
            folder = self._recorder.corpus[self._target.name].get(name)
            self._parents[name] = None
            if folder and (case := read_case(folder, self._operators)).origin and case.valid:
                try:
                    _, domains = draw_case(self._operators, case.op, case.origin, given=case.params)
                except InputError:
                    return None
                sizes = tuple(name for name, domain in domains.items() if domain.stretches_to)
                free = {n: d for n, d in domains.items() if n in sizes or len(d.values) > 1}
                self._parents[name] = Parent(
                    case.op, case.origin, case.params, free, sizes, _ends(case)
                )
        return self._parents[name]

    def _varied(self, parent: Parent, constants: Sequence[int]) -> Varied:
        variation = Variation(parent, self._random)
        # Some changes take only together with another that alone would reach nothing new.
        kind = self._random.random() if constants else 1
        if kind > 0.5:
            variation.wander()
        if kind < 0.8:
            variation.aim_at(constants)
        text = ascii((next(self._numbers), variation.given)).encode()
        selection = self._selection.inside(self._target.conditions.get(parent.op))
        suffix = f"+{hashlib.sha256(text).hexdigest()[:12]}"
        return Varied(parent.op, variation.origin, variation.given, parent.sizes, selection, suffix)


def _ends(case: Case) -> dict[int, int]:
    for first in case.draft.inputs[0][:1]:
        if first.dtype.kind == "i" and first.size > 5:
            return {position: int(first.flat[position]) for position in (0, 1, 2, 3, -1)}
    return {}
