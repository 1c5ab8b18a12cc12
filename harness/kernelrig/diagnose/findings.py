"""A run's failures as findings: what fails when, and the smallest case that shows it."""

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from kernelrig.cases.recipes import Stored
from kernelrig.cases.select import Reach
from kernelrig.choices.condition import parse_condition
from kernelrig.diagnose.bug_report import write_report
from kernelrig.diagnose.entry import known_entry
from kernelrig.diagnose.further_cases import further_recipes, run_further_cases
from kernelrig.diagnose.groups import Group, count, family_groups, group, pool
from kernelrig.diagnose.shrink_choices import shrink_choices
from kernelrig.diagnose.shrink_values import shrink_values
from kernelrig.diagnose.trials import Failure, SpentError, Trials, input_elements
from kernelrig.errors import InputError, RigError
from kernelrig.judge import variants
from kernelrig.numerics import Arithmetic
from kernelrig.ops.registry import Operators
from kernelrig.results.answer import failure_files
from kernelrig.results.explanation import arithmetic_line, explain, known_upstream
from kernelrig.results.record import Finding, Result
from kernelrig.results.recorder import Recorder
from kernelrig.results.stored import FAILURES
from kernelrig.results.text import plural
from kernelrig.targets.target import BaseTarget
from kernelrig.workers.crew import Crew

_SHARES = 5
"""With more findings than this, a few tiny cases are better than many that are hardly smaller."""
_FAMILY_MEANINGS: dict[str | None, str] = {
    "neighbours": ": these have three nodes, so suspect what the kernel shares between nodes",
    "off_spec": ": TFLite's quantisation rules forbid these cases, so a kernel need not run them",
}


