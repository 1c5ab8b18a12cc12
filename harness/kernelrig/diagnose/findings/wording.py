"""A set of joined causes as a finding, in figures and in words."""

from collections import Counter
from collections.abc import Iterator, Sequence

from kernelrig.diagnose.findings.cause import Cause, any_of, without_types
from kernelrig.diagnose.findings.counts import Counts
from kernelrig.diagnose.findings.member import Member
from kernelrig.results.explanation import known_upstream
from kernelrig.results.record import Affected, Finding
from kernelrig.results.text import plural

Counted = Sequence[tuple[Member, Counts]]
"""The parts of one finding. The first is its lead."""

_GRAVEST_FIRST = ("memory", "crash", "hang", "mismatch", "refused", "accepted", "close")
_FAMILY_NAMES: dict[str | None, str] = {
    "neighbours": ": cases of three nodes",
    "off_spec": ": cases that TFLite's rules forbid",
}
_FAMILY_ADVICE = {
    "neighbours": "These cases have three nodes, so suspect what the kernel shares between nodes.",
    "off_spec": "TFLite's quantisation rules forbid these cases, so a kernel need not run them.",
}


def gravity(parts: Counted) -> tuple[object, ...]:
    """What is new comes first, and cases that break TFLite's rules last."""
    failed = sum(counts.owned.total() for _, counts in parts)
    is_upstream = sum(counts.upstream.total() for _, counts in parts) == failed
    gravest = min(_GRAVEST_FIRST.index(v) for _, counts in parts for v in counts.verdicts)
    return parts[0][0].cause.family == "off_spec", is_upstream, gravest, -failed


def finding_of(parts: Counted) -> Finding:
    (lead, counts), cause = parts[0], parts[0][0].cause
    first, tested = (
        counts.first,
        [each for each in cause.parts if each.rule is not None and each.is_tested],
    )
    verdicts = {verdict for _, each in parts for verdict in each.verdicts}
    also = _also(parts)
    return Finding(
        *(first.target, first.op, first.dtype, first.verdict, _summary(lead.cause, counts, also)),
        condition=_condition(cause),
        failed_inside=counts.cases(True, True),
        inside=counts.cases(True, True, False),
        failed_outside=counts.cases(False, True),
        outside=counts.cases(False, True, False),
        first=first.id,
        explanation=first.explanation,
        upstream=_upstream(parts),
        where=_where(cause),
        dtypes=counts.dtypes,
        verdicts=tuple(sorted(verdicts, key=_GRAVEST_FIRST.index)),
        failed=sum(each.owned.total() for _, each in parts),
        also=also,
        claims=tuple(name for _, each in parts for name in each.claims),
        is_confirmed=cause.is_confirmed,
        fresh_failed=sum(each.fresh_failed for each in tested) if tested else None,
        fresh=sum(each.fresh for each in tested) if tested else None,
        depends_on_values=_depends_on_values(cause),
        reproduces=cause.reproduces,
        earlier_cases=len(cause.reproducer.earlier) if cause.reproducer else 0,
        log=first.log,
        remarks=tuple(_remarks(cause)),
    )


def _also(parts: Counted) -> tuple[Affected, ...]:
    by_op: dict[str, list[tuple[Member, Counts]]] = {}
    for member, counts in parts[1:]:
        if member.lab is not parts[0][0].lab:
            by_op.setdefault(member.lab.op, []).append((member, counts))
    return tuple(
        Affected(
            op,
            tuple(dict.fromkeys(dtype for _, counts in some for dtype in counts.dtypes)),
            sum(counts.owned.total() for _, counts in some),
            some[0][1].first.id,
            _where(some[0][0].cause)
            if len(some) == 1
            else any_of(r for m, _ in some for r in m.cause.rules),
        )
        for op, some in by_op.items()
    )


def _where(cause: Cause) -> str | None:
    """`true` would say that every case fails."""
    is_sure = all(each.is_sure for each in cause.parts if each.rule == ())
    return cause.where if is_sure else None


def _condition(cause: Cause) -> str | None:
    """The types are left out where the rest of the condition does not depend on them."""
    if cause.family or not _where(cause):
        return _where(cause)
    bare = [without_types(rule) for rule in cause.rules]
    types = {tuple(each for each in rule if each.is_on_type) for rule in cause.rules}
    text = any_of(bare if len(types) == 1 or len({*bare}) == 1 else cause.rules)
    return (
        None
        if text == "true" and not all(p.is_sure for p in cause.parts if p.rule is not None)
        else text
    )


def _depends_on_values(cause: Cause) -> bool:
    return any(each.depends_on_values for each in cause.parts if each.rule is not None)


def _summary(cause: Cause, counts: Counts, also: Sequence[Affected]) -> str:
    subject, condition = f"{counts.first.op} {', '.join(counts.dtypes)}", _condition(cause)
    inside, outside = (
        f"{counts.cases(side, True)} of {counts.cases(side, True, False)}" for side in (True, False)
    )
    others = f"; also {', '.join(each.op for each in also)}" if also else ""
    values = ", depending on the values" * _depends_on_values(cause)
    if cause.needs_earlier_cases:
        return f"{subject} fails only after an earlier case ({inside}){others}"
    if cause.reproduces is False:
        return f"{subject} fails ({inside}), but not when the case is run again{others}"
    if condition is None and values:
        return f"{subject} fails in a way that depends on values ({inside}){others}"
    if condition is None:
        return f"{subject} fails ({inside}); these cases do not show when{others}"
    if condition == "true":
        return f"{subject} fails in every case ({inside}){others}"
    meaning = _FAMILY_NAMES.get(cause.family, "")
    figures = f"{inside}; {outside} otherwise{'; not tested' * _is_untested(cause)}"
    return f"{subject} fails when {condition}{values} ({figures}){meaning}{others}"


def _is_untested(cause: Cause) -> bool:
    return any(each.rule is not None and not each.is_tested for each in cause.parts)


def _remarks(cause: Cause) -> Iterator[str]:
    stated = [each for each in cause.parts if each.rule is not None]
    failed, fresh = sum(p.fresh_failed for p in stated), sum(p.fresh for p in stated)
    if cause.needs_earlier_cases and cause.reproducer:
        earlier = plural(len(cause.reproducer.earlier), "earlier case")
        yield (
            f"It passes on a fresh start, and fails after {earlier}: suspect what the kernel keeps "
            "from one model to the next, such as a static. The replay runs them in turn."
        )
    elif cause.reproduces is False:
        yield (
            "It passed on a fresh start, and no earlier case that was tried made it fail. Suspect "
            "timing, an interrupt, the hardware, or a case that ran long before."
        )
    elif _is_untested(cause):
        yield "The condition describes the run's cases, and was not tested."
    elif cause.is_confirmed:
        yield f"Confirmed: {failed} of {fresh} fresh cases under the condition failed."
    elif stated and _condition(cause):
        yield f"Only {failed} of {fresh} fresh cases under the condition failed."
    if cause.family:
        yield _FAMILY_ADVICE[cause.family]
    if _depends_on_values(cause):
        yield "It depends on values: with others, failing cases of the same shapes passed."


def _upstream(parts: Counted) -> str | None:
    total = sum(counts.owned.total() for _, counts in parts)
    bugs = sum((counts.upstream for _, counts in parts), Counter[tuple[str | None, str]]())
    sentences = (
        known_upstream(*bug, "" if count == total else f" for {count} of these {total} failures")
        for bug, count in bugs.most_common()
    )
    return "\n".join(sentences) or None
