"""A run's folder. Results go to a journal as they come, so a killed run loses none."""

import contextlib
import json
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import filelock
from pydantic import BaseModel, ConfigDict

from kernelrig.cases.case import Case
from kernelrig.cases.folder import write_case, write_steps
from kernelrig.documents import validate
from kernelrig.errors import InputError
from kernelrig.judge.compare import MisshapenError, as_arrays
from kernelrig.link.outcome import Outcome
from kernelrig.numerics import Arithmetic
from kernelrig.results.junit import write_junit
from kernelrig.results.record import Finding, Result, RunRecord, TargetRecord, as_json
from kernelrig.results.tally import Tally

FORMAT = 1
RESULTS, JOURNAL, FAILURES = "results.json", "journal.jsonl", "failures"
MAX_RESULTS_BYTES = 4 << 30
MAX_FAILURE_FOLDERS = 1000
"""For one operator on one target. Later failures have a result and no folder."""
_FILES = (RESULTS, "junit.xml", "report.html")


@dataclass(frozen=True)
class StoredRun:
    run: RunRecord
    targets: tuple[TargetRecord, ...]
    cases: tuple[Result, ...]
    findings: tuple[Finding, ...] = ()


class _ResultsFile(BaseModel):
    model_config = ConfigDict(defer_build=True)

    format: Literal[1]
    run: RunRecord
    targets: tuple[TargetRecord, ...]
    cases: tuple[Result, ...]
    findings: tuple[Finding, ...] = ()


def read_run(folder: Path) -> StoredRun:
    """From the journal of a run that was killed or is still going, and otherwise its results."""
    path = folder / (JOURNAL if (folder / JOURNAL).is_file() else RESULTS)
    if not path.is_file():
        raise InputError(f"{folder} has no {RESULTS}: give a folder that a run's --out named")
    if path.stat().st_size > MAX_RESULTS_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_RESULTS_BYTES} bytes")
    try:
        content = _from_journal(path) if path.name == JOURNAL else json.loads(path.read_bytes())
    except (ValueError, RecursionError, LookupError, TypeError) as error:
        raise InputError(f"{path} is truncated or corrupt: {error}") from None
    file = validate(_ResultsFile, content, path)
    return StoredRun(file.run, file.targets, file.cases, file.findings)


def _from_journal(path: Path) -> dict[str, Any]:
    # A kill may cut the last line short, and then it has no line end.
    head, *entries = map(json.loads, path.read_bytes().split(b"\n")[:-1])
    targets = {each["name"]: each for each in entries if "verdict" not in each}
    cases = [each for each in entries if "verdict" in each]
    return {**head, "targets": list(targets.values()), "cases": cases}


class RunFolder:
    """Replaces an earlier run's files at once, so that none can pass for this run's."""

    def __init__(self, path: Path, run: RunRecord, resumed: StoredRun | None = None) -> None:
        self.path = path
        self._kept: Counter[tuple[str, str]] = Counter()
        path.mkdir(parents=True, exist_ok=True)
        self._lock = filelock.FileLock(path / ".lock", blocking=False)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise InputError(f"another run is writing to {path}: give another --out") from None
        earlier = (*resumed.targets, *resumed.cases) if resumed else ()
        with _replacing(path / JOURNAL) as draft:
            lines = [{"format": FORMAT, "run": as_json(run)}, *map(as_json, earlier)]
            draft.write_bytes(b"".join(map(_line, lines)))
        for name in _FILES:
            (path / name).unlink(missing_ok=True)
        for description in () if resumed else (path / FAILURES).glob("*/case.json"):
            shutil.rmtree(description.parent)
        self._journal = (path / JOURNAL).open("ab", buffering=0)

    def add(self, record: Result | TargetRecord) -> None:
        self._journal.write(_line(as_json(record)))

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
        write_case(case, folder)
        with contextlib.suppress(MisshapenError):
            if case.valid and (actual := as_arrays(case, outcome.outputs)):
                steps = {"actual": actual, "expected": case.expected(arithmetic)}
                write_steps(folder / f"on-{target}.npz", steps)
        return folder

    def _case_lines(self) -> Iterator[bytes]:
        with (self.path / JOURNAL).open("rb") as journal:
            yield from (line.rstrip() for line in journal if line.startswith(b'{"id":'))

    def results(self) -> Iterator[Result]:
        return (Result(**json.loads(line)) for line in self._case_lines())

    def finish(
        self,
        run: RunRecord,
        targets: list[TargetRecord],
        tallies: Mapping[str, Tally],
        findings: list[Finding],
    ) -> None:
        self._journal.close()
        with _replacing(self.path / "junit.xml") as draft:
            write_junit(draft, targets, tallies, self.results)
        head = {"format": FORMAT, "run": as_json(run), "targets": list(map(as_json, targets))}
        head["findings"] = list(map(as_json, findings))
        with _replacing(self.path / RESULTS) as draft, draft.open("wb") as file:
            file.write(json.dumps(head, indent=1).encode().removesuffix(b"\n}") + b',\n "cases": [')
            for number, line in enumerate(self._case_lines()):
                file.write((b",\n  " if number else b"\n  ") + line)
            file.write(b"\n ]\n}\n")
        (self.path / JOURNAL).unlink()
        self._lock.release()


def _line(content: object) -> bytes:
    return json.dumps(content).encode() + b"\n"


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".{path.name}.part")
    yield draft
    draft.replace(path)
