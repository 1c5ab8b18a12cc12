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
    """One for each place with failures still to explain. Hangs come last, since they are slow."""
    evidence = lab.evidence
    by_place: dict[object, Symptom] = {}
    for symptom in filter(None, (evidence.symptoms[row] for row in evidence.failures)):
        by_place.setdefault(symptom.place, symptom)
    still = (each for each in by_place.values() if _open_rows(lab, each).any())
    return sorted(still, key=lambda each: (each.verdict == "hang", each.stop == SPOILT))


def _open_rows(lab: Laboratory, symptom: Symptom) -> Array:
    alike = lab.evidence.marks(lambda each: each.place == symptom.place)
    return np.asarray(lab.sides(symptom).failed & alike & lab.evidence.came_as("run"))


def suggested_rules(lab: Laboratory, symptom: Symptom) -> list[Rule]:
    """Sure ones for the open failures at one place. There are none unless they cover nearly all."""
    sides, failed = lab.sides(symptom), _open_rows(lab, symptom)
    left, rules = failed, list[Rule]()
    while left.any() and len(rules) < _MAX_RULES:
        rule = lab.search(sides._replace(failed=left)).sure_rule()
        if rule is None or not (left & (inside := rule_holds(rule, lab.evidence.table))).any():
            break
        rules, left = [*rules, rule], left & ~inside
    return rules if left.sum() <= (1 - SURE) * failed.sum() else []


def untested_causes(lab: Laboratory, symptom: Symptom) -> list[Cause]:
    """Of the open failures at one place: one for each suggested rule, and one for any others."""
    causes, left = [], _open_rows(lab, symptom)
    for rule in suggested_rules(lab, symptom):
        inside = rule_holds(rule, lab.evidence.table)
        causes.append(_cause(lab, left & inside, rule))
        left = left & ~inside
    return [*causes, *([_cause(lab, left, None)] if left.any() else [])]


def _cause(lab: Laboratory, rows: Array, rule: Rule | None) -> Cause:
    failures = [lab.evidence.failures[row] for row in np.flatnonzero(rows).tolist()]
    claimed = {each.id for each in failures} if rule is None else set()
    symptom = lab.evidence.symptom(failures[0])
    return Cause(failures[0], symptom, rule, rule is not None, claimed=claimed)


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
    begun = lab.at_work
    if begun in lab.causes and begun.shrinking and not (begun.family or begun.is_stateful):
        lab.causes.remove(begun)
    else:
        begun = None
    for symptom in open_symptoms(lab):
        found = untested_causes(lab, symptom)
        # A cause whose experiments were cut short keeps its smallest case, but not its rule.
        if begun and begun.symptom.place == symptom.place:
            same = next(
                (c for c in found if meets(c.where or "true", begun.first.params)), found[0]
            )
            begun.rule, begun.is_sure, begun.claimed = same.rule, same.is_sure, same.claimed
            found[found.index(same)] = begun
        lab.causes += found
    if failures := open_neighbours(lab):
        lab.causes.append(
            Cause(failures[0], lab.evidence.symptom(failures[0]), family="neighbours")
        )
    while cause := open_off_spec(lab):
        lab.causes.append(cause)
