"""Trying smaller cases on the live target, within a budget."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from kernelrig.cases.case import Case
from kernelrig.cases.recipes import AtHand, Recipe
from kernelrig.diagnose.condition import Probe
from kernelrig.errors import InputError
from kernelrig.judge.verdict import Judgement, Verdict
from kernelrig.outcome import Outcome
from kernelrig.results.record import Result
from kernelrig.workers.crew import Crew

MAX_RUNS = 200


class SpentError(Exception):
    """There is no time, or no run, left."""


@dataclass(frozen=True)
class Failure:
    case: Case
    judgement: Judgement
    outcome: Outcome


def last_start(crew: Crew, verdict: Verdict, seconds: float) -> float:
    """A case is never cut short, so none may start later than this unless it has time to hang."""
    return time.monotonic() + seconds - 2 * crew.target.timeout * (verdict == "hang")


class Trials:
    """Keeps the latest case that failed as `first` did. Records no result."""

    def __init__(
        self, crew: Crew, first: Result, seconds: float, excuse: Callable[[Result], str | None]
    ) -> None:
        self.runs = 0
        self.best: Failure | None = None
        self.best_recipe: Recipe | None = None
        self.probes: list[Probe] = []
        self._crew, self._first, self._excuse = crew, first, excuse
        self._tried: set[str] = set()
        self._deadline = last_start(crew, first.verdict, seconds)

    def check_time(self) -> None:
        if self.runs >= MAX_RUNS or time.monotonic() >= self._deadline:
            raise SpentError

    def fails(self, case: Case, recipe: Recipe, is_probe: bool = False) -> bool:
        """`recipe` makes `case`. A known failure is not tried, lest one bug shrink into another."""
        self.check_time()
        try:
            if self._excuse(replace(self._first, params=dict(case.params))):
                return False
            if case.digest in self._tried:
                # Other choices made the same bytes.
                if self.best and self.best.case.digest == case.digest:
                    self.best, self.best_recipe = replace(self.best, case=case), recipe
                    return True
                return False
            judgement, outcome, _ = self._crew.trial(AtHand(case, recipe))
        except InputError:
            return False
        self.runs += 1
        self._tried.add(case.digest)
        fails = judgement.verdict == self._first.verdict
        if fails and outcome:
            self.best, self.best_recipe = Failure(case, judgement, outcome), recipe
        if is_probe and (fails or judgement.verdict in ("exact", "close")):
            self.probes.append((case.params, fails))
        return fails


def input_elements(case: Case) -> int:
    """Of one invoke, constants apart."""
    return sum(abs(tensor.size) for tensor in case.graph.inputs)
