"""Joining those of one operator's causes that are the same."""

import functools
import itertools
from collections.abc import Iterator

import numpy as np

from kernelrig.conditions.clauses import rule_holds
from kernelrig.diagnose.findings.cause import Cause, without_types
from kernelrig.diagnose.findings.laboratory import Laboratory
from kernelrig.diagnose.findings.member import Member, grouped, overlap, standing
from kernelrig.diagnose.findings.symptom import SPOILT, look_different


def join_within(lab: Laboratory) -> None:
    """Leaves one of the operator's causes for each set that is the same."""
    members = [Member(lab, each) for each in lab.causes]
    for group in grouped(members, _same_within(members)):
        lead, *others = sorted(group, key=standing)
        for other in others:
            lead.cause.join(other.cause)
            lab.causes.remove(other.cause)
        _drop_needless_rules(lab, lead.cause)


def _same_within(members: list[Member]) -> Iterator[tuple[Member, Member]]:
    plain = [each for each in members if not each.cause.layer and not each.cause.is_stateful]
    for a, b in itertools.combinations(plain, 2):
        if a.cause.family or b.cause.family:
            yield from [(a, b)] * (a.cause.family == b.cause.family)
        elif a.cause.symptom.stop == b.cause.symptom.stop:
            yield from [(a, b)] * _have_one_place(a, b)
        elif a.cause.symptom.verdict == b.cause.symptom.verdict == "refused" and a.cause.rule:
            # One limit may be checked for each operand in turn.
            yield from [(a, b)] * (a.cause.rule == b.cause.rule)
    for part in (each for each in plain if not each.cause.family):
        wholes = [each for each in plain if each is not part and _is_part_of(part, each)]
        if wholes and not part.cause.is_stateful:
            yield part, max(wholes, key=lambda each: overlap(each.path, part.path))


def _have_one_place(a: Member, b: Member) -> bool:
    """For two causes with the same stop."""
    if a.cause.symptom.is_placed or a.sites & b.sites:
        return True
    if a.needs_16_bits and b.needs_16_bits:
        # A kernel that keeps one size in a narrow type mostly keeps them all so.
        return True
    if a.cause.rule is None and b.cause.rule is None:
        return a.needs_16_bits == b.needs_16_bits and _could_be_one(a, b)
    if a.own_lines and b.own_lines:
        # Refusals share the code that reports them, but then their words are the same too.
        return overlap(a.own_lines, b.own_lines) >= 0.5
    if a.lacks_a_clamp and b.lacks_a_clamp:
        # It shows under another condition for each type, and for each end of the range.
        return True
    rules = (each.cause.rule for each in (a, b))
    first, second = (None if rule is None else without_types(rule) for rule in rules)
    return first is not None and first == second and not look_different(a.symptoms, b.symptoms)


def _is_part_of(part: Member, whole: Member) -> bool:
    """Whether a cause is only an edge of another, which that one's rule does not quite reach."""
    lab, rule = part.lab, whole.cause.rule
    if rule is None or whole.cause.family:
        return False
    if part.needs_16_bits != whole.needs_16_bits and not (
        part.needs_16_bits and whole.cause.is_sure
    ):
        return False
    table, rows = lab.evidence.table, part.rows & ~lab.evidence.came_as("probe")
    if not rows.any():
        rows = lab.evidence.rows(
            *(r for r, f in lab.evidence.failures.items() if f.id in part.cause.claimed)
        )
    missed = sum((~clause.holds(table)[rows] for clause in rule), np.zeros(rows.sum(), int))
    if part.cause.symptom.stop != whole.cause.symptom.stop:
        # One wrong index may crash or hang in some cases, for no reason that the params give.
        is_inside = len(missed) > 0 and (missed == 0).mean() >= 0.9
        return bool(is_inside and not part.cause.is_sure and whole.cause.symptom.stop == SPOILT)
    shown = lab.evidence.showing(part.cause.symptom.stop) & lab.evidence.came_as("run")
    first, second = (shown & lab.inside(each.cause) for each in (part, whole))
    if not _could_be_one(part, whole):
        # One wrong index can give stray writes in some cases, and wrong values in the others.
        names = [_names(each) for each in (part, whole)]
        is_same = first.any() and not (second & ~first).any() and names[0] <= names[1]
        return bool(is_same and not part.cause.is_sure and part.cause.symptom.stop == SPOILT)
    sides = lab.sides(whole.cause.symptom, whole.cause)
    beside = lab.inside(whole.cause) & ~lab.inside(part.cause) & ~sides.is_probe
    if len(missed) and (missed == 0).mean() >= 0.9:
        # A rule under which little else fails is no wider statement of the same fault.
        fails = (beside & sides.failed).sum()
        return bool(
            part.cause.rule is None or fails >= 0.15 * (fails + (beside & sides.passed).sum())
        )
    if (first & second).sum() > 0.7 * (first | second).sum():
        return True
    if part.cause.rule is None or not part.cause.is_sure:
        is_smaller = part.rows.sum() < whole.rows.sum()
        return bool(
            is_smaller and len(missed) and (missed <= 1).mean() >= 0.9 and _share_names(part, whole)
        )
    return _share_a_clause(part, whole) and part.rows.sum() <= whole.rows.sum()


def _could_be_one(a: Member, b: Member) -> bool:
    """Neither has code of its own that the other's failures lack, and they fail alike."""
    for one, other in (a, b), (b, a):
        if one.own_lines and other.path and not one.own_lines & other.path:
            return False
    are_sited = a.sites and b.sites
    return not look_different(a.symptoms, b.symptoms) and (not are_sited or bool(a.sites & b.sites))


def _names(member: Member) -> set[str]:
    return {name for clause in without_types(member.cause.rule or ()) for name in clause.names}


def _share_names(part: Member, whole: Member) -> bool:
    return part.cause.rule is None or bool(_names(part) & _names(whole))


def _share_a_clause(a: Member, b: Member) -> bool:
    """At least half of the shorter rule."""
    first, second = (set(without_types(each.cause.rule or ())) for each in (a, b))
    shared = [each for each in first & second if not each.names[0].endswith("_type")]
    return bool(shared) and 2 * len(shared) >= min(len(first), len(second))


def _drop_needless_rules(lab: Laboratory, cause: Cause) -> None:
    """A rule goes if the others cover nearly all of its failures."""
    # One with no clause covers them all, and unless it is sure it says nothing.
    if any(each.rule for each in cause.parts):
        for part in (each for each in cause.parts if each.rule == () and not each.is_sure):
            part.rule = None
    evidence = lab.evidence
    failed = functools.reduce(np.logical_or, map(evidence.showing, cause.stops))
    failed &= ~evidence.came_as("probe")
    stated = {
        p: failed & rule_holds(p.rule, evidence.table) for p in cause.parts if p.rule is not None
    }
    for part in sorted(stated, key=lambda each: int(stated[each].sum())):
        others = (
            rows for other, rows in stated.items() if other is not part and other.rule is not None
        )
        covered = functools.reduce(np.logical_or, others, evidence.rows())
        if covered.any() and (stated[part] & ~covered).sum() <= 0.03 * stated[part].sum():
            part.rule = None
