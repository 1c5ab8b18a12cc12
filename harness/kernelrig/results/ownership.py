"""Whether kernelrig wrote a file, and may therefore replace it. In any doubt it may not."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from kernelrig.cases.folder import EARLIER, FILES, read_case, seal
from kernelrig.cases.recipes import Drawn
from kernelrig.errors import InputError
from kernelrig.files import writing
from kernelrig.judge.witness import OUTCOMES
from kernelrig.ops.registry import Operators
from kernelrig.results.stored import (
    BUG_REPORT,
    CORPUS,
    CORPUS_MARK,
    COVERAGE_PAGE,
    FAILURES,
    JOURNAL,
    JUNIT,
    LOCK,
    PAGE,
    RESULTS,
    TRACEFILE,
)

_RUN_HEAD = rb'\s*\{\s*"format":\s*\d+,\s*"run":\s*\{\s*"command":.*"kernelrig":'
_PAGE_HEAD = rb"<!doctype html>.{,400}<title>kernelrig</title>\s*<style>"
# How each kind of file begins, in every release.
_HEADS = {
    RESULTS: _RUN_HEAD,
    JOURNAL: _RUN_HEAD,
    JUNIT: rb'<\?xml [^>]*>\s*<testsuites name="kernelrig"',
    PAGE: _PAGE_HEAD,
    "index.html": _PAGE_HEAD,
    COVERAGE_PAGE: _PAGE_HEAD,
    TRACEFILE: rb"TN:kernelrig_",
    "comparison.md": rb"## kernelrig: ",
    "callgrind.out": rb"# callgrind format\nversion: 1\ncreator: kernelrig ",
    LOCK: rb"\s*$",
}
_HEAD_BYTES = 1 << 20
_CASE_LINE = re.compile(rb'\s*\{"id": ("[^"]*")')
# The folders that a run makes from its failures, which no result names.
_DERIVED = re.compile(r".*-smallest-on-.*|.*-first-\d+-layers")
_SEALED_REPORT = re.compile(r"(.*\n)<!-- kernelrig (\w+) -->\n", re.DOTALL)
_KEYS_OF_0_1 = "format id op dtype params steps reset_before valid golden digest"


def check_file(path: Path, kind: str, option: str) -> None:
    """Raises InputError if `path` holds anything but a file of ours of that kind."""
    if path.is_dir():
        _refuse(path, "is a folder", option)
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if head and not re.match(_HEADS[kind], head, re.DOTALL):
            _refuse(path, "is not kernelrig's", option)


def check_cases(folders: Iterable[Path], operators: Operators, option: str) -> None:
    """Raises InputError unless writing a case into each folder would lose nothing."""
    for folder in folders:
        if folder.exists() and not folder.is_dir():
            _refuse(folder, "is not a case folder", option)
        if _holds_a_case(folder) and not _is_unedited(folder, operators, may_be_a_copy=False):
            _refuse(folder, "is not as kernelrig wrote it", option)


def own_failure_folders(run_folder: Path, operators: Operators) -> list[Path]:
    """Those of the earlier run. Raises InputError if a new run would replace anything else."""
    for name in RESULTS, JOURNAL, JUNIT, PAGE, LOCK:
        check_file(run_folder / name, name, "--out")
    if (failures := run_folder / FAILURES).exists() and not failures.is_dir():
        _refuse(failures, "is not a folder", "--out")
    folders = sorted(filter(_holds_a_case, failures.glob("*")))
    ids, is_complete = _earlier_run(run_folder) if folders else (set(), True)
    for folder in folders:
        # An interrupted run may have written a folder and not yet its result.
        is_named = (
            folder.name in ids or not is_complete or (ids and _DERIVED.fullmatch(folder.name))
        )
        if not is_named or folder.is_symlink():
            _refuse(folder, "is no failure of an earlier run in that folder", "--out")
        earlier = sorted((folder / EARLIER).glob("*"))
        _check_plain_cases(earlier, operators)
        for file in {*folder.iterdir()} - {each.parent for each in earlier}:
            if not file.is_file() or not (
                file.name in (*FILES, BUG_REPORT) or file.match("on-*.npz") or file.match(OUTCOMES)
            ):
                _refuse(file, "is not kernelrig's", "--out")
        if not _is_unedited(folder, operators, may_be_a_copy=True):
            _refuse(folder, "is not as kernelrig wrote it", "--out")
    return folders


def own_coverage_files(folder: Path, will_write: bool) -> list[Path]:
    """Those that kernelrig wrote. Another tool's is refused only if it would be written over."""
    own = []
    for name in TRACEFILE, COVERAGE_PAGE:
        try:
            check_file(folder / name, name, "--out")
        except InputError:
            if will_write:
                raise
        else:
            own.append(folder / name)
    return [path for path in own if path.is_file() and path.stat().st_size]


