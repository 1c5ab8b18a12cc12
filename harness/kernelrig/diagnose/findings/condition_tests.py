"""Testing a cause's condition: a clause stays only if changing it changes the outcome."""

from collections.abc import Iterator, Sequence

import numpy as np

from kernelrig.choices import Params, Value
from kernelrig.conditions.clauses import Clause, Rule, number, rule_holds, rule_text
from kernelrig.conditions.search import SURE, Sides
from kernelrig.diagnose.findings.cause import Cause
from kernelrig.diagnose.findings.laboratory import Laboratory
from kernelrig.diagnose.findings.recipes import LARGE, Step, Variant, largest_size
from kernelrig.diagnose.findings.symptom import look_different
from kernelrig.diagnose.trials import Experiment
from kernelrig.tflite import Array

_ROUNDS = 7
_INSIDE, _OUTSIDE, _REDRAWN, _REDRAWS = 12, 5, 3, 3
_SWEPT = (1, 2, 3, 4, 5, 6, 8, 9, 16, 32)
_MOST_OPTIONS = 4
_AS_IT_IS = (Step(6, 1),)
_NEAR = (Step(6, 1), Step(8, 0.8))
_LIKE_IT = (Step(10, 0.4), Step(10, 0.7), Step(20, 0.92))
_RARE = 0.02
_LUCK, _AMPLE = 0.04, 50
_MASKED, _MASKED_IF_UNSURE = 0.3, 0.15
"""If the cases that lack a clause fail so often, next to those that have it, it is no trigger."""


