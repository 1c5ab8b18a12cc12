"""One cause of an operator's failures, while it is investigated."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from kernelrig.choices import Params
from kernelrig.choices.condition import parse_condition
from kernelrig.conditions.clauses import Rule, rule_text
from kernelrig.conditions.search import SURE
from kernelrig.diagnose.findings.footprints import SourceLine
from kernelrig.diagnose.findings.symptom import StopKey, Symptom
from kernelrig.diagnose.trials import Reproducer, Shrinking
from kernelrig.errors import InputError
from kernelrig.judge.facts import Authorship, FillsDiffer, WrongValues
from kernelrig.numerics import Arithmetic
from kernelrig.results.record import Result


@dataclass(frozen=True)
class FailingLayer:
    """The first layer of a failing model that fails alone too."""

    op: str
    symptom: Symptom
    lines: set[SourceLine]


@dataclass(eq=False)
class Cause:
    """It is found with one rule. Causes that turn out to be the same are then joined."""

    first: Result
    symptom: Symptom
    rule: Rule | None = None
    """None while no condition describes its failures."""
    is_sure: bool = False
    """Whether nearly every case under the rule fails."""
    is_tested: bool = False
    fresh: int = 0
    fresh_failed: int = 0
    depends_on_values: bool = False
    family: str | None = None
    """One of FAMILIES, if only such cases show it."""
    rows: list[int] = field(default_factory=list)
    """Of the evidence: the trials that were run for it."""
    claimed: set[str] = field(default_factory=set)
    """The ids of failures that are its own, whatever the rule says."""
    shrinking: Shrinking | None = None
    original: Reproducer | None = None
    """The first case, as it failed on a fresh start."""
    reproducer: Reproducer | None = None
    reproduces: bool | None = None
    layer: FailingLayer | None = None
    arithmetic: Arithmetic | None = None
    """Another one that gives the bits of all its failures."""
    verdicts: Counter[str] = field(default_factory=Counter)
    """Those of the failures that no other cause could have given."""
    joined: list["Cause"] = field(default_factory=list)
    stated: list[Rule] = field(default_factory=list)
    """What its finding says of its rules. statement.py works that out."""

    @property
    def parts(self) -> list["Cause"]:
        return [self, *self.joined]

    @property
    def stops(self) -> set[StopKey]:
        return {each.symptom.stop for each in self.parts}

    @property
    def rules(self) -> list[Rule]:
        return [*dict.fromkeys(each.rule for each in self.parts if each.rule is not None)]

    @property
    def where(self) -> str | None:
        return self.family or any_of(self.rules)

    @property
    def stated_where(self) -> str | None:
        return self.family or any_of(self.stated)

    @property
    def is_stated_as_found(self) -> bool:
        return bool(self.stated) and self.stated == self.rules

    @property
    def is_stated_as_confirmed(self) -> bool:
        return self.is_stated_as_found and self.is_confirmed

    @property
    def is_wholly_sure(self) -> bool:
        return all(each.is_sure for each in self.parts if each.rule is not None)

    @property
    def authorship(self) -> Authorship | None:
        """Of the wrong values of its first case."""
        facts = self.original and self.original.failure.judgement.facts
        place = isinstance(facts, WrongValues | FillsDiffer) and facts.place
        return place.authorship if place else None

    @property
    def is_confirmed(self) -> bool:
        stated = [each for each in self.parts if each.rule is not None]
        return bool(stated) and all(each.is_borne_out for each in stated)

    @property
    def is_borne_out(self) -> bool:
        """Whether fresh cases failed under its own rule, whatever was joined to it."""
        return self.is_tested and self.fresh_failed >= SURE * self.fresh > 0

    @property
    def needs_earlier_cases(self) -> bool:
        return bool(self.original and self.original.earlier)

    @property
    def is_stateful(self) -> bool:
        """Whether its case passes on a fresh start."""
        return self.needs_earlier_cases or self.reproduces is False

    def accounts_for(self, symptom: Symptom) -> bool:
        """For a failure under its rule. Only experiments can show that one fault has two places."""
        if self.is_tested and self.is_sure:
            return symptom.stop == self.symptom.stop
        return symptom.place == self.symptom.place

    def join(self, other: "Cause") -> None:
        self.joined += other.parts
        other.joined = []


def any_of(rules: Iterable[Rule]) -> str | None:
    texts = [*dict.fromkeys(map(rule_text, rules))]
    if "true" in texts:
        return "true"
    several = len(texts) > 1
    return " or ".join(f"({t})" if several and " and " in t else t for t in texts) or None


def without_types(rule: Rule) -> Rule:
    return tuple(clause for clause in rule if not clause.is_on_type)


def meets(where: str, params: Params) -> bool:
    try:
        return parse_condition(where).holds(params)
    except InputError:
        # A user's own case may have text under a name that is a number in the others.
        return False
