"""One target's failures as findings: the experiments in their order, and what is kept of them."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kernelrig.cases.recipes import Drawn
from kernelrig.cases.selection import Selection
from kernelrig.coverage.code_map import code_map
from kernelrig.diagnose.findings.counts import count
from kernelrig.diagnose.findings.entry import known_entries
from kernelrig.diagnose.findings.footprints import Footprints, SourceLine, TestedCode
from kernelrig.diagnose.findings.inquiry import Inquiry
from kernelrig.diagnose.findings.joining_across import join_across
from kernelrig.diagnose.findings.joining_within import join_within
from kernelrig.diagnose.findings.laboratory import Laboratory, Setting
from kernelrig.diagnose.findings.member import Member
from kernelrig.diagnose.findings.precedents import Precedents
from kernelrig.diagnose.findings.reproducer_folder import kept_witness, with_reproducer
from kernelrig.diagnose.findings.reproduction import verify
from kernelrig.diagnose.findings.scheduler import Task, run_tasks
from kernelrig.diagnose.findings.suspects import suspects_of
from kernelrig.diagnose.findings.untested import add_untested_causes
from kernelrig.diagnose.findings.wording import Counted, finding_of, gravity
from kernelrig.diagnose.shrink_values import shrink_values
from kernelrig.diagnose.trials import Experiment
from kernelrig.errors import RigError
from kernelrig.judge.known import KnownFailure
from kernelrig.judge.variants import Matches
from kernelrig.ops.registry import Operators
from kernelrig.results.explanation import arithmetic_line
from kernelrig.results.record import Finding, Result
from kernelrig.results.recorder import Recorder
from kernelrig.results.stored import FAILURES
from kernelrig.targets.emulator_target import EmulatorTarget
from kernelrig.targets.target import BaseTarget
from kernelrig.workers.crew import Crew

_RUNS_FOR_VALUES = 40


class Diagnosis:
    """Reads a run's results from its folder, and changes none of them."""

    def __init__(
        self, recorder: Recorder, target: BaseTarget, operators: Operators, selection: Selection
    ) -> None:
        assert recorder.folder
        self._recorder, self._folder, self._target = recorder, recorder.folder, target
        self._operators, self._selection = operators, selection
        self.precedents = Precedents()
        self._labs: dict[str, Laboratory] | None = None
        self._groups: list[list[Member]] | None = None
        self._code: TestedCode | None = None
        self._elf: Path | None = None
        self._common: set[SourceLine] = set()

    def _results(self) -> Iterator[Result]:
        failing = self._recorder.tallies[self._target.name].failed
        results = self._folder.results(self._target.name) if failing else ()
        return (each for each in results if each.op in failing)

    def _laboratories(self) -> dict[str, Laboratory]:
        if self._labs is None:
            failures = self._folder.path / FAILURES
            setting = Setting(self._operators, failures, self._known_bugs, self.precedents.of)
            labs = {
                op: Laboratory(op, setting, self._selection.inside(self._target.conditions.get(op)))
                for op in self._recorder.tallies[self._target.name].failed
            }
            for result in self._results():
                labs[result.op].evidence.sample(result)
            self._labs = labs
        return self._labs

    def _known_bugs(self, result: Result) -> set[KnownFailure]:
        return {
            entry
            for entry in self._recorder.covering(result)
            if result.verdict in entry.verdicts and not entry.reads_past
            if not entry.witnesses or entry.reason in self._recorder.reasons_used
        }

    def _note(self, text: str) -> None:
        self._recorder.note(self._target.name, text)

    def experiment(self, crew: Crew, seconds: float) -> bool:
        """If it is cut short, what it has reached is kept. Returns False after Ctrl-C."""
        own = crew
        try:
            if self._laboratories():
                own = self._with_footprints(crew)
                self._experiment(own, time.monotonic() + seconds)
        except RigError as error:
            # Every case of the run has its verdict, so this is no problem of the run's.
            crew.error = None
            self._note(f"The experiments stopped, since the rig failed: {error}")
        except KeyboardInterrupt:
            self._note("The experiments were interrupted.")
            return False
        finally:
            if own is not crew:
                own.close()
        return True

    def _with_footprints(self, crew: Crew) -> Crew:
        """On an emulator, a crew that says what code each case ran."""
        target = self._target
        if not isinstance(target, EmulatorTarget):
            return crew
        inspection = replace(target.inspection, coverage=False, footprints=True)
        (tracing := target.inspecting(inspection)).prepare()
        self._elf = tracing.build()
        code = TestedCode(code_map(self._elf, target.sources, target.libraries))
        own = crew.replaced(tracing)
        try:
            # What this case runs, any model does.
            plain = Drawn("RESHAPE", (0, 0))
            (outcome,) = (trial.outcome for trial in own.trials([plain]))
        except (RigError, ValueError) as error:
            self._note(f"No lines are suspected, since the emulator cannot be watched: {error}")
            return own.replaced(target)
        except BaseException:
            own.close()
            raise
        self._code, self._common = code, code.lines_in(outcome.footprint if outcome else b"")
        for lab in self._laboratories().values():
            lab.evidence.footprints = Footprints(code)
        return own

    def _experiment(self, crew: Crew, deadline: float) -> None:
        labs = self._laboratories()
        inquiries = (_task(lab, Inquiry(lab, self._code, {*labs}).run()) for lab in labs.values())
        run_tasks(crew, inquiries, deadline)
        if unfinished := [op for op, lab in labs.items() if not lab.is_finished]:
            which = (
                ", ".join(unfinished) if len(unfinished) <= 3 else f"{len(unfinished)} operators"
            )
            way = "a longer --shrink, such as --shrink 5m"
            if not self._target.inspection.coverage:
                way = f"--resume and {way}. No case of the run is then run again"
            self._note(
                f"The time for experiments ran out before the failures of {which} were all "
                f"explained. To go on, repeat the command with {way}."
            )
        leads = [group[0] for group in self._joined()]
        run_tasks(crew, (_task(m.lab, _shrink_values(m), m) for m in leads), deadline)
        # However late it is, a reproducer is checked. Only a hang would take long.
        checks = (m for m in leads if m.cause.symptom.verdict != "hang" or m.cause.shrinking)
        run_tasks(crew, (Task(verify(m.lab, m.cause)) for m in checks), math.inf)

    def _joined(self) -> list[list[Member]]:
        if self._groups is None:
            labs = self._laboratories().values()
            for lab in labs:
                add_untested_causes(lab)
                join_within(lab)
            members = [Member(lab, cause) for lab in labs for cause in lab.causes]
            for member in members:
                member.cause.arithmetic = member.matches.explanation(self._target.arithmetic)
            self._groups = join_across(members, self._common)
        return self._groups

    def conclude(self, replay_options: Callable[[str], list[str]]) -> list[Matches]:
        """Records the findings, whether or not the run got as far as experiments.

        Returns the cases of each cause that another arithmetic explains.
        """
        groups, counts = self._joined(), count(self._laboratories(), self._results())
        counted = (
            [(m, counts[m.cause]) for m in group if counts[m.cause].owned] for group in groups
        )
        self._recorder.findings[self._target.name] = [
            self._finding(parts, replay_options(parts[0][0].lab.op))
            for parts in sorted(filter(None, counted), key=gravity)
        ]
        return [each.matches for cause, each in counts.items() if cause.arithmetic]

    def _finding(self, parts: Counted, replay: Sequence[str]) -> Finding:
        lead, finding = parts[0][0], finding_of(parts)
        engine = self._recorder.targets[self._target.name].engine or ""
        suspects, remark = suspects_of(lead, self._elf, self._common) if self._elf else ((), None)
        remarks = [*finding.remarks, *([remark] if remark else [])]
        if other := lead.cause.arithmetic:
            remarks.append(f"All its cases match {arithmetic_line(other)} bit for bit.")
        witness = kept_witness(lead.cause, self._folder, self._target)
        entry = known_entries(parts, engine, witness)
        finding = replace(finding, entry=entry, suspects=suspects, remarks=tuple(remarks))
        return with_reproducer(finding, lead.cause, self._recorder, self._target, replay)


def _task(lab: Laboratory, experiment: Experiment[None], member: Member | None = None) -> Task:
    def expects_a_hang() -> bool:
        cause = member.cause if member else lab.at_work
        return bool(cause and cause.symptom.verdict == "hang")

    has_hangs = any(each.verdict == "hang" for each in lab.evidence.failures.values())
    return Task(experiment, expects_a_hang, has_hangs)


def _shrink_values(member: Member) -> Experiment[None]:
    shrinking, verdict = member.cause.shrinking, member.cause.symptom.verdict
    if shrinking and shrinking.best.failure.case.valid and verdict not in ("refused", "hang"):
        shrinking.most_runs = shrinking.runs + _RUNS_FOR_VALUES
        yield from shrink_values(shrinking)
