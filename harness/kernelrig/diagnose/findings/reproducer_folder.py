"""Keeping a finding's reproducer under failures/, with its bug report and any earlier cases."""

import hashlib
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kernelrig.cases.folder import EARLIER, case_files
from kernelrig.diagnose.findings.cause import Cause
from kernelrig.diagnose.trials import input_elements
from kernelrig.files import write_folder
from kernelrig.results.answer import failure_files
from kernelrig.results.bug_report import write_report
from kernelrig.results.explanation import culprits_sentence, explain, suspect_in_words
from kernelrig.results.folder import RunFolder
from kernelrig.results.record import Finding
from kernelrig.results.recorder import Recorder
from kernelrig.results.stored import FAILURES, WITNESSES
from kernelrig.results.text import plural
from kernelrig.targets.target import BaseTarget


def kept_witness(cause: Cause, folder: RunFolder, target: BaseTarget) -> Path | None:
    """A copy of the reproducer that no later run removes, since a user's file may name it."""
    if not (cause.is_stated_as_confirmed and cause.reproducer) or cause.reproducer.earlier:
        return None
    failure = cause.reproducer.failure
    identity = hashlib.sha256(
        f"{failure.case.digest} {failure.judgement.ways}".encode()
    ).hexdigest()
    name = re.sub(r"[^\w.-]", "_", f"{failure.case.op[:80]}-{identity[:8]}")
    case = replace(failure.case, id=name)
    files = failure_files(target, case, failure.judgement, failure.outcome)
    if (path := folder.path / WITNESSES / name).exists():
        files = {file: content for file, content in files.items() if not (path / file).exists()}
    write_folder(path, files)
    return path


def with_reproducer(
    finding: Finding, cause: Cause, recorder: Recorder, target: BaseTarget, replay: Sequence[str]
) -> Finding:
    """Only one that failed on a fresh start is kept. A user's own case is its own reproducer."""
    best, original = cause.reproducer, cause.original
    if not best or not original or not recorder.folder or not (cause.shrinking or best.earlier):
        return finding
    before, after = (input_elements(each.failure.case) for each in (original, best))
    runs = plural(cause.shrinking.runs if cause.shrinking else 0, "run")
    extent = f"from {before} input elements to {after}"
    if after > before:
        extent = f"to a plainer case of {after} input elements"
    # The first case has run again, and may now have the line that wrote its wrong values.
    is_first = original.failure.case.id == finding.first and cause.authorship
    both = [explain(original.failure.judgement) if is_first else finding.explanation or ""]
    if (
        best is not original
        and (smallest := explain(best.failure.judgement)) != finding.explanation
    ):
        both.append(smallest)
    # An id has at most 150 characters.
    case = replace(best.failure.case, id=f"{finding.first[:80]}-smallest-on-{target.name[:57]}")
    finding = replace(
        finding,
        explanation="\nsmallest: ".join(both),
        shrunk=f"{extent} in {runs}",
        smallest=f"{FAILURES}/{case.id}",
    )
    files = failure_files(target, case, best.failure.judgement, best.failure.outcome)
    folder = recorder.folder.keep_case(case.id, files)
    # A run that is resumed may find another sequence.
    shutil.rmtree(folder / EARLIER, ignore_errors=True)
    earlier = filter(None, (recipe.make(case.operators) for recipe in best.earlier))
    for number, each in enumerate(earlier, 1):
        name = f"{number:03}-before-{case.id}"[:150]
        write_folder(folder / EARLIER / name, case_files(replace(each, id=name)))
    whole_run = finding.summary, *finding.remarks, f"{finding.first} was shrunk {finding.shrunk}"
    changed = finding.culprits and culprits_sentence(finding.culprits, finding.changed_functions)
    sections = [
        ("Against the baseline", changed or ""),
        ("In the whole run", "\n".join(whole_run)),
        ("Lines to look at", "\n".join(map(suspect_in_words, finding.suspects))),
        ("Known upstream", finding.upstream or ""),
        ("As a known failure", finding.entry or ""),
    ]
    record = recorder.targets[target.name]
    write_report(folder, replace(best.failure, case=case), recorder.run, record, replay, sections)
    return finding
