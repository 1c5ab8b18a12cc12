"""Causes as the run alone suggests them, where experiments are impossible or time has run out."""

import numpy as np

from kernelrig.cases.case import params_by_node
from kernelrig.conditions.clauses import Clause, Rule, rule_holds
from kernelrig.conditions.search import SURE
from kernelrig.diagnose.findings.cause import Cause, meets
from kernelrig.diagnose.findings.laboratory import Laboratory
from kernelrig.diagnose.findings.symptom import SPOILT, Symptom
from kernelrig.results.record import Result
from kernelrig.tflite import Array

_MAX_RULES = 6


def open_symptoms(lab: Laboratory) -> list[Symptom]:
    """One for each stop with failures still to explain. Hangs come last, since they are slow."""
    evidence = lab.evidence
    by_stop: dict[object, Symptom] = {}
    for symptom in filter(None, (evidence.symptoms[row] for row in evidence.failures)):
        by_stop.setdefault(symptom.stop, symptom)
    in_run = evidence.came_as("run")
    still = (each for each in by_stop.values() if (lab.sides(each).failed & in_run).any())
    return sorted(still, key=lambda each: (each.verdict == "hang", each.stop == SPOILT))


def untested_causes(lab: Laboratory, symptom: Symptom) -> list[Cause]:
    """Sure rules, if some cover nearly all of these failures. Otherwise one that they all meet."""
    evidence, sides = lab.evidence, lab.sides(symptom)
    failed = left = sides.failed & evidence.came_as("run")
    rules: list[Rule] = []
    while left.any() and len(rules) < _MAX_RULES:
        rule = lab.search(sides._replace(failed=left)).sure_rule()
        if rule is None or not (left & (inside := rule_holds(rule, evidence.table))).any():
            break
        rules, left = [*rules, rule], left & ~inside
    if is_sure := left.sum() <= (1 - SURE) * failed.sum():
        found = [(rule, failed & rule_holds(rule, evidence.table)) for rule in rules]
    else:
        rule = lab.search(sides, np.flatnonzero(failed).tolist()).likely_rule()
        found, left = ([(rule, failed)], failed & False) if rule else ([], failed)
    causes = [_cause(lab, rows, rule, is_sure) for rule, rows in found]
    return [*causes, *([_cause(lab, left, None, False)] if left.any() else [])]


def _cause(lab: Laboratory, rows: Array, rule: Rule | None, is_sure: bool) -> Cause:
    failures = [lab.evidence.failures[row] for row in np.flatnonzero(rows).tolist()]
    claimed = {each.id for each in failures} if rule is None else set()
    symptom = lab.evidence.symptom(failures[0])
    return Cause(failures[0], symptom, rule, bool(is_sure), claimed=claimed)


def open_neighbours(lab: Laboratory) -> list[Result]:
    """The failing cases of neighbours that no cause accounts for."""
    if any(each.family == "neighbours" or each.needs_earlier_cases for each in lab.causes):
        return []
    conditions = [each.where for each in lab.causes if each.where]
    return [
        each
        for each in lab.evidence.neighbours
        if not any(each.id in cause.claimed for cause in lab.causes)
        if not any(meets(w, node) for w in conditions for node in params_by_node(each.params))
    ]


def open_off_spec(lab: Laboratory) -> Cause | None:
    """For the first failure that breaks TFLite's rules, and that no cause accounts for."""
    if any(each.needs_earlier_cases for each in lab.causes):
        return None
    for row, first in lab.evidence.failures.items():
        symptom = lab.evidence.symptoms[row]
        if symptom and first.params.get("off_spec") is True and not lab.explained(symptom)[row]:
            rule = (Clause(("off_spec",), "==", True),)
            return Cause(first, symptom, rule, True, family="off_spec")
    return None


def add_untested_causes(lab: Laboratory) -> None:
    """Afterwards every failure has a cause."""
    for symptom in open_symptoms(lab):
        found = untested_causes(lab, symptom)
        # A cause whose experiments were cut short keeps its smallest case.
        for begun in [c for c in lab.causes if c.rule is None and c.shrinking and not c.claimed]:
            own = (c for c in found if not c.where or meets(c.where, begun.first.params))
            if begun.symptom.stop == symptom.stop and (same := next(own, None)):
                begun.rule, begun.is_sure, begun.claimed = same.rule, same.is_sure, same.claimed
                found.remove(same)
        lab.causes += found
    if failures := open_neighbours(lab):
        lab.causes.append(
            Cause(failures[0], lab.evidence.symptom(failures[0]), family="neighbours")
        )
    while cause := open_off_spec(lab):
        lab.causes.append(cause)
