"""Holding each cause against the whole run, just as a known-failures entry would be."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from kernelrig.cases.case import params_by_node
from kernelrig.diagnose.findings.cause import Cause, meets
from kernelrig.diagnose.findings.evidence import family_of
from kernelrig.diagnose.findings.laboratory import Laboratory
from kernelrig.diagnose.findings.symptom import Symptom
from kernelrig.judge.variants import Matches
from kernelrig.judge.verdict import Verdict
from kernelrig.judge.ways import Way
from kernelrig.results.record import Result

_MOST_CLAIMS = 1000


@dataclass
class Counts:
    first: Result
    """The case from which its smallest was made, if that is its own. Otherwise its first."""
    owned: Counter[str] = field(default_factory=Counter)
    """By type, the failures that it accounts for. Each failure is one cause's."""
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    by_type: Counter[tuple[str, bool, bool | None]] = field(default_factory=Counter)
    """Cases by their type, whether they meet the condition, and whether they show the cause.

    The last is None for a case that failed in another way, which could have hidden this one.
    """
    upstream: Counter[tuple[str | None, str]] = field(default_factory=Counter)
    """Its failures that are known upstream, by the list and the reason."""
    ways: dict[Way, None] = field(default_factory=dict)
    """Those in which its failures are wrong, without their values."""
    matches: Matches = field(default_factory=Matches)
    claims: list[str] = field(default_factory=list)
    """The ids of its first failures that the conditions alone would not give to it."""
    tried_types: list[str] = field(default_factory=list)
    """Those in which trials under its condition failed."""

    @property
    def dtypes(self) -> tuple[str, ...]:
        return (*dict.fromkeys((*self.owned, *self.tried_types)),)

    def cases(self, is_inside: bool, *shown: bool | None) -> int:
        return sum(self.by_type[dtype, is_inside, each] for dtype in self.dtypes for each in shown)


def count(labs: Mapping[str, Laboratory], results: Iterable[Result]) -> dict[Cause, Counts]:
    counts = {cause: Counts(cause.first) for lab in labs.values() for cause in lab.causes}
    for lab in labs.values():
        for cause in lab.causes:
            own = lab.evidence.symptoms_of(lab.failures_of(cause))
            cause.verdicts = Counter(each.verdict for each in own)
        for cause in (each for each in lab.causes if each.is_confirmed):
            rows = np.flatnonzero(lab.failures_of(cause) & lab.evidence.came_as("fresh")).tolist()
            counts[cause].tried_types = [str(lab.evidence.table.params(r)["dtype"]) for r in rows]
    conditions = {cause: cause.where for cause in counts}
    sure = {c for c in counts if c.where and all(p.is_sure for p in c.parts if p.rule is not None)}
    for result in (each for each in results if each.compared):
        lab, nodes = labs[result.op], params_by_node(result.params)
        inside = {
            cause: not where or any(meets(where, node) for node in nodes)
            for cause in lab.causes
            for where in [conditions[cause]]
        }
        symptom = lab.evidence.symptom(result) if result.failed or result.known else None
        owner = _owner(lab, result, symptom, inside) if symptom and result.failed else None
        for cause in lab.causes:
            shown: bool | None = cause is owner
            if symptom and not shown:
                is_same = result.failed and symptom.stop in cause.stops and cause in sure
                shown = True if is_same and inside[cause] and not cause.family else None
                shown = False if symptom.rules_out(cause.symptom) else shown
            counts[cause].by_type[result.dtype, inside[cause], shown] += 1
        if owner and symptom:
            _own(counts[owner], owner, result)
            is_plain = inside[owner] and sum(inside.values()) == 1
            if not is_plain and len(counts[owner].claims) < _MOST_CLAIMS:
                counts[owner].claims.append(result.id)
            counts[owner].matches.add(symptom.matches, symptom.wrong_elements)
    return counts


def _own(counts: Counts, cause: Cause, result: Result) -> None:
    if not counts.owned or result.id == cause.first.id:
        counts.first = result
    counts.owned[result.dtype] += 1
    counts.verdicts[result.verdict] += 1
    counts.ways |= {replace(Way.from_json(e), values=None): None for e in result.ways or ()}
    if result.upstream:
        counts.upstream[result.upstream_list, result.upstream] += 1


def _owner(
    lab: Laboratory, result: Result, symptom: Symptom, inside: Mapping[Cause, bool]
) -> Cause:
    family = family_of(result)

    def fit(cause: Cause) -> tuple[float, ...]:
        is_claimed = any(result.id in part.claimed for part in cause.parts)
        is_stated = cause.where is not None and inside[cause] and not cause.family
        same_stop = symptom.stop in cause.stops
        return (
            is_claimed or (result.id == cause.first.id and inside[cause]),
            is_stated and same_stop,
            # Which of three nodes fails first decides how the case does.
            is_stated and family == "neighbours",
            bool(family) and cause.family == family,
            cause.family in (None, family),
            same_stop,
            result.verdict in cause.verdicts,
            cause.is_sure if inside[cause] else False,
            cause.where is None,
            cause.verdicts[result.verdict] / max(cause.verdicts.total(), 1),
        )

    return max(lab.causes, key=fit)
