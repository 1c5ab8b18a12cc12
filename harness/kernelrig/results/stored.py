"""Reading the folder of a run, finished or not."""

import json
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from kernelrig.documents import validate
from kernelrig.errors import InputError
from kernelrig.files import limited, walk
from kernelrig.results.record import Finding, Result, RunRecord, StoredRun, TargetRecord

FORMAT = 1
RESULTS, JOURNAL, FAILURES = "results.json", "journal.jsonl", "failures"
JUNIT, PAGE, LOCK, BUG_REPORT = "junit.xml", "report.html", ".lock", "report.md"
TRACEFILE, COVERAGE_PAGE, CORPUS = "coverage.info", "coverage.html", "corpus"
WITNESSES = "witnesses"
CORPUS_MARK = ".corpus"
"""An empty file, which says that a search wrote the folder beside it."""
MAX_RESULTS_BYTES = 4 << 30
INTERRUPTED = "the run was interrupted"


class _ResultsFile(BaseModel):
    model_config = ConfigDict(defer_build=True)

    format: Literal[1]
    run: RunRecord
    targets: tuple[TargetRecord, ...]
    cases: tuple[Result, ...]
    findings: tuple[Finding, ...] = ()

    @model_validator(mode="after")
    def _targets_are_listed(self) -> Self:
        if stray := {each.target for each in self.cases} - {each.name for each in self.targets}:
            raise ValueError(f"a case names the target {min(stray)!r}, which `targets` lacks")
        return self


def is_run(folder: Path) -> bool:
    return (folder / JOURNAL).is_file() or (folder / RESULTS).is_file()


def find_runs(root: Path) -> list[Path]:
    """Every run folder from `root` down, such as those of several shards."""
    found = []
    for name, below, _ in walk(root) if root.is_dir() else ():
        if is_run(folder := Path(name)):
            found.append(folder)
            below[:] = [each for each in below if each != FAILURES or is_run(folder / each)]
    if found:
        return sorted(found)
    raise InputError(f"{root} is not a folder with a {RESULTS}: give one that a run's --out named")


def read_run(folder: Path) -> StoredRun:
    """From the journal of a run that was killed or is still going, and otherwise its results."""
    path = folder / (JOURNAL if (folder / JOURNAL).is_file() else RESULTS)
    if not path.is_file():
        raise InputError(f"{folder} has no {RESULTS}: give a folder that a run's --out named")
    limited(path, MAX_RESULTS_BYTES)
    try:
        content = _from_journal(path) if path.name == JOURNAL else json.loads(path.read_bytes())
    except (ValueError, RecursionError, LookupError, TypeError) as error:
        raise InputError(f"{path} is truncated or corrupt: {error}") from None
    file = validate(_ResultsFile, content, path)
    return StoredRun(file.run, file.targets, file.cases, file.findings, len(file.cases), folder)


def _from_journal(path: Path) -> dict[str, Any]:
    with path.open("rb") as journal:
        # A kill may cut the last line short, and then it has no line end.
        head, *entries = (json.loads(line) for line in journal if line.endswith(b"\n"))
    if head["format"] != FORMAT:
        return {"format": head["format"]}
    targets = {each["name"]: each for each in entries if "verdict" not in each}
    cases = [each for each in entries if "verdict" in each]
    return {**head, "targets": list(targets.values()), "cases": cases}
