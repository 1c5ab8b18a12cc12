"""A run's folder. Results go to a journal as they come, so a killed run loses none."""

import contextlib
import json
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import filelock

from kernelrig.cases.case import Case
from kernelrig.cases.folder import FILES, write_case, write_steps
from kernelrig.errors import InputError
from kernelrig.judge.compare import MisshapenError, as_arrays
from kernelrig.link.outcome import Outcome
from kernelrig.numerics import Arithmetic
from kernelrig.results.database import connected
from kernelrig.results.junit import write_junit
from kernelrig.results.merge import merge
from kernelrig.results.page import page
from kernelrig.results.record import Finding, Result, RunRecord, StoredRun, TargetRecord, as_json
from kernelrig.results.stored import FAILURES as FAILURES
from kernelrig.results.stored import FORMAT, JOURNAL, RESULTS
from kernelrig.results.tally import Tally

MAX_FAILURE_FOLDERS = 1000
"""For one operator on one target. Later failures have a result and no folder."""
_REMEMBERED = 10_000
"""A run of up to this many results does not have to read its journal back."""
_OUTPUTS = (RESULTS, "junit.xml", "report.html")


class RunFolder:
    """Replaces an earlier run's files at once, so that none can pass for this run's."""

    def __init__(self, path: Path, run: RunRecord, resumed: StoredRun | None = None) -> None:
        self.path = path
        self._kept = Counter(
            (each.target, each.op)
            for each in (resumed.cases if resumed else ())
            if each.failed or each.known
        )
        self._remembered: list[Result] | None = None if resumed else []
        path.mkdir(parents=True, exist_ok=True)
        self._lock = filelock.FileLock(path / ".lock", blocking=False)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise InputError(f"another run is writing to {path}: give another --out") from None
        earlier = (*resumed.targets, *resumed.cases) if resumed else ()
        with replacing(path / JOURNAL) as draft, draft.open("wb") as file:
            file.write(_line({"format": FORMAT, "run": as_json(run)}))
            file.writelines(_line(as_json(record)) for record in earlier)
        for name in _OUTPUTS:
            (path / name).unlink(missing_ok=True)
        for description in () if resumed else (path / FAILURES).glob("*/case.json"):
            shutil.rmtree(description.parent)
        self._journal = (path / JOURNAL).open("ab", buffering=0)

    def add(self, record: Result | TargetRecord) -> None:
        self._journal.write(_line(as_json(record)))
        if isinstance(record, Result) and self._remembered is not None:
            self._remembered.append(record)
            if len(self._remembered) > _REMEMBERED:
                self._remembered = None

    def keep_failure(
        self,
        target: str,
        case: Case,
        outcome: Outcome,
        arithmetic: Arithmetic,
        always: bool = False,
    ) -> Path | None:
        """Beside it goes `on-<target>.npz`: what the target gave, and what it should have."""
        self._kept[target, case.op] += 1
        if self._kept[target, case.op] > MAX_FAILURE_FOLDERS and not always:
            return None
        folder = self.path / FAILURES / case.id
        folder.mkdir(parents=True, exist_ok=True)
        # Another target may have failed this case, and a kill must not spoil what it left.
        scratch = self.path / ".case.part"
        write_case(case, scratch)
        for name in FILES:
            (scratch / name).replace(folder / name)
        scratch.rmdir()
        with contextlib.suppress(MisshapenError):
            if case.valid and (actual := as_arrays(case, outcome.outputs)):
                steps = {"actual": actual, "expected": case.expected(arithmetic)}
                with replacing(folder / f"on-{target}.npz") as draft:
                    write_steps(draft, steps)
        return folder

    def _case_lines(self) -> Iterator[bytes]:
        with (self.path / JOURNAL).open("rb") as journal:
            yield from (line.rstrip() for line in journal if line.startswith(b'{"id":'))

    def results(self, target: str | None = None) -> Iterator[Result]:
        # Most lines of other targets need not be parsed.
        name = json.dumps(target).encode() if target else b""
        read = (Result(**json.loads(line)) for line in self._case_lines() if name in line)
        return (each for each in self._remembered or read if target in (None, each.target))

    def finish(
        self,
        run: RunRecord,
        targets: list[TargetRecord],
        tallies: Mapping[str, Tally],
        findings: list[Finding],
        history: Path | None,
    ) -> None:
        """Until the journal goes it stands for the run, so a kill in here can be resumed too."""
        self._journal.close()
        with replacing(self.path / "junit.xml") as draft:
            write_junit(draft, targets, tallies, self.results)
        head = {"format": FORMAT, "run": as_json(run), "targets": list(map(as_json, targets))}
        head["findings"] = list(map(as_json, findings))
        with replacing(self.path / RESULTS) as draft, draft.open("wb") as file:
            file.write(json.dumps(head, indent=1).encode().removesuffix(b"\n}") + b',\n "cases": [')
            for number, line in enumerate(self._case_lines()):
                file.write((b",\n  " if number else b"\n  ") + line)
            file.write(b"\n ]\n}\n")
        size = sum(tally.verdicts.total() for tally in tallies.values())

        def stored() -> StoredRun:
            return StoredRun(run, tuple(targets), self.results(), tuple(findings), size, self.path)

        try:
            with connected(None) as database, replacing(self.path / "report.html") as draft:
                merge(database, stored())
                draft.write_bytes(page(database, beside_failures=True))
            if history:
                with connected(history) as database:
                    merge(database, stored())
        finally:
            # The results are whole, and can be merged later.
            (self.path / JOURNAL).unlink()
            self._lock.release()


def _line(content: object) -> bytes:
    return json.dumps(content).encode() + b"\n"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".{path.name}.part")
    yield draft
    draft.replace(path)
