"""Runs many experiments side by side on their crews, until they end or the time does."""

import contextlib
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from kernelrig.cases.recipes import Afresh, Recipe
from kernelrig.diagnose.findings.recipes import Hurried
from kernelrig.diagnose.trials import Experiment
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


@dataclass(eq=False)
class _Lane:
    """A crew with its tasks."""

    crew: Crew
    ready: list[Task] = field(default_factory=list)
    sent: deque[tuple[Task, Recipe]] = field(default_factory=deque)

    @property
    def next_task(self) -> Task:
        return min(self.ready, key=lambda each: each.spent)


class _Scheduler:
    """The task that has had least goes next, so time goes to those that still need it."""

    def __init__(self, crews: Iterable[Crew], deadline: float, most_at_once: int) -> None:
        self._lanes = {crew: _Lane(crew) for crew in crews}
        self._deadline, self._most_at_once = deadline, most_at_once

    def run(self, work: Mapping[Crew, Iterable[Task]]) -> None:
        for crew, tasks in work.items():
            for task in tasks:
                if time.monotonic() < self._deadline:
                    _advance(self._lanes[crew], task, None)
            # A case that cannot be made was no part of the run, and must not end it.
            crew.assign(self._recipes(self._lanes[crew]), is_trial=True, skips_faulty=True)
        for crew, reply in replies([*work]):
            is_trial = isinstance(reply, Trial) and reply.judgement.verdict != "error"
            _take(self._lanes[crew], reply if isinstance(reply, Trial) and is_trial else None)
        for crew in work:
            if crew.error:
                raise crew.error

    def _has_turn(self, lane: _Lane) -> bool:
        """Emulators that wait for a core would make their cases seem to hang."""
        if lane.sent:
            return len(lane.sent) < _MOST_SENT
        lanes = [each for each in self._lanes.values() if not each.crew.error]
        free = self._most_at_once - sum(bool(each.sent) for each in lanes)
        waiting = (each for each in lanes if each.ready and not each.sent)
        return lane in sorted(waiting, key=lambda each: each.next_task.spent)[: max(free, 0)]

    def _recipes(self, lane: _Lane) -> Iterator[Recipe | None]:
        """A case is never cut short, so one that should hang starts only if it has the time."""
        while lane.ready or lane.sent:
            if not lane.ready or not self._has_turn(lane):
                yield None
                continue
            lane.ready.remove(task := lane.next_task)
            task.spent += _ELEMENTS_FOR_A_CASE
            needed = 2 * lane.crew.target.timeout * task.expects_a_hang()
            if time.monotonic() + needed < self._deadline:
                recipe = task.waiting.popleft()
                if not needed and not isinstance(recipe, Afresh):
                    recipe = Hurried(recipe)
                lane.sent.append((task, recipe))
                if task.waiting and not task.may_meet_a_hang:
                    lane.ready.append(task)
                yield recipe


def _advance(lane: _Lane, task: Task, trials: list[Trial | None] | None) -> None:
    with contextlib.suppress(StopIteration):
        recipes = next(task.experiment) if trials is None else task.experiment.send(trials)
        task.waiting, task.trials, task.size = deque(recipes), [], len(recipes)
        lane.ready.append(task)


def _take(lane: _Lane, trial: Trial | None) -> None:
    task, recipe = lane.sent.popleft()
    if trial and isinstance(recipe, Hurried) and trial.judgement.verdict == "hang":
        # It may only have been slow.
        trial = None
    task.trials.append(trial)
    task.spent += trial.result.sizes[1] if trial and trial.result.sizes else 0
    if len(task.trials) == task.size:
        _advance(lane, task, task.trials)
    elif task.may_meet_a_hang:
        lane.ready.append(task)


def run_tasks(work: Mapping[Crew, Iterable[Task]], deadline: float) -> None:
    """Raises RigError. A task that is cut short is simply never resumed."""
    _Scheduler(work, deadline, (os.cpu_count() or 1) + 1).run(work)
