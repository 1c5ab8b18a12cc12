"""Joining the causes that are one fault.

A wrong join hides a bug, and a wrong split costs a line. So each rule rests on an experiment.
"""

import itertools
from collections.abc import Iterable, Sequence

from kernelrig.conditions.clauses import rule_holds
from kernelrig.conditions.search import SURE
from kernelrig.diagnose.findings.cause import without_types
from kernelrig.diagnose.findings.laboratory import Laboratory
from kernelrig.diagnose.findings.member import Member
from kernelrig.diagnose.findings.statement import state_condition
from kernelrig.numerics import Arithmetic


def joined(
    labs: Sequence[Laboratory], arithmetic: Arithmetic, share_culprits: bool
) -> list[list[Member]]:
    """Each list is one finding, with its lead first and one cause for each operator."""
    members = [Member(lab, cause) for lab in labs for cause in lab.causes]
    for member in members:
        member.cause.arithmetic = member.matches.explanation(arithmetic)
    plain = [each for each in members if not each.cause.layer and not each.cause.is_stateful]
    pairs = [pair for pair in itertools.combinations(plain, 2) if _are_one(*pair, share_culprits)]
    for model in (each for each in members if each.cause.layer):
        pairs += [(model, each) for each in _cause_of_layer(model, plain)]
    groups = [_one_for_each_operator(group) for group in _grouped(members, pairs)]
    for member in (each for group in groups for each in group):
        state_condition(member.lab, member.cause, share_culprits)
    return groups


def _are_one(a: Member, b: Member, share_culprits: bool) -> bool:
    if a.cause.family or b.cause.family:
        return a.lab is b.lab and a.cause.family == b.cause.family
    if a.cause.arithmetic and a.cause.arithmetic == b.cause.arithmetic:
        return True
    fewer, more = sorted((a.own_lines, b.own_lines), key=len)
    if a.cause.symptom.stop == b.cause.symptom.stop and fewer and fewer <= more:
        return True
    are_akin = a.lab is b.lab or share_culprits
    if are_akin and a.site and a.site == b.site:
        return True
    have_two_triggers = a.choices and b.choices and a.choices.isdisjoint(b.choices)
    may_be_one = _have_one_place(a, b) and not have_two_triggers
    if share_culprits and may_be_one:
        return True
    if a.runs_apart_from(b) or b.runs_apart_from(a):
        return False
    are_akin |= a.is_located and a.place == b.place
    if are_akin and (_covers(a, b) or _covers(b, a)):
        return True
    # What needs luck has no sure condition, or one that its rarer failures only just miss.
    sure = sum(each.cause.is_sure for each in (a, b))
    if a.choices & b.choices:
        return are_akin and may_be_one and sure < 2
    return a.lab is b.lab and may_be_one and not sure


def _covers(whole: Member, part: Member) -> bool:
    """Whether the failures of `part` meet the confirmed condition of `whole`."""
    if not whole.cause.is_confirmed or whole.cause.rule is None:
        return False
    # Any other fault of the operator lies under a condition on types alone.
    if not whole.choices and (part.choices or not part.cause.is_tested):
        return False
    # At one place, a fault may show more often in one type than in another.
    is_there = whole.choices and whole.is_located and whole.place == part.place
    rule = without_types(whole.cause.rule) if is_there else whole.cause.rule
    table = part.lab.evidence.table
    if not part.met.any() or not all(clause.applies_to(table) for clause in rule):
        return False
    return bool(rule_holds(rule, table)[part.met].mean() >= SURE)


def _have_one_place(a: Member, b: Member) -> bool:
    """A failure that was not traced has no line for its wrong values, and may have any."""
    return a.place[:2] == b.place[:2] and (a.place == b.place or None in (a.place[2], b.place[2]))


def _cause_of_layer(model: Member, plain: list[Member]) -> list[Member]:
    """The one whose failures are most like that of the model's layer, if there is any."""
    layer = model.cause.layer
    assert layer

    def likeness(each: Member) -> tuple[object, ...]:
        symptom = each.cause.symptom
        alike = symptom.stop == layer.symptom.stop, symptom.place == layer.symptom.place
        return *alike, each.own_lines <= layer.lines, len(each.symptoms)

    causes = (each for each in plain if each.lab.op == layer.op and not each.cause.family)
    return sorted(causes, key=likeness)[-1:]


def _one_for_each_operator(group: list[Member]) -> list[Member]:
    leads: dict[Laboratory, Member] = {}
    for member in sorted(group, key=_standing):
        if (lead := leads.setdefault(member.lab, member)) is not member:
            lead.cause.join(member.cause)
            member.lab.causes.remove(member.cause)
    return [Member(each.lab, each.cause) for each in leads.values()]


def _standing(member: Member) -> tuple[bool, bool, int]:
    """The part that best stands for a whole finding comes first."""
    in_run = member.rows & member.lab.evidence.came_as("run")
    return bool(member.cause.layer), not member.cause.shrinking, -int(in_run.sum())


def _grouped(members: list[Member], pairs: Iterable[tuple[Member, Member]]) -> list[list[Member]]:
    group_of = {each: [each] for each in members}
    for a, b in pairs:
        if (kept := group_of[a]) is not (moved := group_of[b]):
            kept += moved
            group_of |= dict.fromkeys(moved, kept)
    return [*{id(group): group for group in group_of.values()}.values()]