class Diagnosis:
    """Reads a run's results from its folder, and changes none of them."""

    def __init__(self, recorder: Recorder, operators: Operators) -> None:
        assert recorder.folder
        self._recorder, self._folder = recorder, recorder.folder
        self._operators = operators
        self._groups: dict[str, list[Group]] = {}
        self._trials: dict[Group, tuple[int, Trials]] = {}
        self._targets: dict[str, BaseTarget] = {}

    def _results(self, target: str) -> Iterator[Result]:
        failing = self._recorder.tallies[target].failed
        results = self._folder.results(target) if failing else ()
        return (each for each in results if each.op in failing)

    def _grouped(self, target: str) -> list[Group]:
        if target not in self._groups:
            plain = group(self._results(target))
            self._groups[target] = plain + family_groups(plain, self._results(target))
        return self._groups[target]

    def shrink(self, crew: Crew, seconds: float) -> bool:
        """If it is cut short, what it has reached is kept. Returns False after Ctrl-C."""
        name = crew.target.name
        self._targets[name] = crew.target
        try:
            groups = self._grouped(name)
            deadline = time.monotonic() + seconds
            for step in (self._shrink, self._run_further_cases):
                for done, each in enumerate(groups):
                    if (left := deadline - time.monotonic()) > 0:
                        with contextlib.suppress(SpentError):
                            step(crew, each, left / min(len(groups) - done, _SHARES))
        except RigError as error:
            # Every case of the run has its verdict, so this is no problem of the run's.
            crew.error = None
            self._recorder.note(name, f"Shrinking stopped, since the rig failed: {error}")
        except KeyboardInterrupt:
            self._recorder.note(name, "Shrinking was interrupted.")
            return False
        return True

    def _shrink(self, crew: Crew, failures: Group, seconds: float) -> None:
        first = failures.first
        stored = Stored(str(self._folder.path / FAILURES / first.id))
        try:
            case = stored.make(self._operators)
        except InputError:
            # Only so many failures of an operator get a folder.
            return
        if not case.has_our_goldens:
            return
        trials = Trials(crew, first, seconds, self._recorder.excuse)
        failures.probes = trials.probes
        self._trials[failures] = input_elements(case), trials
        shrink_choices(case, trials, parse_condition(failures.condition or "true").names)
        if not trials.best and not trials.fails(case, stored):
            note = f"{first.id} did not fail in the same way when it was run again."
            self._recorder.note(first.target, note)
        elif trials.best and case.valid and first.verdict not in ("refused", "hang"):
            assert trials.best_recipe
            shrink_values(trials.best.case, trials.best_recipe, trials)

    def _run_further_cases(self, crew: Crew, failures: Group, seconds: float) -> None:
        if not failures.is_settled:
            reach = Reach(crew.target.conditions)
            recipes = further_recipes(failures, self._recorder.run, self._operators, reach)
            run_further_cases(crew, failures, recipes, seconds, self._recorder.excuse)

    def conclude(self, target: str, replay_options: Callable[[str, str], list[str]]) -> None:
        """Records the findings, whether or not the run got as far as shrinking."""
        groups = self._grouped(target)
        for each in groups:
            if (each.probes or each.further) and not each.family:
                each.explain()
        pool(groups)
        count(groups, self._results(target))
        # What is new comes first, and cases that break TFLite's rules last.
        groups.sort(key=lambda each: (each.family == "off_spec", _is_all_upstream(each)))
        self._recorder.findings[target] = [
            self._finding(each, replay_options(target, each.first.op))
            for each in groups
            if not each.family or each.counts[True, True]
        ]
        self._suggest_arithmetic(target)

    def _suggest_arithmetic(self, target: str) -> None:
        verdicts = self._recorder.tallies[target].verdicts
        differing = verdicts["mismatch"] + verdicts["close"]
        suggestions = Counter(
            frozenset(map(Arithmetic.of, (each.facts or {}).get("matches", ())))
            for each in (self._folder.results(target) if differing else ())
            if each.verdict in ("mismatch", "close") and not each.known
        )
        total = suggestions.total()
        del suggestions[frozenset()]
        declared = Arithmetic.of(self._recorder.targets[target].arithmetic)
        if suggestions and (other := variants.common(suggestions, declared)):
            self._recorder.note(
                target,
                f"{suggestions.total()} of the {total} cases that differ match another arithmetic. "
                f"If that is intended, give the target the line {arithmetic_line(other)}.",
            )

    def _finding(self, failures: Group, replay: Sequence[str]) -> Finding:
        first, counts = failures.first, failures.counts
        engine = self._recorder.targets[first.target].engine or ""
        selected = self._recorder.run.selection.get("where")
        finding = Finding(
            *(first.target, first.op, first.dtype, first.verdict, _summary(failures)),
            condition=failures.condition,
            failed_inside=counts[True, True],
            inside=counts[True, True] + counts[True, False],
            failed_outside=counts[False, True],
            outside=counts[False, True] + counts[False, False],
            first=first.id,
            explanation=first.explanation,
            entry=known_entry(failures, engine, selected, self._operators),
            upstream=_upstream(failures),
        )
        if failures not in self._trials or not (best := self._trials[failures][1].best):
            return finding
        elements, trials = self._trials[failures]
        after = input_elements(best.case)
        shrunk = f"from {elements} input elements to {after} in {plural(trials.runs, 'run')}"
        both = dict.fromkeys((first.explanation or "", explain(best.judgement)))
        finding = replace(finding, explanation="\nsmallest: ".join(both), shrunk=shrunk)
        return replace(finding, smallest=self._keep(best, finding, replay))

    def _keep(self, best: Failure, finding: Finding, replay: Sequence[str]) -> str:
        target = self._recorder.targets[finding.target]
        # An id has at most 150 characters.
        case = replace(best.case, id=f"{finding.first[:80]}-smallest-on-{target.name[:57]}")
        files = failure_files(self._targets[target.name], case, best.outcome)
        folder = self._folder.keep_case(case.id, files)
        sections = [
            ("In the whole run", f"{finding.summary}\n{finding.first} was shrunk {finding.shrunk}"),
            ("Known upstream", finding.upstream or ""),
            ("As a known failure", finding.entry or ""),
        ]
        write_report(folder, best, self._recorder.run, target, replay, sections)
        return f"{FAILURES}/{case.id}"


def _shown(failures: Group) -> int:
    return failures.counts[True, True] + failures.counts[False, True]


def _is_all_upstream(failures: Group) -> bool:
    return failures.upstream.total() == _shown(failures)


def _upstream(failures: Group) -> str | None:
    total = _shown(failures)
    sentences = (
        known_upstream(*bug, "" if count == total else f" for {count} of these {total} failures")
        for bug, count in failures.upstream.most_common()
    )
    return "\n".join(sentences) or None


def _summary(failures: Group) -> str:
    counts, subject = failures.counts, f"{failures.first.op} {failures.first.dtype}"
    inside, outside = (
        f"{counts[m, True]} of {counts[m, True] + counts[m, False]}" for m in (True, False)
    )
    others = f"; {failures.others} more failed in another way" if failures.others else ""
    if failures.condition is None:
        return f"{subject} fails ({inside}{others}); these cases do not show when"
    further = f", as found with {failures.further} further cases" if failures.further else ""
    if failures.condition == "true":
        return f"{subject} fails in every case ({inside}{others}){further}"
    counted = f"{inside}; {outside} otherwise{others}"
    meaning = _FAMILY_MEANINGS.get(failures.family, "")
    return f"{subject} fails when {failures.condition} ({counted}){further}{meaning}"