def own_corpus(run_folder: Path, operators: Operators) -> list[Path]:
    """The case folders that an earlier search kept. Raises InputError if it holds anything else."""
    if (corpus := run_folder / CORPUS).exists() and not corpus.is_dir():
        _refuse(corpus, "is not a folder", "--out")
    folders = sorted(corpus.glob("*"))
    _check_plain_cases(folders, operators)
    # Cases that `kernelrig vectors` wrote there are as unedited as these.
    if folders and not (run_folder / CORPUS_MARK).is_file():
        _refuse(corpus, "is not a search's", "--out")
    return folders


def _check_plain_cases(folders: list[Path], operators: Operators) -> None:
    for folder in folders:
        is_plain = folder.is_dir() and not folder.is_symlink()
        if not is_plain or {file.name for file in folder.iterdir()} != {*FILES}:
            _refuse(folder, "is not kernelrig's", "--out")
    check_cases(folders, operators, "--out")


def check_markdown(path: Path, option: str) -> None:
    """Raises InputError if `path` is another program's, or someone has added to it."""
    check_file(path, "comparison.md", option)
    text = path.read_text("utf-8", "replace") if path.is_file() else ""
    if "<!-- kernelrig " in text and not _is_sealed(text):
        _refuse(path, "was edited", option)


def write_markdown(path: Path, text: str) -> None:
    """A file with no seal may or may not hold someone's notes, so it is kept beside the new one."""
    earlier = path.read_bytes() if path.is_file() else b""
    if earlier and b"<!-- kernelrig " not in earlier:
        name = f"{path.stem}-{hashlib.sha256(earlier).hexdigest()[:8]}{path.suffix}"
        with writing(copy := path.with_name(name)):
            copy.write_bytes(earlier)
    # In place, since it may be a file that a CI system has given.
    with writing(path):
        path.write_bytes(sealed_report(text).encode())


def _is_sealed(text: str) -> bool:
    found = _SEALED_REPORT.fullmatch(text)
    return bool(found and sealed_report(found[1]) == text)


def sealed_report(text: str) -> str:
    """Markdown with a last line by which one that nobody has edited is known."""
    return f"{text}<!-- kernelrig {hashlib.sha256(text.encode()).hexdigest()[:24]} -->\n"


def _refuse(path: Path, why: str, option: str) -> None:
    raise InputError(f"{path} {why}, and would be lost: move it away, or give another {option}")


def _holds_a_case(folder: Path) -> bool:
    return any((folder / name).exists() for name in (*FILES, BUG_REPORT))


def _earlier_run(folder: Path) -> tuple[set[str], bool]:
    """The ids of its cases that did not pass, and whether it ended. It is read line by line."""

    def lines() -> Iterator[bytes]:
        for path in filter(Path.is_file, (folder / JOURNAL, folder / RESULTS)):
            with path.open("rb") as file:
                yield from file

    ids, is_complete = set(), True
    for line in lines():
        if not (found := _CASE_LINE.match(line)):
            is_complete &= b'"complete": false' not in line
        elif b'"verdict": "exact"' not in line and b'"verdict": "skipped"' not in line:
            ids.add(json.loads(found[1]))
    return ids, is_complete


def _is_unedited(folder: Path, operators: Operators, may_be_a_copy: bool) -> bool:
    """A run keeps a copy of a user's own case, whose goldens no reference can confirm."""
    try:
        description = json.loads((folder / "case.json").read_bytes())
        if not isinstance(description, dict) or description.get("id") != folder.name:
            return False
        if "seal" not in description:
            return _is_unedited_since_0_1(folder, description, operators, may_be_a_copy)
        if (report := folder / BUG_REPORT).exists() and not _is_sealed(report.read_text("utf-8")):
            return False
        model, data = ((folder / name).read_bytes() for name in FILES[:2])
        return bool(description["seal"] == seal(description, model, data))
    except (OSError, ValueError, RecursionError, InputError):
        return False


def _is_unedited_since_0_1(
    folder: Path, description: dict[str, object], operators: Operators, may_be_a_copy: bool
) -> bool:
    """Version 0.1.0 wrote no seal, so each part of the case is checked by other means."""
    case = read_case(folder, operators)
    if " ".join(description) != _KEYS_OF_0_1 or description["digest"] != case.digest:
        return False
    if (report := folder / BUG_REPORT).exists():
        text = report.read_text("utf-8")
        if "\n## Versions and flags\n" not in text or not text.endswith("```\n"):
            return False
    if case.origin and case.op in operators:
        drawn = Drawn(case.op, case.origin, case.valid).make(operators)
        if drawn.digest == case.digest and not case.params.items() <= drawn.params.items():
            return False
    cannot_confirm = case.golden == "given" or any(
        n.op not in operators for n in case.graph.all_nodes
    )
    return case.has_our_goldens or (may_be_a_copy and cannot_confirm)
