"""One operator's evidence and causes, and the ways to run cases that add to them."""

import functools
import itertools
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kernelrig.cases.recipes import Afresh, Recipe, Stored
from kernelrig.cases.selection import Selection
from kernelrig.choices import Params
from kernelrig.choices.condition import parse_condition
from kernelrig.conditions.clauses import Rule, rule_holds, rule_text
from kernelrig.conditions.roles import ChoiceRoles
from kernelrig.conditions.search import Search, Sides
from kernelrig.diagnose.findings.cause import Cause, meets
from kernelrig.diagnose.findings.evidence import Evidence, Source
from kernelrig.diagnose.findings.recipes import Step, Variant
from kernelrig.diagnose.findings.symptom import Symptom
from kernelrig.diagnose.trials import Experiment
from kernelrig.judge.known import KnownFailure
from kernelrig.ops.registry import Operators
from kernelrig.results.record import Result
from kernelrig.tflite import Array
from kernelrig.workers.worker import Trial


@dataclass(frozen=True)
class Setting:
    """What the laboratories of one target share."""

    operators: Operators
    failures: Path
    """The folder that holds the run's failing cases."""
    known_bugs: Callable[[Result], set[KnownFailure]]
    """Gives those that the target has, and that may strike in a case with these params."""
    precedents: Callable[[Result], Sequence[Recipe]]


class Laboratory:
    def __init__(self, op: str, setting: Setting, selection: Selection) -> None:
        """No experiment leaves `selection`, since the user asked nothing about other cases."""
        self.op, self.setting, self.selection = op, setting, selection
        self.evidence = Evidence()
        self.causes: list[Cause] = []
        self.at_work: Cause | None = None
        self.hangs: list[Rule] = []
        """Where the run says that cases hang, which other experiments must keep out of."""
        self.keeps_state = False
        """If a kernel does, from one model to the next, then each trial needs a fresh start."""
        self.is_finished = False
        self._numbers = itertools.count()

    @functools.cached_property
    def valid(self) -> bool:
        return not any("flaw" in each.params for each in self.evidence.failures.values())

    @functools.cached_property
    def names(self) -> ChoiceRoles:
        return ChoiceRoles(self.setting.operators, self.op, self.valid)

    def stored(self, result: Result) -> Stored:
        return Stored(str(self.setting.failures / result.id))

    def run(
        self, recipes: Sequence[Recipe], source: Source, cause: Cause | None
    ) -> Experiment[list[tuple[int, Trial] | None]]:
        """Gives each trial with its row of the evidence, or None if nothing was compared."""
        if self.keeps_state:
            recipes = [each if isinstance(each, Afresh) else Afresh(each) for each in recipes]
        found: list[tuple[int, Trial] | None] = []
        for trial in (yield recipes) if recipes else ():
            if not trial or not trial.outcome or not trial.result.compared:
                found.append(None)
                continue
            row = self.evidence.add(trial.result, source, trial.outcome.footprint)
            found.append((row, trial))
            if cause:
                cause.rows.append(row)
        return found

    def shows(self, trial: Trial | None, symptom: Symptom) -> bool:
        if not (trial and trial.result.failed):
            return False
        return self.evidence.symptom(trial.result).stop == symptom.stop

    def variant(
        self,
        cause: Cause | None,
        where: str,
        example: Params,
        steps: Iterable[Step],
        fixed: Params | None = None,
        loosened: Collection[str] = (),
    ) -> Variant:
        """A case that meets `where`, has `fixed`, and would fail through no other cause."""
        selection = self.selection.inside(parse_condition(where))
        on_spec = {} if cause and cause.family else self.setting.operators[self.op].on_spec
        hints = self.names.kept(example, "steering")
        return Variant(
            *(self.op, self.valid, next(self._numbers), selection, self._avoided(cause)),
            *(self.names.kept(example, "own"), tuple(steps), {**on_spec, **(fixed or {})}),
            *(hints, tuple(loosened)),
        )

    def _avoided(self, cause: Cause | None) -> tuple[str, ...]:
        """Not where another cause only shows later, nor where it only sometimes does."""
        rules = [
            each.rule
            for each in self.causes
            if each is not cause and each.rule and each.is_sure and not each.family
            if not cause or not each.symptom.rules_out(cause.symptom)
        ]
        is_hang = cause and cause.symptom.verdict == "hang"
        rules += [] if is_hang else self.hangs
        return (*self.evidence.lacking_types, *map(rule_text, rules))

    def is_open_to(self, cause: Cause, params: Params) -> bool:
        """Lest one bug shrink into another, no case is tried in which a known one would strike."""
        known_bugs = self.setting.known_bugs
        if known_bugs(replace(cause.first, params=dict(params))) - known_bugs(cause.first):
            return False
        if params.get("off_spec") and not cause.family:
            return False
        return not any(meets(where, params) for where in self._avoided(cause))

    def inside(self, cause: Cause) -> Array:
        rules = (rule_holds(rule, self.evidence.table) for rule in cause.rules)
        return functools.reduce(np.logical_or, rules, self.evidence.rows())

    def accounted_for(self, cause: Cause) -> Array:
        """The failing rows under its rules, and those that it has claimed."""
        evidence, marks = self.evidence, self.evidence.rows()
        for part in cause.parts:
            marks |= evidence.rows(
                *(r for r, f in evidence.failures.items() if f.id in part.claimed)
            )
            if part.rule is not None:
                marks |= rule_holds(part.rule, evidence.table) & evidence.marks(part.accounts_for)
        return marks

    def explained(self, symptom: Symptom, but_for: Cause | None = None) -> Array:
        """The rows that a cause with this stop accounts for."""
        causes = (
            each for each in self.causes if each is not but_for and symptom.stop in each.stops
        )
        return functools.reduce(
            np.logical_or, map(self.accounted_for, causes), self.evidence.rows()
        )

    def sides(self, symptom: Symptom, cause: Cause | None = None) -> Sides:
        """The failures with this stop that no other cause explains, and the cases free of it."""
        evidence = self.evidence
        is_probe = evidence.came_as("probe")
        usable = ~is_probe | evidence.rows(
            *(r for part in (cause.parts if cause else ()) for r in part.rows)
        )
        if not (cause and cause.family):
            usable &= evidence.table.column("off_spec") != 1
        failed = evidence.showing(symptom.stop) & ~self.explained(symptom, cause)
        return Sides(failed & usable, evidence.free_of(symptom) & usable, is_probe)

    def search(self, sides: Sides, anchors: Sequence[int] = ()) -> Search:
        table = self.evidence.table
        return Search(table, self.names.for_conditions(table.names), sides, anchors)

    def failures_of(self, cause: Cause) -> Array:
        """Those that no other cause could have given."""
        others = self.evidence.rows()
        for other in self.causes:
            if (
                other is not cause
                and other.stops & cause.stops
                and (other.is_sure or not cause.is_sure)
            ):
                others |= self.accounted_for(other)
        showing = functools.reduce(np.logical_or, map(self.evidence.showing, cause.stops))
        trials = (row for part in cause.parts if part.rule is None for row in part.rows)
        own = self.accounted_for(cause) | self.evidence.rows(*trials)
        return np.asarray(
            showing & own & ~others if (showing & own & ~others).any() else showing & own
        )
