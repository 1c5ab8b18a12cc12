"""A run's life, from its plan to its results. Every front goes through it."""

import contextlib
import itertools
import math
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from kernelrig.cases.case import Case
from kernelrig.cases.recipes import AtHand, Recipe
from kernelrig.cases.select import WHOLE, Reach, Shard
from kernelrig.cases.selection import EVERY_CASE, Selection
from kernelrig.cases.suite import Suite
from kernelrig.coverage.code_map import code_map
from kernelrig.dashboard import Dashboard
from kernelrig.diagnose.culprits import culprits_in_words
from kernelrig.diagnose.findings.diagnosis import Diagnosis
from kernelrig.diagnose.guided_search import GuidedSearch
from kernelrig.errors import RigError
from kernelrig.history.database import connected
from kernelrig.history.merge import merge
from kernelrig.judge.known import KnownFailure
from kernelrig.judge.skip import absent_operator, why_skipped
from kernelrig.model_check.layers.check import ModelCheck
from kernelrig.model_check.layers.trace import Trace
from kernelrig.numerics import Arithmetic
from kernelrig.outcome import PLAIN, Inspection
from kernelrig.results.answer import Answer
from kernelrig.results.explanation import arithmetic_advice
from kernelrig.results.inspection_notes import inspection_notes
from kernelrig.results.proof import (
    CODE_UNDER_TEST,
    claims,
    flaws,
    in_words,
    own_kernels,
    users_kernels,
)
from kernelrig.results.record import Result, RunRecord
from kernelrig.results.recorder import Recorder
from kernelrig.results.replay import replay_options
from kernelrig.results.resume import input_digests
from kernelrig.results.revision import with_revision
from kernelrig.results.stored import COVERAGE_PAGE, PAGE
from kernelrig.targets.baseline import baseline_for, check_can_take_turns
from kernelrig.targets.firmware_target import FirmwareTarget
from kernelrig.targets.target import BaseTarget
from kernelrig.workers.counting import Counting
from kernelrig.workers.crew import Crew, replies
from kernelrig.workers.examiner import Rules
from kernelrig.workers.waiting_room import WaitingRoom
from kernelrig.workers.worker import Briefing, Started, baseline_record, target_record

_CASES_FOR_A_WORKER, _HEAVY_CASES_FOR_A_WORKER = 250, 10
_MOST_TRIED_FOR_A_SHARD = 100


@dataclass(frozen=True)
class Plan:
    record: RunRecord
    targets: Mapping[str, BaseTarget]
    """By the name or path that the user gave."""
    suite: Suite
    known: Sequence[KnownFailure] = ()
    strict: bool = False
    out: Path | None = None
    history: Path | None = None
    resume: bool = False
    shrink_seconds: float | None = None
    """For each target's experiments. With None, the run makes no findings."""
    jobs: int | None = 1
    """Devices for each target. With 1 they run in this process, and None leaves it to the run."""
    inspection: Inspection = PLAIN
    with_source: bool = False
    """Whether the page of coverage shows the source."""
    selection: Selection = EVERY_CASE
    """The cases that experiments and a guided search must keep to."""
    is_guided: bool = False
    counting: Counting | None = None
    baseline: BaseTarget | None = None
    """A failure that it shares is excused. The record's selection says how the user named it."""

    @property
    def replayable_record(self) -> RunRecord:
        """The record, with what the user typed that a replay needs again."""
        typed = {each.name: name for name, each in self.targets.items()}
        suites = dict(sorted(self.suite.plugin_suites.items()))
        return replace(self.record, typed_targets=typed, plugin_suites=suites)

    def replay_options(self, target: str, op: str) -> list[str]:
        return replay_options(self.replayable_record, target, op)


@dataclass(frozen=True)
class Workload:
    """The cases that each target is to run."""

    recipes: Callable[[Reach], Iterable[Recipe]]
    count: int | None = None
    """At most, over all shards. None if that is not known: then the run is taken to be long."""
    seconds: float | None = None
    named_ops: Collection[str] = ()
    """Something must be compared for each."""
    shard: Shard = WHOLE
    is_heavy: bool = False
    """Even a few of its cases take long."""
    of_all_shards: Callable[[str, Reach], Iterable[Recipe]] = lambda op, reach: ()
    """The cases of one operator."""
    is_default: bool = False
    """The user chose no cases, so a target with kernels of theirs must compare each of those."""
    describe: Callable[[Reach], str | None] = lambda reach: None
    """For a default run: a note on which cases were chosen."""
    covers_required: bool = True
    """Unless operators were named, each one under a target's `require` must be among the cases."""
    keep: Callable[[Result], None] = lambda result: None
    """It is given each result."""
    at_hand: Mapping[str, Case] = field(default_factory=dict)
    """By id, cases whose culprits are to be named in a run that makes no findings."""

    @property
    def share(self) -> int | None:
        """This shard's part of `count`."""
        return self.count and len(range(self.shard.number - 1, self.count, self.shard.among))


