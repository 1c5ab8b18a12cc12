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
from kernelrig.numerics import Arithmetic
from kernelrig.results.record import Result
from kernelrig.tflite.work import sizes_of

_OVER_15_BITS = 1 << 15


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
    def is_confirmed(self) -> bool:
        stated = [each for each in self.parts if each.rule is not None]
        tested = (each.is_tested and each.fresh_failed >= SURE * each.fresh > 0 for each in stated)
        return bool(stated) and all(tested)

    @property
    def needs_earlier_cases(self) -> bool:
        return bool(self.original and self.original.earlier)

    @property
    def needs_16_bits(self) -> bool:
        """Whether even its smallest case has a size that 15 bits cannot hold."""
        smallest = self.shrinking and self.shrinking.best.failure.case
        return bool(smallest and smallest.valid and sizes_of(smallest.graph)[0] >= _OVER_15_BITS)

    @property
    def is_stateful(self) -> bool:
        """Whether its case passes on a fresh start."""
        return self.needs_earlier_cases or self.reproduces is False

    def join(self, other: "Cause") -> None:
        self.joined += other.parts
        other.joined = []


def has_a_16_bit_size(result: Result) -> bool:
    return bool(result.sizes and result.sizes[0] >= _OVER_15_BITS)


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
