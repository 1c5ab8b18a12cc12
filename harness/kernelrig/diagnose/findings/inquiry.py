"""Separating one operator's failures into causes, by taking one unexplained failure at a time."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np

from kernelrig.cases.case import Case
from kernelrig.cases.recipes import Afresh, AtHand, Recipe
from kernelrig.conditions.clauses import Rule, rule_holds
from kernelrig.diagnose.findings.cause import Cause, FailingLayer, meets
from kernelrig.diagnose.findings.condition_tests import ConditionTests
from kernelrig.diagnose.findings.footprints import TestedCode
from kernelrig.diagnose.findings.laboratory import Laboratory
from kernelrig.diagnose.findings.recipes import LARGE, OneNode, Step
from kernelrig.diagnose.findings.reproduction import (
    after_earlier_cases,
    on_a_fresh_start,
    stored_case,
)
from kernelrig.diagnose.findings.symptom import SPOILT, symptom_of
from kernelrig.diagnose.findings.untested import (
    open_neighbours,
    open_off_spec,
    open_symptoms,
    suggested_rules,
    untested_causes,
)
from kernelrig.diagnose.shrink_choices import drawn_again, shrink_choices
from kernelrig.diagnose.trials import Experiment, Reproducer, Shrinking
from kernelrig.results.record import Result
from kernelrig.workers.worker import Trial

MAX_ROUNDS = 20
_SHRINKING_RUNS, _SLOW_SHRINKING_RUNS = 160, 30
_WARM_UP = 40
_ALIKE = 3
"""After so many failures in a row that turn out alike, the others are taken to be so too."""


class Inquiry:
    def __init__(self, lab: Laboratory, code: TestedCode | None, failing_ops: set[str]) -> None:
        self._lab, self._evidence = lab, lab.evidence
        self._code, self._failing_ops = code, failing_ops
        self._attempts: Counter[str] = Counter()
        self._is_warm = False

    def run(self) -> Experiment[None]:
        lab = self._lab
        hangs = (each for each in open_symptoms(lab) if each.verdict == "hang")
        lab.hangs = [rule for each in hangs for rule in suggested_rules(lab, each) if rule]
        for _ in range(MAX_ROUNDS):
            if not (seed := self._next_failure()):
                break
            yield from self._pursue(*seed)
        yield from self._neighbours()
        yield from self._off_spec()
        lab.is_finished = True

    def _next_failure(self) -> tuple[Result, Rule] | None:
        """The smallest of those that the clearest rule describes, with that rule."""
        lab, evidence = self._lab, self._evidence
        quick = evidence.rows(
            *(row for row, each in evidence.failures.items() if not _is_large(each))
        )
        for wanted, symptom in itertools.product(
            (quick, evidence.came_as("run")), open_symptoms(lab)
        ):
            sides = lab.sides(symptom)
            if not (rows := sides.failed & wanted).any():
                continue
            rule = (lab.search(sides).sure_rule() if sides.failed.sum() > 2 else None) or ()
            likely = rows & rule_holds(rule, evidence.table)
            rows, rule = (likely, rule) if likely.any() else (rows, ())
            failures = (evidence.failures[row] for row in np.flatnonzero(rows).tolist())
            return min(failures, key=lambda each: _effort(lab, each)), rule
        return None

    def _pursue(self, first: Result, guess: Rule, start: AtHand | None = None) -> Experiment[None]:
        lab = self._lab
        lab.at_work = cause = Cause(first, self._evidence.symptom(first))
        self._attempts[first.id] += 1
        start = start or stored_case(lab, cause)
        if start and start.recipe and not (yield from self._is_a_layers(cause, start)):
            cause.original = yield from on_a_fresh_start(lab, cause, start.case, start.recipe)
            cause.reproduces = cause.original is not None
            if cause.original:
                yield from self._shrink_and_test(cause, cause.original, guess)
            else:
                yield from self._with_earlier_cases(cause, start.case, start.recipe)
        elif not start:
            self._describe_untested(cause)
        if cause.rule is None or self._attempts[first.id] > 1:
            cause.claimed.add(first.id)
        if cause in lab.causes and cause.is_tested:
            self._claim_the_like(cause)
            self._set_sites_apart(cause)
        lab.at_work = None

    def _describe_untested(self, cause: Cause) -> None:
        """For cases that cannot be drawn again, the run is all that there is to go by."""
        found = untested_causes(self._lab, cause.symptom)
        own = next((c for c in found if c.where and meets(c.where, cause.first.params)), found[-1])
        cause.rule, cause.is_sure, cause.claimed = own.rule, own.is_sure, own.claimed
        self._lab.causes.append(cause)

    def _shrinking(self, cause: Cause, start: Reproducer) -> Shrinking:
        lab, verdict = self._lab, start.failure.judgement.verdict

        def attempt(case: AtHand) -> Experiment[Trial | None]:
            trial: Trial | None
            if start.earlier:
                (trial,) = yield [Afresh(case, start.earlier)]
            elif cause.family == "neighbours":
                (trial,) = yield [case]
            else:
                (found,) = yield from lab.run([case], "probe", cause)
                trial = found[1] if found else None
            is_same = trial and lab.shows(trial, cause.symptom) and trial.result.verdict == verdict
            return trial if is_same else None

        is_slow = start.earlier or lab.keeps_state or _is_large(cause.first)
        return Shrinking(start, attempt, _SLOW_SHRINKING_RUNS if is_slow else _SHRINKING_RUNS)

    def _shrink_and_test(self, cause: Cause, start: Reproducer, guess: Rule) -> Experiment[None]:
        lab, case = self._lab, start.failure.case
        cause.shrinking = self._shrinking(cause, start) if case.has_our_goldens else None
        if not cause.shrinking or not (
            drawn_again(case) or (yield from self._draw_one_like_it(cause, case))
        ):
            self._describe_untested(cause)
            return
        cause.rule, cause.is_sure = (guess, True) if guess else (None, False)
        lab.causes.append(cause)
        likely = [name for clause in guess for name in clause.names]
        likely += [name for name, v in case.params.items() if type(v) is int and v > LARGE]
        yield from shrink_choices(cause.shrinking, likely, lambda p: lab.is_open_to(cause, p))
        best = cause.shrinking.best
        smallest = best.failure.case
        assert smallest.origin
        lab.names.learn_from(smallest.origin, smallest.params)
        if not self._is_warm and not lab.keeps_state and cause.symptom.verdict != "hang":
            self._is_warm = True
            free = [lab.variant(cause, "true", {}, [Step(40, 0)]) for _ in range(_WARM_UP)]
            yield from lab.run(free, "fresh", None)
        shown = replace(cause.first, params=dict(smallest.params))
        anchors = [self._evidence.add(shown, "probe", best.failure.outcome.footprint)]
        cause.rows += anchors
        if self._attempts[cause.first.id] > 1:
            # Its first attempt shrank into another cause, or into one part of this one.
            anchors += [
                r for r, each in self._evidence.failures.items() if each.id == cause.first.id
            ]
        yield from ConditionTests(lab, cause, smallest.params, anchors).run()

    def _draw_one_like_it(self, cause: Cause, case: Case) -> Experiment[bool]:
        """For a case with the operator's choices and no seed, such as one of three neighbours."""
        lab = self._lab
        if case.op not in lab.setting.operators or len(lab.names.kept(case.params, "own")) < 3:
            return False
        for _ in range(_ALIKE):
            recipe = lab.variant(cause, "true", case.params, [Step(4, 1)])
            if drawn := recipe.make(lab.setting.operators):
                assert cause.shrinking
                if (yield from cause.shrinking.fails(drawn, recipe)):
                    return True
        return False

    def _with_earlier_cases(self, cause: Cause, case: Case, recipe: Recipe) -> Experiment[None]:
        lab = self._lab
        known = next((c for c in lab.causes if c.is_stateful), None)
        if known:
            known.claimed.add(cause.first.id)
            if len(known.claimed) >= _ALIKE:
                self._claim_the_rest(known)
            return
        lab.causes.append(cause)
        if found := (yield from after_earlier_cases(lab, cause, case, recipe)):
            lab.keeps_state, cause.reproduces, cause.original = True, True, found
            if case.has_our_goldens:
                cause.shrinking = self._shrinking(cause, found)
                yield from shrink_choices(cause.shrinking, (), lambda p: lab.is_open_to(cause, p))

    def _claim_the_like(self, cause: Cause) -> None:
        """Ends a series of attempts that each cost much and explain little."""
        peers = [each for each in self._lab.causes if each.symptom.place == cause.symptom.place]
        if cause.rule is None and sum(each.rule is None for each in peers) >= _ALIKE:
            self._claim_the_rest(cause)

    def _claim_the_rest(self, cause: Cause) -> None:
        evidence = self._evidence
        alike = evidence.marks(lambda each: each.place == cause.symptom.place)
        rows = np.flatnonzero(self._lab.sides(cause.symptom).failed & alike).tolist()
        cause.claimed |= {each.id for each in map(evidence.failures.get, rows) if each}

    def _is_a_layers(self, cause: Cause, model: AtHand) -> Experiment[bool]:
        """Whether a model fails through a layer whose operator fails in cases of its own."""
        lab, nodes = self._lab, model.case.graph.nodes
        places = [i for i, node in enumerate(nodes) if node.op in self._failing_ops - {lab.op}]
        if len(nodes) == 1 or not places or not model.recipe:
            return False
        trials = yield [OneNode(model.recipe, place) for place in places]
        if not (trial := next((t for t in trials if t and t.result.failed), None)):
            return False
        lines = (
            self._code.lines_in(trial.outcome.footprint) if self._code and trial.outcome else set()
        )
        cause.layer = FailingLayer(trial.result.op, symptom_of(trial.result), lines)
        lab.causes.append(cause)
        layers = [each.layer.op for each in lab.causes if each.layer]
        if layers.count(cause.layer.op) >= _ALIKE:
            self._claim_the_rest(cause)
        return True

    def _set_sites_apart(self, cause: Cause) -> None:
        """A bad access by code that the cause's other failures never run is a cause of its own."""
        lab, evidence, footprints = self._lab, self._evidence, self._evidence.footprints
        if not footprints or cause.symptom.stop != SPOILT:
            return
        rows = footprints.traced(lab.failures_of(cause) & ~evidence.came_as("probe"))
        symptoms = {row: each for row in rows if (each := evidence.symptoms[row])}
        passing = footprints.traced(evidence.free_of(cause.symptom))
        for site, count in Counter(each.site for each in symptoms.values()).most_common():
            address = next(each.address for each in symptoms.values() if each.site == site)
            others = [row for row, each in symptoms.items() if each.site != site]
            if not address or min(count, len(others)) < _ALIKE:
                continue
            if footprints.has_run(address, [*others, *passing]) is False:
                evidence.set_apart(site)
                lab.causes.remove(cause)
                self._attempts.pop(cause.first.id)
                return

    def _neighbours(self) -> Experiment[None]:
        """A node that fails alone is a plain failure. If none does, the nodes share something."""
        lab = self._lab
        for _ in range(2 * _ALIKE):
            if not (first := next(iter(open_neighbours(lab)), None)):
                return
            lab.at_work = cause = Cause(first, self._evidence.symptom(first), family="neighbours")
            if not (whole := stored_case(lab, cause)) or not whole.recipe:
                return
            nodes = [OneNode(whole.recipe, place) for place in range(len(whole.case.graph.nodes))]
            trials = yield [Afresh(each) for each in nodes]
            alone = [node for node, t in zip(nodes, trials, strict=True) if t and t.result.failed]
            if not alone or not (case := alone[0].make(lab.setting.operators)):
                lab.causes.append(cause)
                cause.original = yield from on_a_fresh_start(lab, cause, whole.case, whole.recipe)
                cause.reproduces = cause.original is not None
                cause.shrinking = self._shrinking(cause, cause.original) if cause.original else None
                return
            trial = trials[nodes.index(alone[0])]
            assert trial
            node = replace(trial.result, id=first.id)
            self._evidence.add(node, "run")
            self._attempts[first.id] += 1
            yield from self._pursue(node, (), AtHand(case, alone[0]))

    def _off_spec(self) -> Experiment[None]:
        lab = self._lab
        lab.at_work = cause = open_off_spec(lab)
        if cause and cause.rule and (start := stored_case(lab, cause)) and start.recipe:
            cause.original = yield from on_a_fresh_start(lab, cause, start.case, start.recipe)
            cause.reproduces = cause.original is not None
            if cause.original and drawn_again(start.case):
                yield from self._shrink_and_test(cause, cause.original, cause.rule)


def _is_large(failure: Result) -> bool:
    return bool(failure.sizes and failure.sizes[0] > LARGE)


def _effort(lab: Laboratory, failure: Result) -> tuple[bool, int]:
    """A case of a few dozen elements is quick, and seldom fails by luck alone."""
    elements = failure.sizes[1] if failure.sizes else 0
    return not (lab.setting.failures / failure.id).is_dir(), max(elements, 64)
