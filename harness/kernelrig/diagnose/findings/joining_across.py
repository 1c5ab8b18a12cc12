"""Joining the causes of several operators that fail through the same code."""

import itertools

from kernelrig.diagnose.findings.cause import without_types
from kernelrig.diagnose.findings.footprints import SourceLine
from kernelrig.diagnose.findings.member import Member, grouped, overlap, standing
from kernelrig.diagnose.findings.symptom import look_different


def join_across(members: list[Member], common: set[SourceLine]) -> list[list[Member]]:
    """Each list is one finding, with its lead first. `common` is the code that any model runs."""
    plain = [each for each in members if not each.cause.layer and not each.cause.family]
    pairs = [
        (a, b)
        for a, b in itertools.combinations(plain, 2)
        if (a.cause.arithmetic and a.cause.arithmetic == b.cause.arithmetic)
        or (a.lab is not b.lab and a.cause.stops & b.cause.stops and _share_code(a, b, common))
    ]
    for model in (each for each in members if each.cause.layer):
        if found := _cause_of_layer(model, plain):
            pairs.append((model, found))
    return [sorted(group, key=standing) for group in grouped(members, pairs)]


def _share_code(a: Member, b: Member, common: set[SourceLine]) -> bool:
    first, second = ({without_types(rule) for rule in each.cause.rules} for each in (a, b))
    same_rule = bool(first & second)
    if a.sites & b.sites and (same_rule or overlap(a.path - common, b.path - common) > 0.5):
        return True
    if a.cause.symptom.verdict != "refused" and overlap(a.own_lines, b.own_lines) >= 0.5:
        return True
    is_alike = same_rule and not look_different(a.symptoms, b.symptoms)
    paths = a.path - common, b.path - common
    return is_alike and len(paths[0] & paths[1]) > 0.3 * min(map(len, paths))


def _cause_of_layer(model: Member, plain: list[Member]) -> Member | None:
    layer = model.cause.layer
    assert layer

    def likeness(member: Member) -> tuple[object, ...]:
        symptoms = member.symptoms
        return (
            layer.symptom.stop in member.cause.stops,
            layer.symptom.site in member.sites,
            member.own_lines <= layer.lines,
            not look_different([layer.symptom], symptoms),
            overlap(member.path, layer.lines),
            len(symptoms),
        )

    return max((each for each in plain if each.lab.op == layer.op), key=likeness, default=None)
