"""Takes a run's verdicts as they come, and gives its exit status."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from kernelrig.cases.case import Case
from kernelrig.choices import Params
from kernelrig.errors import InputError
from kernelrig.judge.known import KnownFailure
from kernelrig.judge.verdict import UNCOMPARED, Judgement
from kernelrig.link.outcome import Outcome
from kernelrig.numerics import Arithmetic
from kernelrig.results.database import connected
from kernelrig.results.folder import RunFolder
from kernelrig.results.record import Finding, Result, RunRecord, StoredRun, TargetRecord
from kernelrig.results.stored import INTERRUPTED, is_run, read_run
from kernelrig.results.tally import Tally


class Recorder:
    def __init__(
        self,
        run: RunRecord,
        out: Path | None = None,
        known: Sequence[KnownFailure] = (),
        strict: bool = False,
        resume: bool = False,
        history: Path | None = None,
    ) -> None:
        if history:
            # A history that cannot be used is refused now, and not after a night's run.
            with connected(history):
                pass
        self._history = history
        resumed = _resumable(out, run) if out and resume else None
        warnings = tuple(dict.fromkeys(text for entry in known for text in entry.warnings))
        self.run = replace(resumed.run if resumed else run, warnings=warnings)
        self.folder = RunFolder(out, self.run, resumed) if out else None
        self.targets = {each.name: each for each in resumed.targets} if resumed else {}
        self.tallies: dict[str, Tally] = defaultdict(Tally)
        self._findings: dict[str, list[Finding]] = defaultdict(list)
        self._strict = strict
        self._known: dict[str, list[KnownFailure]] = defaultdict(list)
        for entry in known:
            self._known[entry.op].append(entry)
        self._still_fails: dict[KnownFailure, bool] = {}
        self._done: dict[tuple[str, str], str | None] = {}
        for result in resumed.cases if resumed else ():
            self._done[result.target, result.id] = result.digest
            self._count(result)

    def describe(self, target: TargetRecord) -> None:
        """Records a target, or what is now known of it."""
        earlier = self.targets.get(target.name)
        if earlier and earlier.engine and not target.engine:
            target = replace(earlier, problems=target.problems, notes=target.notes)
        elif earlier and earlier.engine and _identity(earlier) != _identity(target):
            raise InputError(f"cannot resume: {target.name} has changed since the run began")
        self.targets[target.name] = target
        if self.folder:
            self.folder.add(target)

    def complain(self, target: str, problems: Iterable[str]) -> None:
        record = self.targets[target]
        self.describe(replace(record, problems=(*record.problems, *problems)))

    def note(self, target: str, text: str) -> None:
        record = self.targets[target]
        self.describe(replace(record, notes=(*record.notes, text)))

    def add_findings(self, target: str, findings: Iterable[Finding]) -> None:
        """They are not in the journal: a resumed run derives them again."""
        self._findings[target] = list(findings)

    def findings(self, target: str) -> list[Finding]:
        return self._findings[target]

    def has(self, target: str, case: Case) -> bool:
        """Whether the run that is being resumed has finished this case."""
        if (target, case.id) not in self._done:
            return False
        if self._done[target, case.id] not in (None, case.digest):
            raise InputError(f"cannot resume: the case {case.id} has changed since the run began")
        return True

    def add(
        self,
        target: str,
        case: Case,
        judgement: Judgement,
        outcome: Outcome | None = None,
        layer: int | None = None,
        tensor: str | None = None,
        error: float | None = None,
    ) -> Result:
        fails = judgement.fails(self._strict)
        entries = self._covering(target, case.op, case.params) if fails else []
        reason = next((each.reason for each in entries if judgement.verdict in each.verdicts), None)
        seen = outcome or Outcome("ran")
        result = Result(
            *(case.id, target, case.op, case.dtype, judgement.verdict, dict(case.params)),
            explanation=judgement.explanation or None,
            failed=fails and reason is None,
            known=reason,
            digest=case.digest if outcome else None,
            layer=layer,
            tensor=tensor or None,
            error=error,
            checks=seen.checks or None,
            log=seen.log or None,
            retries=seen.retries or None,
            arena=seen.arena,
            stack=seen.stack,
            count=seen.count,
            count_unit=seen.count_unit,
        )
        if self.folder:
            if fails:
                arithmetic = Arithmetic.of(self.targets[target].arithmetic)
                self.folder.keep_failure(target, case, seen, arithmetic)
            self.folder.add(result)
        self._count(result)
        return result

    def _covering(self, target: str, op: str, params: Params) -> list[KnownFailure]:
        engine = self.targets[target].engine or ""
        return [entry for entry in self._known[op] if entry.covers(engine, op, params)]

    def _count(self, result: Result) -> None:
        self.tallies[result.target].add(result)
        if result.verdict not in UNCOMPARED:
            for entry in self._covering(result.target, result.op, result.params):
                fails = result.failed or result.known is not None
                self._still_fails[entry] = fails or self._still_fails.get(entry, False)

    def finish(self, complete: bool) -> None:
        for name in () if complete else self.targets:
            self.complain(name, [INTERRUPTED])
        stale = tuple(str(entry) for entry, fails in self._still_fails.items() if not fails)
        self.run = replace(self.run, complete=complete, stale=stale)
        if self.folder:
            findings = [each for name in self.targets for each in self._findings[name]]
            targets = list(self.targets.values())
            self.folder.finish(self.run, targets, self.tallies, findings, self._history)

    @property
    def exit_status(self) -> int:
        if any(target.problems for target in self.targets.values()):
            return 3
        return int(any(tally.failed for tally in self.tallies.values()))


def _identity(target: TargetRecord) -> tuple[object, ...]:
    """What is under test, apart from how it was reached: a farm may give another board."""
    code = target.engine, target.version, target.build_id, target.provenance.get("firmware")
    return (*code, target.kind, target.arithmetic, target.stock, target.own)


def _resumable(out: Path, run: RunRecord) -> StoredRun | None:
    if not is_run(out):
        return None
    stored = read_run(out)
    before = stored.run.selection | {"commit": stored.run.commit, "kernelrig": stored.run.kernelrig}
    now = run.selection | {"commit": run.commit, "kernelrig": run.kernelrig}
    for key in sorted({*before, *now}):
        if before.get(key) != now.get(key):
            raise InputError(
                f"cannot resume the run in {out}: its `{key}` was {before.get(key)} and is now "
                f"{now.get(key)}; repeat its options, or leave --resume out"
            )
    return replace(
        stored,
        run=replace(stored.run, complete=False, resumed=stored.run.resumed + 1),
        cases=tuple(each for each in stored.cases if each.verdict != "error"),
    )
