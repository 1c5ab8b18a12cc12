"""Runs many experiments side by side on one crew, until they end or the time does."""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from kernelrig.cases.recipes import Afresh, Recipe
from kernelrig.diagnose.findings.recipes import Hurried
from kernelrig.diagnose.trials import Experiment
from kernelrig.errors import InputError
from kernelrig.workers.crew import Crew, replies
from kernelrig.workers.worker import Trial

_ELEMENTS_FOR_A_CASE = 2000
"""Any case takes about as long as so many elements more do."""
_MOST_SENT = 64
"""What is under way when the time ends still runs."""


@dataclass(eq=False)
class Task:
    experiment: Experiment[None]
    expects_a_hang: Callable[[], bool] = lambda: False
    may_meet_a_hang: bool = False
    waiting: deque[Recipe] = field(default_factory=deque)
    trials: list[Trial | None] = field(default_factory=list)
    size: int = 0
    spent: int = 0
    """A measure of what its trials have cost, which is the same on any machine."""


class _Scheduler:
    """The task that has had least goes next, so time goes to those that still need it."""

    def __init__(self, crew: Crew, deadline: float) -> None:
        self._crew, self._deadline = crew, deadline
        self._ready: deque[Task] = deque()
        self._sent: deque[tuple[Task, Recipe]] = deque()

    def run(self, tasks: Iterable[Task]) -> None:
        for task in tasks:
            if time.monotonic() < self._deadline:
                self._advance(task, None)
        self._crew.assign(self._recipes(), is_trial=True)
        while self._ready or self._sent:
            try:
                for _, reply in replies([self._crew]):
                    is_trial = isinstance(reply, Trial) and reply.judgement.verdict != "error"
                    self._take(reply if isinstance(reply, Trial) and is_trial else None)
            except InputError:
                # A case that cannot be made was no part of the run, and must not end it.
                self._take(None)
            if self._crew.error:
                raise self._crew.error

    def _advance(self, task: Task, trials: list[Trial | None] | None) -> None:
        with contextlib.suppress(StopIteration):
            recipes = next(task.experiment) if trials is None else task.experiment.send(trials)
            task.waiting, task.trials, task.size = deque(recipes), [], len(recipes)
            self._ready.append(task)

    def _take(self, trial: Trial | None) -> None:
        task, recipe = self._sent.popleft()
        if trial and isinstance(recipe, Hurried) and trial.judgement.verdict == "hang":
            # It may only have been slow.
            trial = None
        task.trials.append(trial)
        task.spent += trial.result.sizes[1] if trial and trial.result.sizes else 0
        if len(task.trials) == task.size:
            self._advance(task, task.trials)
        elif task.may_meet_a_hang:
            self._ready.append(task)

    def _recipes(self) -> Iterator[Recipe | None]:
        """A case is never cut short, so one that should hang starts only if it has the time."""
        while self._ready or self._sent:
            if not self._ready or len(self._sent) >= _MOST_SENT:
                yield None
                continue
            self._ready.remove(task := min(self._ready, key=lambda each: each.spent))
            task.spent += _ELEMENTS_FOR_A_CASE
            needed = 2 * self._crew.target.timeout * task.expects_a_hang()
            if time.monotonic() + needed < self._deadline:
                recipe = task.waiting.popleft()
                if not needed and not isinstance(recipe, Afresh):
                    recipe = Hurried(recipe)
                self._sent.append((task, recipe))
                if task.waiting and not task.may_meet_a_hang:
                    self._ready.append(task)
                yield recipe


def run_tasks(crew: Crew, tasks: Iterable[Task], deadline: float) -> None:
    """Raises RigError. A task that is cut short is simply never resumed."""
    _Scheduler(crew, deadline).run(tasks)
