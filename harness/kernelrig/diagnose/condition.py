"""The condition on params that tells failing cases from passing ones.

It is chosen by minimum description length: a clause is kept only if stating it takes fewer bits
than it saves in listing which cases failed. So a coincidence among a few cases is never stated.
"""

import functools
import heapq
import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kernelrig.choices import Params
from kernelrig.diagnose.clauses import Clause, clauses

_MAX_CLAUSES = 4
_MAX_RULES = 3
_BEAM = 4
_MARGIN = 3
"""Bits that each clause must save beyond its own."""
_FEWEST = 3
"""Failures under a rule. Among thousands of clauses, one or two cases always share some."""
_MANY = 300
_PURITY = 9
"""Failures for each pass, under a rule that is one of several."""
_AMPLE = 20
"""Bits of evidence beyond which two clauses that agree on every case do not do so by chance."""

Rule = tuple[Clause, ...]
"""Holds where all of its clauses do."""
Probe = tuple[Params, bool]
"""A case that was tried while shrinking, and whether it failed."""


@dataclass(frozen=True)
class Derived:
    text: str | None
    bits: float
    """To say which cases failed, with its help."""
    is_exact: bool
    is_settled: bool
    """Whether there are cases enough for more to be of little use."""


def derive(
    failed: Sequence[Params], passed: Sequence[Params], probes: Sequence[Probe] = ()
) -> Derived:
    """Probes are no fair sample, so they only choose among clauses that the run cannot."""
    if not passed:
        return Derived("true", 1, True, len(failed) >= _AMPLE)
    evidence = _Evidence(failed, passed, probes)
    rules = min(evidence.explanations(), key=evidence.bits)
    texts = [" and ".join(clause.text for clause in rule) for rule in evidence.polished(rules)]
    if len(texts) > 1:
        texts = [f"({text})" if " and " in text else text for text in texts]
    bits, is_exact = evidence.bits(rules), evidence.is_exact(rules)
    is_settled = (is_exact and evidence.bits([]) - bits > _AMPLE) or len(failed) + len(
        passed
    ) > _MANY
    return Derived(" or ".join(texts) or None, bits, is_exact, is_settled)


@functools.lru_cache(maxsize=1 << 14)
def _listing_bits(count: int, total: int) -> float:
    """To say which `count` of `total` cases failed. All and none are the likely answers."""
    if count in (0, total):
        return 1
    ways = math.lgamma(total + 1) - math.lgamma(count + 1) - math.lgamma(total - count + 1)
    return 1 + math.log2(total) + ways / math.log(2)


def _stating_bits(rule: Rule) -> float:
    return sum(clause.bits + _MARGIN for clause in rule)


def _rows(rules: Sequence[Rule]) -> int:
    each = (functools.reduce(operator.and_, (clause.rows for clause in rule)) for rule in rules)
    return functools.reduce(operator.or_, each, 0)


class _Evidence:
    """Sets of cases are the bits of an integer: failures, then passes, then probes."""

    def __init__(
        self, failed: Sequence[Params], passed: Sequence[Params], probes: Sequence[Probe]
    ) -> None:
        count = len(failed) + len(passed)
        self._clauses = clauses([*failed, *passed, *(params for params, _ in probes)])
        self._run = (1 << count) - 1
        self._failed = (1 << len(failed)) - 1
        self._passed = self._run & ~self._failed
        self._probes = (1 << len(probes)) - 1 << count
        self._failed_probes = sum(fails << count + i for i, (_, fails) in enumerate(probes))

    def bits(self, rules: Sequence[Rule]) -> float:
        return sum(map(_stating_bits, rules)) + self._listing(_rows(rules), self._failed)

    def is_exact(self, rules: Sequence[Rule]) -> bool:
        return _rows(rules) & self._run == self._failed

    def _listing(self, inside: int, failed: int) -> float:
        fails, passes = (inside & failed).bit_count(), (inside & self._passed).bit_count()
        other_fails, other_passes = failed.bit_count() - fails, self._passed.bit_count() - passes
        if fails * other_passes < other_fails * passes:
            return math.inf
        outside = _listing_bits(other_fails, other_fails + other_passes)
        return _listing_bits(fails, fails + passes) + outside

    def explanations(self) -> Iterator[list[Rule]]:
        """None; one rule that every failure meets; or rules under which nearly all cases fail."""
        yield []
        necessary = [each for each in self._clauses if not self._failed & ~each.rows]
        for rule in self._search(necessary, self._failed):
            yield [rule]
            if len(rule) == 1 and self.is_exact([rule]):
                return
        rules: list[Rule] = []
        while len(rules) < _MAX_RULES and (left := self._failed & ~_rows(rules)):
            found = self._search([each for each in self._clauses if each.rows & left], left)
            pure = [[*rules, rule] for rule in found if self._is_pure(rule, left)]
            if not pure:
                return
            rules = min(pure, key=self.bits)
            yield rules

    def _is_pure(self, rule: Rule, failed: int) -> bool:
        rows = _rows([rule])
        return (rows & failed).bit_count() >= _PURITY * (rows & self._passed).bit_count()

    def _search(self, candidates: Sequence[Clause], failed: int) -> Iterator[Rule]:
        """The best few rules of each length."""
        beam: list[tuple[int, Rule]] = [(failed | self._passed, ())]
        for _ in range(_MAX_CLAUSES):
            longer: dict[int, tuple[float, Rule]] = {}
            for rows, rule in beam:
                stated, passes = _stating_bits(rule), rows & self._passed
                for clause in candidates if passes else ():
                    inside = rows & clause.rows
                    if (inside & failed).bit_count() >= _FEWEST and inside & passes != passes:
                        bits = stated + clause.bits + self._listing(inside, failed)
                        if inside not in longer or bits < longer[inside][0]:
                            longer[inside] = bits, (*rule, clause)
            best = heapq.nsmallest(_BEAM, longer, key=lambda inside: longer[inside][0])
            beam = [(inside, longer[inside][1]) for inside in best]
            yield from (rule for _, rule in beam)

    def polished(self, rules: list[Rule]) -> list[Rule]:
        """Swaps each clause for the best of those that say the same of the run."""
        for i, length in enumerate(map(len, rules)):
            for j in range(length):
                rules = self._with_best_clause(rules, i, j)
        return rules

    def _with_best_clause(self, rules: list[Rule], i: int, j: int) -> list[Rule]:
        def swapped(clause: Clause) -> list[Rule]:
            return [*rules[:i], (*rules[i][:j], clause, *rules[i][j + 1 :]), *rules[i + 1 :]]

        def merit(clause: Clause) -> tuple[int, bool, float]:
            misjudged = (_rows(swapped(clause)) ^ self._failed_probes) & self._probes
            # `batch > 1` says more than a flag that stands for it.
            return misjudged.bit_count(), not (ample and clause.is_threshold), clause.bits

        ample = self.bits([]) - self.bits(rules) > _AMPLE
        inside = _rows(rules) & self._run
        limit = rules[i][j].bits + self.bits([]) - self.bits(rules)
        earned = (clause for clause in self._clauses if clause.bits <= limit)
        same = (clause for clause in earned if _rows(swapped(clause)) & self._run == inside)
        return swapped(min(same, key=merit, default=rules[i][j]))
