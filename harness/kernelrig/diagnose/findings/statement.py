"""What a finding says of its cause's rules. A clause that some of its failures lack would only say
where the fault is likely to show, and a long formula says less than the smallest case.
"""

import functools
from collections import Counter
from collections.abc import Iterable

import numpy as np

from kernelrig.conditions.clauses import Clause, Rule, rule_holds
from kernelrig.diagnose.findings.cause import Cause, without_types
from kernelrig.diagnose.findings.laboratory import Laboratory
from kernelrig.tflite import Array

_MOST_CLAUSES, _MOST_UNTESTED_CLAUSES = 4, 2
"""In a whole condition, besides those on the type."""


def state_condition(lab: Laboratory, cause: Cause, has_culprits: bool) -> None:
    """Sets `stated`, once the cause has been joined with all that are the same.

    A short rule that only the run's cases bear out is stated if nothing else points to the fault.
    """
    table, failed = lab.evidence.table, _failures(lab, cause)
    _drop_needless_rules(lab, cause)
    _try_one_rule(lab, cause, failed)
    parts = [each for each in cause.parts if each.rule is not None]
    is_tested = all(each.is_tested for each in parts)
    is_whole = not (failed & ~lab.inside(cause)).any() and cause.is_wholly_sure
    most = _MOST_CLAUSES if is_tested else 0 if has_culprits else _MOST_UNTESTED_CLAUSES
    if cause.family or (is_whole and _is_readable(cause.rules, most)):
        cause.stated = cause.rules
        return
    tested = (clause for each in parts if each.is_tested for clause in each.rule or ())
    rule = tuple(c for c in dict.fromkeys(tested) if _is_sharp(c) and c.holds(table)[failed].all())
    cause.stated = [rule] if without_types(rule) and _is_readable([rule], _MOST_CLAUSES) else []


def _failures(lab: Laboratory, cause: Cause) -> Array:
    """With those of its trials that failed in its way, and that no other cause accounts for.

    One such trial alone may have met a rare fault that the run did not.
    """
    evidence = lab.evidence
    trials = evidence.rows(*(row for part in cause.parts for row in part.rows))
    places = {part.symptom.place for part in cause.parts}
    others = [lab.accounted_for(each) for each in lab.causes if each is not cause]
    is_free = ~np.any([evidence.rows(), *others], axis=0)
    own = lab.accounted_for(cause) & is_free
    strays = trials & evidence.marks(lambda each: each.place in places) & is_free & ~own
    return np.asarray(own | strays if strays.sum() > 1 else own)


def _is_sharp(clause: Clause) -> bool:
    """A fault that needs luck shows more often in a large case, and is missed at a few values."""
    if clause.is_threshold:
        return clause.relation == ">" and clause.value in (0, 1, 2, 3)
    return clause.relation != "!=" or isinstance(clause.value, str) or bool(clause.block)


def _is_readable(rules: Iterable[Rule], most: int) -> bool:
    rules = {without_types(rule) for rule in rules}
    exceptions = (Counter(c.names for c in rule if c.relation == "!=") for rule in rules)
    return sum(map(len, rules)) <= most and all(max(e.values(), default=0) < 2 for e in exceptions)


def _try_one_rule(lab: Laboratory, cause: Cause, failed: Array) -> None:
    """Each rule was sought among the failures that the others left. One may do for them all."""
    parts = [each for each in cause.parts if each.rule is not None]
    borne_out = [each for each in parts if each.is_borne_out]
    if len(parts) < 2 or len(cause.stops) > 1 or not borne_out:
        return
    rule = lab.search(lab.sides(cause.symptom, cause), np.flatnonzero(failed).tolist()).sure_rule()
    if rule is not None and len(rule) <= min(_MOST_CLAUSES, max(map(len, cause.rules))):
        for part in parts:
            part.rule = rule if part in borne_out else None
            part.is_sure = True


def _drop_needless_rules(lab: Laboratory, cause: Cause) -> None:
    """A rule goes if sure ones cover all of its failures, which are then claimed."""
    evidence = lab.evidence
    failed = functools.reduce(np.logical_or, map(evidence.showing, cause.stops))
    stated = {
        p: failed & rule_holds(p.rule, evidence.table) for p in cause.parts if p.rule is not None
    }
    for part in sorted(stated, key=lambda each: (each.is_tested, int(stated[each].sum()))):
        others = [stated[p] for p in stated if p is not part and p.rule is not None and p.is_sure]
        if others and not (stated[part] & ~np.any(others, axis=0)).any():
            rows = np.flatnonzero(stated[part]).tolist()
            part.claimed |= {each.id for each in map(evidence.failures.get, rows) if each}
            part.rule = None