class Run:
    def __init__(self, plan: Plan) -> None:
        inspecting = {name: each.inspecting(plan.inspection) for name, each in plan.targets.items()}
        baseline = plan.baseline and plan.baseline.inspecting(Inspection(plan.inspection.sanitize))
        self.plan = plan = replace(plan, targets=inspecting, baseline=baseline)
        targets, operators = list(plan.targets.values()), plan.suite.operators
        if baseline:
            for target in targets:
                check_can_take_turns(target, baseline)
        record = replace(
            with_revision(plan.replayable_record),
            inputs=input_digests(plan.suite, plan.known, targets, baseline),
            directory=Path.cwd().resolve().as_posix(),
        )
        if plan.history:
            # A history that cannot be used is refused now, and not after a night's run.
            with connected(plan.history):
                pass
        outputs = plan.inspection.coverage, plan.is_guided
        self.recorder = Recorder(record, operators, plan.out, plan.known, plan.resume, *outputs)
        self.model_checks: dict[str, ModelCheck] = {}
        """The last one on each target, as far as it got."""
        self.arithmetic_advice: dict[str, str] = {}
        """For each target whose results another arithmetic explains, the note that says so."""
        self._waiting = {each.name: WaitingRoom(self.recorder, plan.strict) for each in targets}
        has_findings = plan.out is not None and plan.shrink_seconds is not None
        self._diagnoses = {
            each.name: Diagnosis(self.recorder, each, operators, plan.selection)
            for each in (targets if has_findings else ())
        }

    def run_everywhere(self, work: Workload, advance: Callable[[str, str | None], None]) -> None:
        """Tells `advance` of each target as it starts, and then of each case's operator."""
        waves = self._waves()
        for wave in waves:
            with contextlib.ExitStack() as held:
                crews = [held.enter_context(self.crew(each, work, len(wave))) for each in wave]
                for crew in crews:
                    advance(crew.target.name, None)
                    self._assign(crew, self._recipes_for(crew, work))
                for crew, answer in replies(crews):
                    result = self._take(crew, answer)
                    if result:
                        work.keep(result)
                    advance(crew.target.name, result.op if result else "")
                for crew in (each for each in crews if not each.error):
                    # A crew keeps its error, which is recorded when the crew is closed.
                    with contextlib.suppress(RigError):
                        self._waiting[crew.target.name].settle(crew)
                        self._weigh_evidence(crew, work)
                        self.note_culprits(crew, work.at_hand)
                sound = [crew for crew in crews if not crew.error]
                # Ctrl-C during experiments loses no result, unless targets are still to run.
                if not all(map(self.shrink, sound)) and wave is not waves[-1]:
                    raise KeyboardInterrupt

    def _weigh_evidence(self, crew: Crew, work: Workload) -> None:
        recorder, target = self.recorder, crew.target
        record, tally = recorder.targets[target.name], recorder.tallies[target.name]
        reach = self._reach(crew, work)

        @cache
        def another_shard_compares(op: str) -> bool:
            """Types take turns among an operator's cases, so a shard may get only skipped ones."""
            recipes = itertools.islice(work.of_all_shards(op, reach), _MOST_TRIED_FOR_A_SHARD)
            return any(each.result.compared for each in crew.trials(recipes))

        def is_elsewhere(subject: str) -> bool:
            if subject == CODE_UNDER_TEST:
                return any(map(another_shard_compares, users_kernels(record) or tally.first_skips))
            return subject not in tally.first_skips or another_shard_compares(subject)

        required = target.require if work.covers_required else ()
        asked = work.named_ops or (*required, *(reach.own if work.is_default else ()))
        self.weigh_evidence(target, asked, is_elsewhere if work.shard != WHOLE else lambda _: False)

    def weigh_evidence(
        self, target: BaseTarget, asked: Collection[str], is_elsewhere: Callable[[str], bool]
    ) -> None:
        """Records what the target's results do not show. A shard may leave that to the others."""
        recorder, name = self.recorder, target.name
        tally = recorder.tallies[name]
        found = claims(recorder.targets[name], tally, asked)
        left = [subject for subject, why in found.items() if why and is_elsewhere(subject)]
        recorder.leave_to_other_shards(name, left)
        missing = {subject: why for subject, why in found.items() if subject not in left}
        recorder.complain(name, [*in_words(missing), *flaws(target, tally)])

    def _reach(self, crew: Crew, work: Workload) -> Reach:
        assert crew.started
        target, engine = crew.target, crew.started.engine
        absent = partial(absent_operator, engine=engine, target=target)
        return Reach(
            target.conditions,
            # An operator that was named has all its cases, and each says why it was skipped.
            None if work.named_ops else absent,
            own_kernels(engine, crew.started.provenance, self.plan.suite.operators),
            lambda case: not why_skipped(case, engine, target),
            target.speed,
            target.overwriting_ops,
            target.compiles_models,
        )

    def _assign(self, crew: Crew, recipes: Iterable[Recipe]) -> None:
        diagnosis = self._diagnoses.get(crew.target.name)
        crew.assign(diagnosis.precedents.watching(recipes) if diagnosis else recipes)

    def _take(self, crew: Crew, answer: object) -> Result | None:
        waiting = self._waiting[crew.target.name]
        result = waiting.add(answer) if isinstance(answer, Answer) else None
        if diagnosis := self._diagnoses.get(crew.target.name):
            diagnosis.precedents.answered(result)
        return result

    def _recipes_for(self, crew: Crew, work: Workload) -> Iterator[Recipe]:
        """The first is asked for once a device has started: its engine is known, and time runs."""
        plan, target, reach = self.plan, crew.target, self._reach(crew, work)
        recipes = work.recipes(reach)
        if work.is_default and (about := work.describe(reach)):
            self.recorder.note(target.name, about)
        if plan.is_guided:
            search = GuidedSearch(
                self.recorder, target, plan.suite, plan.selection, work.shard.number
            )
            recipes = search.among(recipes)
        deadline = time.monotonic() + (work.seconds or math.inf)
        yield from itertools.takewhile(lambda _: time.monotonic() < deadline, recipes)

    def _waves(self) -> list[list[BaseTarget]]:
        """Targets that can run side by side. In order, since a later one may need a board next."""
        waves: list[list[BaseTarget]] = []
        for target in self.plan.targets.values():
            if not waves or self.plan.jobs == 1 or any(map(target.shares_hardware_with, waves[-1])):
                waves.append([])
            waves[-1].append(target)
        return waves

    @contextlib.contextmanager
    def crew(
        self, target: BaseTarget, work: Workload | None = None, beside: int = 1
    ) -> Iterator[Crew]:
        """The target's workers. A failure of the rig ends the block, and is recorded.

        `beside` counts the targets that run at once, this one included.
        """
        recorder, name, plan = self.recorder, target.name, self.plan
        if name not in recorder.targets or recorder.run.resumed:
            recorder.describe(target_record(target))
        size = _size(target, plan.jobs, work, beside)
        if forecast := target.forecast(work.share if work else None):
            print(f"{name}: {forecast}", file=sys.stderr, flush=True)
        error = baseline = None
        try:
            if plan.baseline:
                baseline = baseline_for(target, plan.baseline)
                recorder.describe(
                    replace(recorder.targets[name], baseline=baseline_record(baseline))
                )
            if size > 1 or plan.inspection.coverage:
                target.prepare()
            if plan.inspection.coverage:
                assert isinstance(target, FirmwareTarget)
                mapped = code_map(target.build(), target.sources, target.libraries)
                if not mapped.functions:
                    raise RigError(
                        "--coverage would measure nothing, since the firmware does not say which "
                        "code is yours: leave -flto and stripping out of its flags, and keep -g"
                    )
                recorder.measure_coverage(name, mapped, target)
        except RigError as failure:
            error = RigError(target.as_typed(str(failure)))
        rules = Rules(plan.suite.operators, plan.known, plan.strict, plan.counting, bool(baseline))
        briefing = Briefing(rules, plan.suite.plugins, recorder.finished[name], baseline)
        devices = target.boards() or [baseline.watching(target) if baseline else target] * size
        crew = Crew(devices, size, size == beside == 1, briefing, lambda s: self._started(name, s))
        crew.error = error
        try:
            yield crew
        except RigError as failure:
            crew.error = failure
        finally:
            crew.close()
            self._waiting[name].give_up()
            self._report_on(crew)

    def _started(self, name: str, started: Started) -> None:
        self.recorder.describe(started.added_to(self.recorder.targets[name]))

    def _report_on(self, crew: Crew) -> None:
        name = crew.target.name
        for text in (
            inspection_notes(crew.target, self.recorder.tallies[name]) if crew.started else ()
        ):
            self.recorder.note(name, text)
        if crew.error:
            others = (f"{board}: {cause}" for board, cause in crew.losses if board)
            self.recorder.complain(name, [*others, str(crew.error)])
            return
        for board, cause in crew.losses:
            self.recorder.note(
                name, f"{board or 'A device'} was lost, and the others ran its cases: {cause}"
            )
        failed = Counter[str]()
        for member in (each for each in crew.members if each.name):
            failed[member.name] += member.failed
        if len(failed) > 1 and failed.total():
            counts = ", ".join(f"{count} on {board}" for board, count in failed.items())
            self.recorder.note(name, f"Cases that did not pass, by board: {counts}.")

    def record(self, crew: Crew, recipes: Iterable[Recipe]) -> list[Result]:
        """Runs the cases on one target, and adds their results to the run. Raises RigError."""
        results = [*self.in_turn(crew, recipes)]
        settled = self._waiting[crew.target.name].settle(crew)
        return [settled.get(each.id, each) for each in results]

    def in_turn(self, crew: Crew, recipes: Iterable[Recipe]) -> Iterator[Result]:
        """The device runs ahead, but a result is added to the run only when it is asked for.

        It does not ask a baseline that is a board. The crew's next work ends it.
        """
        self._assign(crew, recipes)
        yield from filter(None, (self._take(crew, answer) for _, answer in replies([crew])))
        if crew.error:
            raise crew.error

    def check_model(
        self, crew: Crew, trace: Trace, advance: Callable[[str], None] = lambda op: None
    ) -> ModelCheck:
        """Adds the results of each of its layers alone, and then of the whole. Raises RigError."""
        self.record(crew, ())
        name = crew.target.name
        check = ModelCheck(crew, trace, self.recorder, self._waiting[name], self.plan.strict)
        self.model_checks[name] = check
        check.run(advance)
        return check

    def note_culprits(self, crew: Crew, cases: Mapping[str, Case]) -> None:
        """For those of these cases that are new failures. It tries one of each kind."""
        name = crew.target.name
        results = self.recorder.tallies[name].examples.values()
        failures = [(each, AtHand(cases[each.id])) for each in results if each.id in cases]
        for sentence in culprits_in_words(crew, failures):
            self.recorder.note(name, sentence)

    def shrink(self, crew: Crew) -> bool:
        """Runs the experiments, after the target's last case. False if it was interrupted."""
        seconds, diagnosis = self.plan.shrink_seconds, self._diagnoses.get(crew.target.name)
        return diagnosis.experiment(crew, seconds) if diagnosis and seconds else True

    def finish(self, complete: bool) -> None:
        """Makes the findings and writes the results, however far the run got."""
        try:
            with contextlib.suppress(KeyboardInterrupt):
                for name in self.recorder.targets:
                    self._conclude(name)
        finally:
            self._write(complete)

    def _write(self, complete: bool) -> None:
        plan, recorder, folder = self.plan, self.recorder, self.recorder.folder
        if not ((stored := recorder.finish(complete)) and folder):
            return
        # Whatever fails from here on, the results are whole and can be merged later.
        with contextlib.closing(folder):
            with connected(None) as database:
                merge(database, stored())
                dashboard = Dashboard(database, plan.with_source, beside_failures=True)
            dashboard.write(folder.path / PAGE)
            if plan.inspection.coverage:
                dashboard.write(folder.path / COVERAGE_PAGE, "coverage")
            if plan.history:
                with connected(plan.history) as database:
                    merge(database, stored())

    def _conclude(self, name: str) -> None:
        recorder, diagnosis = self.recorder, self._diagnoses.get(name)
        by_op = recorder.tallies[name].matches.items()
        # A finding's cases are judged together, since an operator may have a real fault too.
        matches = [each for (_, failed), each in by_op if not (failed and diagnosis)]
        matches += diagnosis.conclude(partial(self.plan.replay_options, name)) if diagnosis else []
        if advice := arithmetic_advice(matches, Arithmetic.of(recorder.targets[name].arithmetic)):
            recorder.note(name, advice)
            self.arithmetic_advice[name] = advice


def usual_shrink_seconds(targets: Iterable[BaseTarget]) -> float:
    """Longer where a compiler takes a second or more for each case."""
    return 120 if any(target.compiles_models for target in targets) else 20


def _size(target: BaseTarget, jobs: int | None, work: Workload | None, beside: int) -> int:
    """How many of the target's devices work at once."""
    if boards := len(target.boards()):
        return min(boards, jobs or boards)
    if jobs or not work or target.hardware:
        return jobs or 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    is_heavy = work.is_heavy or target.compiles_models
    for_a_worker = _HEAVY_CASES_FOR_A_WORKER if is_heavy else _CASES_FOR_A_WORKER
    worthwhile = cores if work.share is None else work.share // for_a_worker
    return max(1, min((cores or 1) // beside, worthwhile or 1))
