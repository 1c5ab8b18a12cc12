"""A worker owns one device. It makes the cases of its recipes, sends them, and judges them."""

import itertools
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from kernelrig.cases.case import Case
from kernelrig.cases.recipes import Afresh, Recipe
from kernelrig.errors import InputError, RigError
from kernelrig.judge.decide import judge
from kernelrig.judge.skip import why_skipped
from kernelrig.judge.verdict import Judgement
from kernelrig.ops.registry import Operators, load_operators
from kernelrig.outcome import Engine, Outcome
from kernelrig.results.answer import Answer, answer_for, result_for
from kernelrig.results.record import Result
from kernelrig.results.resume import check_same_case
from kernelrig.targets.target import BaseTarget, Device

_LONGEST_BATCH = 0.5
"""Seconds after which a worker hands the rest of a batch back, for another that may be idle."""


@dataclass(frozen=True)
class Briefing:
    """What all the workers of a target are told once."""

    operators: Operators
    plugins: tuple[Path, ...]
    strict: bool
    finished: Mapping[str, Result]
    """By id, the cases that the run which is being resumed has done."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, operators=load_operators(state["plugins"]))

    def __getstate__(self) -> dict[str, Any]:
        """Operators are code, which a new process loads for itself."""
        return vars(replace(self, operators={}))


class Batch(NamedTuple):
    recipes: dict[int, Recipe]
    """By the number that gives each its place in the order of results."""
    is_trial: bool
    """Its cases are an experiment, and no part of the run's results."""


class Trial(NamedTuple):
    judgement: Judgement
    outcome: Outcome | None
    """None for a case that was never sent."""
    result: Result


Reply = Answer | Trial | InputError | None
"""What became of a recipe. None says that it gave no case, or a resumed run has its result."""


class Started(NamedTuple):
    engine: Engine
    provenance: Mapping[str, object]


class Replied(NamedTuple):
    number: int
    reply: Reply


class BatchEnded(NamedTuple):
    seconds: float


class Stopped(NamedTuple):
    """The worker's last message."""

    error: RigError | InputError
    in_hand: Replied | None = None
    """The case that met the failure, as it is recorded if no other worker can run it."""


Message = Started | Replied | BatchEnded | Stopped


class Worker:
    def __init__(self, target: BaseTarget, briefing: Briefing) -> None:
        self._target, self._briefing = target, briefing
        self._device: Device | None = None
        self._batches: deque[Batch] = deque()
        self._clock = 0.0

    def give(self, batch: Batch) -> None:
        self._batches.append(batch)

    def messages(self) -> Iterator[Message]:
        """Starts the device, and at later calls works through the batches that it was given."""
        try:
            if self._device is None:
                self._device = self._target.start()
                yield Started(self._device.engine, self._device.provenance)
            while self._device and self._batches:
                yield from self._work(self._device, self._batches.popleft())
        except (RigError, InputError, OSError) as error:
            yield Stopped(_plain(error))

    def close(self) -> None:
        device, self._device = self._device, None
        self._batches.clear()
        if device:
            device.close()

    def _work(self, device: Device, batch: Batch) -> Iterator[Message]:
        begun = self._clock = time.monotonic()
        unsent: list[Replied] = []
        sent: deque[tuple[int, Case]] = deque()

        # A fresh start needs an idle device, so the rest of the batch is handed back.
        head, *rest = batch.recipes.items()
        if isinstance(head[1], Afresh):
            self._start_afresh(device, head[1].earlier, batch)
            rest = []
        recipes = [head, *itertools.takewhile(lambda each: not isinstance(each[1], Afresh), rest)]

        def cases() -> Iterator[Case]:
            for number, recipe in recipes:
                made = self._made(recipe, device.engine, batch)
                if isinstance(made, Case):
                    sent.append((number, made))
                    yield made
                else:
                    unsent.append(Replied(number, made))
                if isinstance(made, InputError) or time.monotonic() - begun > _LONGEST_BATCH:
                    return

        ending: Message
        try:
            for outcome in device.run(cases()):
                number, case = sent.popleft()
                yield from unsent
                unsent.clear()
                yield Replied(number, self._judged(case, outcome, batch))
        except RigError as error:
            number, case = sent[0]
            reply = self._reply(case, Judgement("error", remark=str(error)), None, batch)
            ending = Stopped(_plain(error), Replied(number, reply))
        else:
            ending = BatchEnded(time.monotonic() - begun)
        yield from unsent
        yield ending

    def _start_afresh(self, device: Device, earlier: Iterable[Recipe], batch: Batch) -> None:
        device.restart()
        made = (self._made(recipe, device.engine, batch) for recipe in earlier)
        deque(device.run(each for each in made if isinstance(each, Case)), 0)

    def _made(self, recipe: Recipe, engine: Engine, batch: Batch) -> Case | Reply:
        """The case, if it is to be sent, and otherwise the reply for it."""
        try:
            case = recipe.make(self._briefing.operators)
            if case is None:
                return None
            skip = why_skipped(case, engine, self._target)
            if not batch.is_trial and (before := self._briefing.finished.get(case.id)):
                check_same_case(before, case, is_runnable=not skip)
                return None
            if skip:
                return self._reply(case, Judgement("skipped", skip), None, batch)
            # Now, while the device works on earlier cases, and so that a failure has its turn.
            _ = case.model, case.expected(self._target.arithmetic)
        except (InputError, OSError) as error:
            return InputError(str(error))
        return case

    def _judged(self, case: Case, outcome: Outcome, batch: Batch) -> Reply:
        try:
            return self._reply(case, judge(case, outcome, self._target.arithmetic), outcome, batch)
        except InputError as error:
            return InputError(str(error))

    def _reply(
        self, case: Case, judgement: Judgement, outcome: Outcome | None, batch: Batch
    ) -> Answer | Trial:
        begun, self._clock = self._clock, time.monotonic()
        strict, seconds = self._briefing.strict, self._clock - begun
        facts = self._target, case, judgement, outcome, strict
        if batch.is_trial:
            return Trial(judgement, outcome, result_for(*facts))
        return answer_for(*facts, seconds)


def _plain(error: Exception) -> RigError | InputError:
    """Only the message travels, since a subclass may not survive pickling."""
    return (RigError if isinstance(error, RigError) else InputError)(str(error))
