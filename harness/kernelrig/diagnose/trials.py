"""Experiments on the live target, as generators, so that many can share its workers."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from kernelrig.cases.case import Case
from kernelrig.cases.recipes import AtHand, Recipe
from kernelrig.errors import InputError
from kernelrig.results.bug_report import Failure
from kernelrig.workers.worker import Trial

T = TypeVar("T")
Experiment = Generator[Sequence[Recipe], list[Trial | None], T]
"""It yields recipes, and is sent a trial for each, or None where there was no case to run."""


@dataclass(frozen=True)
class Reproducer:
    failure: Failure
    recipe: Recipe
    earlier: tuple[Recipe, ...] = ()
    """The cases that must run before it."""


class Shrinking:
    """Keeps the latest of ever smaller cases that failed as the first one did."""

    def __init__(
        self,
        first: Reproducer,
        attempt: Callable[[AtHand], Experiment[Trial | None]],
        most_runs: int,
    ) -> None:
        """`attempt` runs a case, and gives its trial only if it failed in that way."""
        self.best, self.runs = first, 0
        self.attempt, self.most_runs = attempt, most_runs
        self._tried: set[str] = set()

    @property
    def is_spent(self) -> bool:
        return self.runs >= self.most_runs

    def fails(self, case: Case, recipe: Recipe) -> Experiment[bool]:
        """`recipe` makes `case`."""
        try:
            digest = case.digest
        except InputError:
            return False
        judgement, outcome = self.best.failure.judgement, self.best.failure.outcome
        # Other choices may make the same bytes.
        if digest != self.best.failure.case.digest:
            if self.is_spent or digest in self._tried:
                return False
            self._tried.add(digest)
            self.runs += 1
            trial = yield from self.attempt(AtHand(case, recipe))
            if not trial or not trial.outcome:
                return False
            judgement, outcome = trial.judgement, trial.outcome
        self.best = Reproducer(Failure(case, judgement, outcome), recipe, self.best.earlier)
        return True


def input_elements(case: Case) -> int:
    """Of one invoke, constants apart."""
    return sum(abs(tensor.size) for tensor in case.graph.inputs)
