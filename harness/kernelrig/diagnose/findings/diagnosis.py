"""One target's failures as findings: the experiments in their order, and what is kept of them."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from kernelrig.cases.recipes import Stored
from kernelrig.cases.selection import Selection
from kernelrig.diagnose.culprits import Culprits, CulpritSearch, can_mix
from kernelrig.diagnose.findings.counts import count
from kernelrig.diagnose.findings.entry import known_entries
from kernelrig.diagnose.findings.laboratory import Laboratory, Setting
from kernelrig.diagnose.findings.precedents import Precedents
from kernelrig.diagnose.findings.reproducer_folder import kept_witness, with_reproducer
from kernelrig.diagnose.findings.reproduction import verify
from kernelrig.diagnose.findings.scheduler import Task, run_tasks
from kernelrig.diagnose.findings.study import Study
from kernelrig.diagnose.findings.suspects import suspects_of
from kernelrig.diagnose.findings.wording import Counted, finding_of, gravity
from kernelrig.errors import RigError
from kernelrig.judge.known import KnownFailure
from kernelrig.judge.variants import Matches
from kernelrig.ops.registry import Operators
from kernelrig.results.explanation import arithmetic_line
from kernelrig.results.record import Finding, Result
from kernelrig.results.recorder import Recorder
from kernelrig.results.stored import FAILURES
from kernelrig.results.text import listed
from kernelrig.targets.target import BaseTarget
from kernelrig.workers.crew import Crew

_SHARE_FOR_ALL_CULPRITS = 0.3
"""Of the time, after which only the first few failures of each kind are run on mixtures."""
_MOST_STUDIES_AT_ONCE = 16
"""Each has its emulators running."""
_NO_CULPRIT = (
    "No culprit was found. The cause may lie in the flags or another setting, or the failure may "
    "not repeat, or the time was too short."
)


class Diagnosis:
    """Reads a run's results from its folder, and changes none of them."""

    def __init__(
        self, recorder: Recorder, target: BaseTarget, operators: Operators, selection: Selection
    ) -> None:
        assert recorder.folder
        self._recorder, self._folder, self._target = recorder, recorder.folder, target
        self._operators, self._selection = operators, selection
        self.precedents = Precedents()
        self._search: CulpritSearch | None = None
        self._blamed: dict[str, Culprits] = {}
        self._made: list[Study] | None = None

    def _results(self) -> Iterator[Result]:
        failing = self._recorder.tallies[self._target.name].failed
        results = self._folder.results(self._target.name) if failing else ()
        return (each for each in results if each.op in failing)

    def _concerning(self, studies: Sequence[Study]) -> Iterator[tuple[Study, Result]]:
        """A study knows of every case of its operators, but for the failures of other studies."""
        for result in self._results():
            for study in (each for each in studies if result.op in each.labs):
                if not result.failed or self._blamed.get(result.id) == study.culprits:
                    yield study, result

    @property
    def _studies(self) -> list[Study]:
        if self._made is None:
            found = self._search.found if self._search else {}
            self._blamed = {name: each for each, names in found.items() for name in names}
            failures = self._folder.path / FAILURES
            setting = Setting(self._operators, failures, self._known_bugs, self.precedents.of)
            labs: dict[Culprits | None, dict[str, Laboratory]] = {}
            for result in (each for each in self._results() if each.failed):
                own, op = labs.setdefault(self._blamed.get(result.id), {}), result.op
                if op not in own:
                    selection = self._selection.inside(self._target.conditions.get(op))
                    own[op] = Laboratory(op, setting, selection)
            made = [Study(own, culprits, self._target.arithmetic) for culprits, own in labs.items()]
            for study, result in self._concerning(made):
                study.labs[result.op].evidence.sample(result)
            self._made = made
        return self._made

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
        try:
            if self._recorder.tallies[self._target.name].failed:
                self._experiment(crew, seconds)
        except RigError as error:
            # Every case of the run has its verdict, so this is no problem of the run's.
            crew.error = None
            self._note(f"The experiments stopped, since the rig failed: {error}")
        except KeyboardInterrupt:
            self._note("The experiments were interrupted.")
            return False
        return True

    def _experiment(self, crew: Crew, seconds: float) -> None:
        if not self._target.hardware:
            self._target.prepare()
        deadline = (begun := time.monotonic()) + seconds
        if can_mix(crew):
            self._search = CulpritSearch(crew)
            failures = [(each, self._stored(each)) for each in self._results() if each.failed]
            self._search.run(failures, deadline, begun + _SHARE_FOR_ALL_CULPRITS * seconds)
        shared = self._recorder.tallies[self._target.name].shared
        left_out = [*shared] if crew.baseline and crew.baseline.waits_its_turn else []
        for start in range(0, len(self._studies), _MOST_STUDIES_AT_ONCE):
            some = self._studies[start : start + _MOST_STUDIES_AT_ONCE]
            share = len(some) / (len(self._studies) - start)
            if (left := deadline - time.monotonic()) > 0:
                self._study(crew, some, time.monotonic() + share * left, left_out)
        self._note_what_is_left(left_out)
        # However late it is, a reproducer is checked on the target. Only a hang would take long.
        leads = (group[0] for study in self._studies for group in study.groups)
        checks = (m for m in leads if m.cause.symptom.verdict != "hang" or m.cause.shrinking)
        run_tasks({crew: (Task(verify(m.lab, m.cause)) for m in checks)}, math.inf)

    def _study(
        self, crew: Crew, studies: Sequence[Study], deadline: float, left_out: Sequence[str]
    ) -> None:
        with contextlib.ExitStack() as held:
            crews: dict[Crew, Study] = {}
            for place, study in enumerate(studies):
                if time.monotonic() < deadline:
                    target = self._firmware_for(studies[place:])
                    crews[held.enter_context(study.crew_for(crew, target, len(studies)))] = study
            run_tasks({own: study.inquiries(left_out) for own, study in crews.items()}, deadline)
            run_tasks({own: study.shrinking_of_values() for own, study in crews.items()}, deadline)

    def _stored(self, result: Result) -> Stored | None:
        """Only so many failures of an operator get a folder."""
        folder = self._folder.path / FAILURES / result.id
        return Stored(str(folder)) if folder.is_dir() else None

    def _firmware_for(self, studies: Sequence[Study]) -> BaseTarget:
        """That of the first study. The next ones' are linked at the same time."""
        if not (self._search and (culprits := studies[0].culprits)):
            return self._target
        mixtures = self._search.mixtures
        mixtures.link_ahead([each.culprits.mix for each in studies if each.culprits], True)
        return mixtures.target(culprits.mix, has_lines=True) or self._target

    def _note_what_is_left(self, left_out: Sequence[str]) -> None:
        for why in {each.why_unwatched for each in self._studies} - {None}:
            self._note(f"No lines are suspected, since the emulator cannot be watched: {why}")
        labs = [lab for study in self._studies for lab in study.labs.values()]
        if spared := [lab.op for lab in labs if lab.op in left_out]:
            self._note(
                f"No experiments were made on {listed(spared)}. The baseline fails some such cases "
                "too, and a board cannot be asked about each new one."
            )
        if unfinished := [
            *{lab.op: 0 for lab in labs if not lab.is_finished and lab.op not in spared}
        ]:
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

    def conclude(self, replay_options: Callable[[str], list[str]]) -> list[Matches]:
        """Records the findings, whether or not the run got as far as experiments.

        Returns the cases of each cause that another arithmetic explains.
        """
        studies = self._studies
        groups = [(study, group) for study in studies for group in study.groups]
        labs = [lab for study in studies for lab in study.labs.values()]
        counts = count(labs, ((s.labs[r.op], r) for s, r in self._concerning(studies)))
        counted = (
            (study, [(m, counts[m.cause]) for m in group if counts[m.cause].owned])
            for study, group in groups
        )
        self._recorder.findings[self._target.name] = [
            self._finding(study, parts, replay_options(parts[0][0].lab.op))
            for study, parts in sorted((e for e in counted if e[1]), key=lambda e: gravity(e[1]))
        ]
        if self._search:
            self._search.close()
        return [each.matches for cause, each in counts.items() if cause.arithmetic]

    def _finding(self, study: Study, parts: Counted, replay: Sequence[str]) -> Finding:
        lead, finding = parts[0][0], finding_of(parts)
        engine = self._recorder.targets[self._target.name].engine or ""
        suspects, remark = suspects_of(lead, study.elf, study.common) if study.elf else ((), None)
        remarks = [*finding.remarks, *([remark] if remark else [])]
        if other := lead.cause.arithmetic:
            remarks.append(f"All its cases match {arithmetic_line(other)} bit for bit.")
        if culprits := study.culprits:
            finding = replace(
                finding, culprits=culprits.files, changed_functions=culprits.functions
            )
        elif self._search:
            remarks.append(_NO_CULPRIT)
        witness = kept_witness(lead.cause, self._folder, self._target)
        entry = known_entries(parts, engine, witness)
        finding = replace(finding, entry=entry, suspects=suspects, remarks=tuple(remarks))
        return with_reproducer(finding, lead.cause, self._recorder, self._target, replay)
