"""Runs shapes on targets, and keeps a count only where the result is right."""

import contextlib
import os
import statistics
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from multiprocessing.pool import ThreadPool

from kernelrig.cases.case import Case
from kernelrig.cases.recipes import AtHand
from kernelrig.errors import InputError, RigError
from kernelrig.judge.verdict import Judgement
from kernelrig.outcome import Inspection, Outcome
from kernelrig.performance.work import work_of
from kernelrig.results.record import TargetRecord
from kernelrig.results.tally import Tally
from kernelrig.targets.emulator_target import EmulatorTarget
from kernelrig.targets.target import BaseTarget
from kernelrig.workers.crew import Crew
from kernelrig.workers.worker import Briefing, Started, target_record

_REPEATS_ON_A_BOARD, _MOST_HANGS = 5, 2
_MAY_WRAP = 2_000_000
"""With more work than this, a slow kernel might overflow an emulated chip's 32-bit counter."""

Advance = Callable[[str, str | None], None]


@dataclass(frozen=True)
class Measurement:
    """One case on one target."""

    judgement: Judgement
    outcome: Outcome | None = None
    is_wrong: bool = False
    counts: tuple[int, ...] = ()
    """One for each repeat. There are none unless every repeat was right."""

    @property
    def count(self) -> int | None:
        return statistics.median_low(self.counts) if self.counts else None


@dataclass
class Measured:
    """All the cases on one target."""

    target: BaseTarget
    record: TargetRecord
    measurements: list[Measurement] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    error: RigError | None = None
    """It ended the measurements early."""

    @property
    def unit(self) -> str | None:
        counted = (each.outcome for each in self.measurements if each.counts)
        return next((outcome.count_unit for outcome in counted if outcome), None)

    def started(self, started: Started) -> None:
        self.record = started.added_to(self.record)


@contextlib.contextmanager
def building(targets: Sequence[BaseTarget]) -> Iterator[None]:
    """The targets are built while the block runs."""
    with ThreadPool(len(targets)) as pool:
        built = pool.map_async(lambda target: target.prepare(), targets, 1)
        yield
        built.get()


def measure(
    targets: Sequence[BaseTarget],
    cases: Sequence[Case],
    briefing: Briefing,
    sanitize: bool | None,
    repeats: int | None,
    advance: Advance,
) -> list[Measured]:
    """Emulators run side by side. Boards take turns, since two targets may name the same one."""
    is_heavy = any(work_of(case).amount > _MAY_WRAP for case in cases)
    counting = (_counting(target, is_heavy, sanitize) for target in targets)
    every = [Measured(target, target_record(target)) for target in counting]
    lanes = [[each for each in every if each.target.hardware]]
    lanes += [[each] for each in every if not each.target.hardware]

    showing = threading.Lock()

    def show(name: str, op: str | None) -> None:
        with showing:
            advance(name, op)

    def run(lane: list[Measured]) -> None:
        for each in lane:
            show(each.target.name, None)
            try:
                devices = each.target.boards()[:1] or [each.target]
                with contextlib.closing(Crew(devices, 1, True, briefing, each.started)) as crew:
                    for case in cases:
                        _give_up_after_hangs(each.measurements)
                        each.measurements.append(_one(crew, case, repeats, each.tally))
                        show(each.target.name, case.op)
            except RigError as error:
                each.error = error

    with ThreadPool(os.cpu_count()) as pool:
        pool.map(run, lanes, 1)
    return every


def _give_up_after_hangs(measurements: Sequence[Measurement]) -> None:
    """Each takes two timeouts, and a sweep has hundreds of shapes."""
    if sum(each.judgement.verdict == "hang" for each in measurements) == _MOST_HANGS:
        raise RigError(f"it hung on {_MOST_HANGS} shapes, so the others were not run")


def _counting(target: BaseTarget, is_heavy: bool, sanitize: bool | None) -> BaseTarget:
    """The instrument counts for an emulator whose chip cannot."""
    is_needed = isinstance(target, EmulatorTarget) and (is_heavy or not target.has_counter)
    return target.inspecting(Inspection(sanitize, calls=is_needed))


def _one(crew: Crew, case: Case, repeats: int | None, tally: Tally) -> Measurement:
    counts: list[int] = []
    target = crew.target
    while True:
        judgement, outcome, result = crew.trial(AtHand(case))
        if result.failed or result.known or not (outcome and result.compared):
            tally.add(result)
            return Measurement(judgement, outcome, result.failed)
        if outcome.count is None:
            raise InputError(
                f"the target {target.name} counts neither instructions nor cycles: use sim-m4, a "
                "target that extends qemu-*, or a board whose port has a counter"
            )
        if not outcome.count:
            raise RigError(
                f"its counter of {outcome.count_unit} stood still while a kernel ran: check that "
                "the port starts it, and that the chip or emulator has one"
            )
        counts.append(outcome.count)
        may_vary = bool(target.hardware) or outcome.count_unit == "cycles"
        if len(counts) >= (repeats or (_REPEATS_ON_A_BOARD if may_vary else 1)):
            tally.add(result)
            return Measurement(judgement, replace(outcome, calls=()), counts=(*counts,))
