"""The search for the rule that best tells failing cases from passing ones.

A clause is kept only if stating it takes fewer bits than it saves in listing which cases failed.
So a coincidence among a few cases is never stated.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from kernelrig.conditions.clauses import Clause, Rule, candidates, number, rule_holds
from kernelrig.conditions.table import ChoiceTable
from kernelrig.tflite import Array

SURE = 0.9
"""The share of failures from which a rule is taken to say that its cases fail."""
_MAX_CLAUSES, _BEAM = 8, 3
_MARGIN = 2
"""Bits that each clause must save beyond its own."""
_FEWEST = 3
"""Failures under a rule. Among thousands of clauses, one or two cases always share some."""
_FAILURES_FOR_A_PASS = 8
_PROBE_WEIGHT = 0.25
_BARRED = 1e9

_Merit = Callable[[Array, Array], Array]
"""From the failures and the passes under each of some rules, to what each rule saves in bits."""


class Sides(NamedTuple):
    """Marks for the rows of a table. A row with none says nothing."""

    failed: Array
    passed: Array
    is_probe: Array
    """It differs from one failing case in one choice, so its failure says little."""


def _bits_of(marks: Array) -> int:
    return int.from_bytes(np.packbits(marks).tobytes(), "big")


def _listing_bits(fails: int, passes: int) -> float:
    """To say which of so many cases failed. All and none are the likely answers."""
    if not fails or not passes:
        return 1
    ways = math.lgamma(fails + passes + 1) - math.lgamma(fails + 1) - math.lgamma(passes + 1)
    return 1 + math.log2(fails + passes) + ways / math.log(2)


class Search:
    """Sets of cases are the bits of an integer, and a rule is a tuple of places in `_clauses`."""

    def __init__(
        self, table: ChoiceTable, names: Iterable[str], sides: Sides, anchors: Sequence[int] = ()
    ) -> None:
        """Every rule must hold for the rows in `anchors`."""
        self._table, self._sides, self._anchors = table, sides, [*anchors]
        used = sides.failed | sides.passed
        used[self._anchors] = True
        rows = np.flatnonzero(used)
        self._all = _bits_of(used[rows])
        self._failed, self._passed, probes = (_bits_of(each[rows]) for each in sides)
        self._probes = probes & self._failed
        needed = _bits_of(np.isin(rows, self._anchors))
        simplest: dict[int, tuple[float, Clause]] = {}
        for clause, holds, bits in candidates(table, names, rows, sides.failed[rows]):
            inside = _bits_of(holds)
            is_apt = inside & needed == needed and inside & self._passed != self._passed
            if is_apt and inside & self._failed and bits < simplest.get(inside, (math.inf,))[0]:
                simplest[inside] = bits, clause
        self._rows = [*simplest]
        self._bits = np.array([bits + _MARGIN for bits, _ in simplest.values()])
        self._clauses = [clause for _, clause in simplest.values()]
        fails, passes = self._counts([self._all])
        self._rate = float(np.clip(fails[0] / max(fails[0] + passes[0], 1), 1e-4, 1 - 1e-4))

    def sure_rule(self) -> Rule | None:
        """The widest under which nearly every case fails."""
        found = self._plainest(self._if_sure)
        inside = self._inside(found)
        fails, passes = (inside & self._failed).bit_count(), (inside & self._passed).bit_count()
        is_sure = fails >= SURE * (fails + passes) and fails >= (_FEWEST if found else 1)
        return self._stated(self._widened(found)) if is_sure else None

    def likely_rule(self) -> Rule:
        """The one under which failures are most concentrated. It may be empty."""
        found = self._plainest(self._if_likely)
        is_founded = (self._inside(found) & self._failed).bit_count() >= _FEWEST
        return self._stated(found) if is_founded else ()

    def _if_sure(self, fails: Array, passes: Array) -> Array:
        worth = np.clip(-math.log2(self._rate), 1, 6)
        return np.asarray(worth * (fails - _FAILURES_FOR_A_PASS * passes))

    def _if_likely(self, fails: Array, passes: Array) -> Array:
        rate = np.clip(fails / np.maximum(fails + passes, 1e-9), self._rate, 1 - 1e-9)
        by_passes = passes * np.log2((1 - rate) / (1 - self._rate))
        return np.asarray(fails * np.log2(rate / self._rate) + by_passes)

    def _counts(self, sets: Sequence[int], within: int = -1) -> tuple[Array, Array]:
        failed, probes, passed = (
            within & each for each in (self._failed, self._probes, self._passed)
        )

        def among(some: int) -> Array:
            return np.array(
                [(each & some).bit_count() for each in sets] if some else [0] * len(sets)
            )

        return among(failed) - (1 - _PROBE_WEIGHT) * among(probes), among(passed)

    def _inside(self, rule: Iterable[int]) -> int:
        return functools.reduce(operator.and_, (self._rows[each] for each in rule), self._all)

    def _merit(self, merit: _Merit, rule: tuple[int, ...]) -> float:
        return float(merit(*self._counts([self._inside(rule)]))[0] - self._bits[[*rule]].sum())

    def _plainest(self, merit: _Merit) -> tuple[int, ...]:
        """`a == b` is only a short way to say that both are 1, if no failure has other values."""
        for _ in range(_MAX_CLAUSES):
            found = self._best(merit)
            failed = self._sides.failed & rule_holds(
                map(self._clauses.__getitem__, found), self._table
            )
            pairs = (self._clauses[i] for i in found if self._clauses[i].join in ("-", "*", "%"))
            idle = {
                each.names
                for each in pairs
                if any(len(np.unique(self._table.column(n)[failed])) == 1 for n in each.names)
            }
            if not idle:
                break
            self._bits[[{*each.names} in map(set, idle) for each in self._clauses]] = _BARRED
        return found

    def _best(self, merit: _Merit) -> tuple[int, ...]:
        beam: list[tuple[int, ...]] = [()]
        best, most = beam[0], self._merit(merit, ())
        for _ in range(_MAX_CLAUSES if self._rows else 0):
            # The second ranking keeps the first clauses of a rule that is not yet sure.
            rankings: list[dict[tuple[int, ...], float]] = [{}, {}]
            for rule in beam:
                within = self._inside(rule)
                fails, passes = self._counts(self._rows, within)
                bits = self._bits + self._bits[[*rule]].sum()
                bits[(passes == (within & self._passed).bit_count()) | (fails == 0)] = np.inf
                for ranking, each in zip(rankings, (merit, self._if_likely), strict=True):
                    scores = each(fails, passes) - bits
                    tops = (int(i) for i in np.argsort(-scores, kind="stable")[:_BEAM])
                    ranking |= {(*sorted((*rule, i)),): scores[i] for i in tops if bits[i] < np.inf}
            tops_of = (sorted(r, key=r.__getitem__, reverse=True)[:_BEAM] for r in rankings)
            longer = [*dict.fromkeys(rule for each in tops_of for rule in each)]
            for rule in map(self._pruned, longer):
                if (score := self._merit(merit, rule)) > most:
                    best, most = rule, score
            beam = [
                rule
                for rule in longer
                if self._inside(rule) & self._passed and self._could_beat(merit, rule, most)
            ]
        return self._pruned(self._polished(merit, best))

    def _could_beat(self, merit: _Merit, rule: tuple[int, ...], score: float) -> bool:
        fails, passes = self._counts([self._inside(rule)])
        return bool(merit(fails, 0 * passes)[0] - self._bits[[*rule]].sum() > score)

    def _polished(self, merit: _Merit, rule: tuple[int, ...]) -> tuple[int, ...]:
        """Swaps each clause for the best one beside the others."""
        for place in range(len(rule)):
            others = rule[:place] + rule[place + 1 :]
            scores = merit(*self._counts(self._rows, self._inside(others))) - self._bits
            rule = (*rule[:place], int(np.argmax(scores)), *rule[place + 1 :])
        return rule

    def _widened(self, rule: tuple[int, ...]) -> tuple[int, ...]:
        """A few lucky passes must not keep `size == 16` from becoming `size % 16 == 0`."""
        for place, own in enumerate(rule):
            names, inside = self._clauses[own].names, self._inside(rule)
            wider = [
                i
                for i, rows in enumerate(self._rows)
                if self._clauses[i].names == names and rows & inside == inside
            ]
            around = self._inside(rule[:place] + rule[place + 1 :])
            fails, passes = self._counts([self._rows[i] for i in wider], around)
            best = wider[int(np.argmax(fails - 2 * passes - self._bits[wider] / 4))]
            rule = (*rule[:place], best, *rule[place + 1 :])
        return rule

    def _pruned(self, rule: tuple[int, ...]) -> tuple[int, ...]:
        def listing(rows: int) -> float:
            return _listing_bits(
                (rows & self._failed).bit_count(), (rows & self._passed).bit_count()
            )

        def saving(place: int) -> float:
            around, own = self._inside(rule[:place] + rule[place + 1 :]), self._rows[rule[place]]
            saved = listing(around) - listing(around & own) - listing(around & ~own)
            return float(saved - self._bits[rule[place]])

        while rule and saving(weakest := min(range(len(rule)), key=saving)) <= 0:
            rule = rule[:weakest] + rule[weakest + 1 :]
        return rule

    def _stated(self, found: tuple[int, ...]) -> Rule:
        order = self._table.names
        rule = sorted(
            (self._clauses[i] for i in found), key=lambda c: (order.index(c.names[0]), c.text)
        )
        for place, clause in enumerate(rule):
            if clause.is_threshold:
                rule[place] = self._placed(clause, rule[:place] + rule[place + 1 :])
        return tuple(rule)

    def _placed(self, clause: Clause, others: Sequence[Clause]) -> Clause:
        """Moves a threshold to where it misjudges the fewest, among all the values seen."""
        sides, sign = self._sides, 1 if clause.relation == ">" else -1
        x = sign * clause.term(self._table)
        around = rule_holds(others, self._table) & ~np.isnan(x) & (sides.failed | sides.passed)
        seen, places = np.unique(x[around], return_inverse=True)
        fails, passes = (np.bincount(places, each[around], len(seen)) for each in sides[:2])
        # Under a rule that is not sure, passes are no reason to give up a failure.
        inside = seen > sign * float(clause.value)
        is_sure = fails[inside].sum() >= SURE * (fails + passes)[inside].sum()
        errors = np.cumsum(fails - passes * (1 if is_sure else 1e-6))[:-1]
        errors[seen[:-1] >= x[self._anchors].min(initial=np.inf)] = np.inf
        if not len(errors) or errors.min() == np.inf or not (is_sure or errors.min() < 0):
            return clause
        low, high = seen[(best := int(np.argmin(errors))) : best + 2]
        # No case lies between the two, and a kernel's limit is most likely a power of two.
        powers = (sign * 2.0**n for n in range(31, 1, -1))
        return clause._replace(
            value=number(sign * next((n for n in powers if low <= n < high), float(low)))
        )