class ConditionTests:
    def __init__(self, lab: Laboratory, cause: Cause, smallest: Params, anchors: list[int]) -> None:
        """`anchors` are rows of failing cases, which the condition must cover."""
        self._lab, self._cause, self._evidence = lab, cause, lab.evidence
        self._smallest, self._anchors = smallest, anchors
        is_slow = largest_size(smallest) > LARGE or lab.keeps_state
        self._thrift = 3 if is_slow or cause.symptom.verdict == "hang" else 1
        """Where each case takes long, so many times fewer are run."""
        self._shows_late = cause.symptom.verdict in ("mismatch", "close")
        """Then values may hide it. Otherwise each failure costs a restart, so fewer are run."""
        self._swept: set[tuple[str, Value]] = set()
        self._examined: set[Clause] = set()

    def run(self) -> Experiment[None]:
        cause = self._cause
        if cause.family:
            assert cause.rule
            yield from self._draw_inside(cause.rule, 2 * _INSIDE)
            cause.is_tested = True
            return
        yield from self._change_each_choice()
        rule = self._learn()
        for _ in range(_ROUNDS // self._thrift):
            cause.fresh = cause.fresh_failed = 0
            yield from self._draw_inside(rule, _INSIDE)
            yield from self._draw_outside(rule)
            gaps = [*self._into_gaps(rule)]
            yield from self._probe([*self._sweeps(rule), *gaps])
            yield from self._unmask(rule)
            before, rule = rule, self._learn()
            if not self._agree(before, rule) or (gaps and any(self._into_gaps(rule))):
                continue
            # More are drawn for the rule that is to stand, and they may still overturn it.
            failed = cause.fresh_failed - cause.fresh
            yield from self._draw_inside(rule, _INSIDE * (2 if self._shows_late else 1))
            if cause.fresh_failed - cause.fresh == failed or self._agree(
                rule, rule := self._learn()
            ):
                break
        else:
            cause.fresh = cause.fresh_failed = 0
            yield from self._draw_inside(rule, _INSIDE)
        yield from self._try_other_values(rule)
        sides = self._sides()
        is_borne_out = (
            sides.failed & self._evidence.came_as("fresh") & self._lab.inside(cause)
        ).any()
        if not cause.fresh_failed and not (is_borne_out and cause.depends_on_values):
            cause.rule, cause.is_sure = (
                (rule, True) if cause.is_sure and not cause.fresh else (None, False)
            )
        cause.is_tested = True

    def _sides(self) -> Sides:
        return self._lab.sides(self._cause.symptom, self._cause)

    def _learn(self) -> Rule:
        sides = self._sides()
        if self._thrift > 1:
            # There are too few other failures to go by.
            sides = sides._replace(is_probe=sides.is_probe & False)
        search = self._lab.search(sides, self._anchors)
        sure = search.sure_rule()
        self._cause.rule = search.likely_rule() if sure is None else self._without_trifles(sure)
        self._cause.is_sure = sure is not None
        return self._cause.rule

    def _without_trifles(self, rule: Rule) -> Rule:
        """A few wrong results always come out right by luck, and a clause can be found for them."""
        sides, table = self._sides(), self._evidence.table
        usual = self._evidence.came_as("run") & (sides.failed | sides.passed)
        for clause in rule if self._shows_late else ():
            others = tuple(each for each in rule if each != clause)
            around = usual & rule_holds(others, table)
            if around.sum() >= _AMPLE and (around & sides.passed).sum() <= _LUCK * around.sum():
                rule = others
        return rule

    def _agree(self, a: Rule, b: Rule) -> bool:
        """Whether `b` has been tested by what tested `a`."""
        if {each.names for each in a} != {each.names for each in b}:
            return False
        sides, table = self._sides(), self._evidence.table
        differ = rule_holds(a, table) != rule_holds(b, table)
        return not (differ & (sides.failed | sides.passed)).any()

    def _changed(self, name: str, value: Value) -> Variant:
        where = Clause((name,), "==", value).text
        return self._lab.variant(self._cause, where, self._smallest, _NEAR, {name: value})

    def _change_each_choice(self) -> Experiment[None]:
        names, recipes = self._lab.names, []
        for name, value in self._smallest.items():
            if name in names.domains and names.role(name) == "own":
                others = _other_values(value, names.domains[name].values)
                recipes += [
                    self._changed(name, each)
                    for each in others[: None if self._shows_late and self._thrift == 1 else 1]
                ]
        yield from self._probe(recipes)

    def _probe(self, recipes: Sequence[Variant]) -> Experiment[None]:
        """A small case often passes by luck, so one that passes gets other values too."""
        found = yield from self._lab.run(recipes, "probe", self._cause)
        passed = [each[0] for each in found if each and not self._evidence.symptoms[each[0]]]
        if self._thrift == 1 and self._shows_late:
            yield from self._redraw(passed, 1, "true")

    def _redraw(self, rows: Sequence[int], times: int, where: str) -> Experiment[list[int]]:
        """Runs cases that passed with other values, and gives the rows of those trials."""
        lab, evidence = self._lab, self._evidence
        recipes = [
            lab.variant(self._cause, where, evidence.table.params(row), _AS_IT_IS)
            for row in rows
            for _ in range(times)
        ]
        found = yield from lab.run(recipes, "probe", self._cause)
        failed = self._sides().failed
        for place, row in enumerate(rows):
            again = [each[0] for each in found[place * times : (place + 1) * times] if each]
            if failed[again].any():
                lucky = [each for each in (row, *again) if not evidence.symptoms[each]]
                evidence.silence([each for each in lucky if evidence.is_probe(each)])
        return [each[0] for each in found if each]

    def _examples(self, rule: Rule) -> list[Params]:
        """Failing cases under the rule that are quick to run."""
        sides, table = self._sides(), self._evidence.table
        rows = np.flatnonzero(sides.failed & ~sides.is_probe & rule_holds(rule, table))
        some = (table.params(row) for row in rows[:: len(rows) // 12 + 1])
        return [self._smallest, *(each for each in some if largest_size(each) < 300)]

    def _fresh(
        self, rule: Rule, where: str, count: int, loose: Sequence[str] = ()
    ) -> list[Variant]:
        """Drawn freely if such cases are common, and otherwise from the choices of failing ones."""
        lab, examples = self._lab, self._examples(rule)
        in_run = self._evidence.came_as("run")
        share = rule_holds(rule, self._evidence.table)[in_run].mean()
        is_usual = share > _RARE and self._thrift == 1
        steps = (Step(60, 0), *_LIKE_IT) if is_usual else _LIKE_IT
        recipes = []
        for turn in range(-(-count // self._thrift)):
            example = examples[turn % len(examples)]
            # Only sizes and zero points are left to chance.
            pinned = (c.names[0] for c in rule if c.relation == "==" and not c.join and not c.block)
            needed = (n for c in rule for n in c.names if self._thrift > 1 and n in example)
            fixed = {name: example[name] for name in (*pinned, *needed) if name not in loose}
            recipes.append(lab.variant(self._cause, where, example, steps, fixed, loose))
        return recipes

    def _draw_inside(self, rule: Rule, count: int) -> Experiment[None]:
        cause = self._cause
        found = yield from self._lab.run(self._fresh(rule, rule_text(rule), count), "fresh", cause)
        sides, rows = self._sides(), [each[0] for each in found if each]
        cause.fresh_failed += int(sides.failed[rows].sum())
        cause.fresh += int((sides.failed | sides.passed)[rows].sum())

    def _draw_outside(self, rule: Rule) -> Experiment[None]:
        """For each clause, cases that meet all the others and not it."""
        recipes = []
        for clause in rule:
            others = rule_text(each for each in rule if each != clause)
            where = f"({others}) and not ({clause.text})"
            recipes += self._fresh(rule, where, _OUTSIDE, clause.names)
        yield from self._lab.run(recipes, "fresh", self._cause)

    def _can_take(self, name: str, value: int) -> bool:
        domain = self._lab.names.domains.get(name)
        return bool(domain and (value in domain.values or 0 < value <= domain.stretches_to))

    def _sweeps(self, rule: Rule) -> Iterator[Variant]:
        """Multiples of half a block tell that block from the next larger and smaller ones."""
        for clause in (each for each in rule if each.relation != ">" or each.join == "-"):
            for name in (each for each in clause.names if type(self._smallest.get(each)) is int):
                size = clause.block or int(self._smallest[name])
                values = {size * halves // 2 for halves in (1, 2, 3, 4, 5, 6) if size < LARGE}
                for value in sorted({*values, *_SWEPT[:: self._thrift]}):
                    if (name, value) not in self._swept and self._can_take(name, value):
                        self._swept.add((name, value))
                        yield self._changed(name, value)

    def _into_gaps(self, rule: Rule) -> Iterator[Variant]:
        """Cases between the nearest ones on the two sides of each threshold."""
        sides, table = self._sides(), self._evidence.table
        for clause in (each for each in rule if each.is_threshold and each.join != "or"):
            others = [each for each in rule if each != clause]
            around, x = rule_holds(others, table), clause.term(table)
            holds = clause.holds(table)
            inner, outer = x[around & holds & sides.failed], x[around & ~holds & sides.passed]
            if not len(inner) or np.isnan(outer).all():
                continue
            below, above = (outer, inner) if clause.relation == ">" else (inner, outer)
            low, high = np.nanmax(below), np.nanmin(above)
            points = {
                int(each) for each in np.linspace(low, high, 7)[1:-1] if low < int(each) < high
            }
            (name, *more) = clause.names
            if not more and name in self._lab.names.domains:
                yield from (
                    self._changed(name, v) for v in sorted(points) if self._can_take(name, v)
                )
            elif points and self._thrift == 1:
                term = " * ".join(clause.names)
                where = f"({rule_text(others)}) and {number(low)} < {term} < {number(high)}"
                yield from self._fresh(rule, where, 4, clause.names)

    def _unmask(self, rule: Rule) -> Experiment[None]:
        """A clause such as `activation == 'none'` may only say where wrong values get to show."""
        for clause in rule:
            if clause in self._examined:
                continue
            self._examined.add(clause)
            sides = self._sides()
            inside = rule_holds(rule, self._evidence.table) & ~sides.is_probe
            rate = _rate(sides, inside)
            rows = np.flatnonzero(self._lacking(rule, clause) & ~sides.is_probe)
            if rate == 1 and not self._shows_late:
                continue
            if rate >= SURE:
                passed = [row for row in rows[::-1].tolist() if not self._evidence.symptoms[row]]
                where = f"({rule_text(c for c in rule if c != clause)}) and not ({clause.text})"
                chosen = passed[: _REDRAWN // self._thrift]
                rows = np.array((yield from self._redraw(chosen, _REDRAWS, where)), int)
            failed = self._sides().failed
            failing = [row for row in rows.tolist() if failed[row]]
            least = _MASKED if rate >= SURE else _MASKED_IF_UNSURE * rate
            own = self._evidence.symptoms_of(failed & rule_holds(rule, self._evidence.table))
            theirs = self._evidence.symptoms_of(self._evidence.rows(*failing))
            if len(failing) >= max(2, least * len(rows)) and not look_different(own, theirs):
                self._anchors += failing[-3:]

    def _lacking(self, rule: Rule, clause: Clause) -> Array:
        sides, table = self._sides(), self._evidence.table
        around = rule_holds((each for each in rule if each != clause), table)
        # Where the name is missing, as a fact of int8 is in float32, another rule must speak.
        around &= ~np.isnan(clause.term(table))
        return np.asarray(around & ~clause.holds(table) & (sides.failed | sides.passed))

    def _try_other_values(self, rule: Rule) -> Experiment[None]:
        """If failing cases pass with the same shapes and options, their values decide."""
        cause = self._cause
        if cause.fresh_failed >= SURE * cause.fresh > 0:
            return
        examples = self._examples(rule) * 4
        recipes = [self._lab.variant(cause, "true", each, _AS_IT_IS) for each in examples[:12]]
        found = yield from self._lab.run(recipes[:: self._thrift], "probe", cause)
        rows = self._evidence.rows(*(each[0] for each in found if each))
        cause.depends_on_values = bool(rows.any()) and _rate(self._sides(), rows) < 0.75


def _rate(sides: Sides, rows: Array) -> float:
    fails = int((sides.failed & rows).sum())
    return fails / max(fails + int((sides.passed & rows).sum()), 1)


def _other_values(value: Value, options: Sequence[Value]) -> list[Value]:
    if isinstance(options, range) and type(value) is int:
        nearby = value + 1, options[-1] if value < options[-1] < LARGE else value + 3
        return [*dict.fromkeys(n for n in nearby if n != value)]
    return [each for each in dict.fromkeys(options) if each != value][:_MOST_OPTIONS]
