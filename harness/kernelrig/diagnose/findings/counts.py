"""Holding each cause against the whole run, just as a known-failures entry would be."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kernelrig.cases.case import params_by_node
from kernelrig.choices import Params
from kernelrig.diagnose.findings.cause import Cause, meets
from kernelrig.diagnose.findings.evidence import family_of
from kernelrig.diagnose.findings.laboratory import Laboratory
from kernelrig.diagnose.findings.symptom import Symptom, shows_a_fault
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


def count(
    labs: Sequence[Laboratory], results: Iterable[tuple[Laboratory, Result]]
) -> dict[Cause, Counts]:
    """An operator has several laboratories if its failures have several culprits."""
    counts = {cause: Counts(cause.first) for lab in labs for cause in lab.causes}
    laboratories = Counter(lab.op for lab in labs)
    for lab in labs:
        for cause in lab.causes:
            own = lab.evidence.symptoms_of(lab.failures_of(cause))
            cause.verdicts = Counter(each.verdict for each in own)
        for cause in (each for each in lab.causes if each.is_confirmed):
            rows = np.flatnonzero(lab.failures_of(cause) & lab.evidence.came_as("fresh")).tolist()
            counts[cause].tried_types = [str(lab.evidence.table.params(r)["dtype"]) for r in rows]
    found, stated = ({c: c.where for c in counts}, {c: c.stated_where for c in counts})
    sure = {cause for cause in counts if cause.is_stated_as_found and cause.is_wholly_sure}
    for lab, result in (each for each in results if each[1].compared):
        nodes = params_by_node(result.params)
        inside = _inside(lab.causes, stated, nodes)
        symptom = lab.evidence.symptom(result) if shows_a_fault(result) else None
        owner = None
        if symptom and result.failed:
            owner = _owner(lab, result, symptom, _inside(lab.causes, found, nodes))
        for cause in lab.causes:
            shown: bool | None = cause is owner
            if symptom and not shown:
                is_same = result.failed and symptom.stop in cause.stops and cause in sure
                shown = True if is_same and inside[cause] and not cause.family else None
                shown = False if symptom.rules_out(cause.symptom) else shown
            counts[cause].by_type[result.dtype, inside[cause], shown] += 1
        if owner and symptom:
            _own(counts[owner], owner, result)
            is_plain = inside[owner] and sum(inside.values()) == laboratories[lab.op] == 1
            if not is_plain and len(counts[owner].claims) < _MOST_CLAIMS:
                counts[owner].claims.append(result.id)
            counts[owner].matches.add(symptom.matches, symptom.wrong_elements)
    return counts


def _inside(
    causes: Iterable[Cause], conditions: Mapping[Cause, str | None], nodes: Sequence[Params]
) -> dict[Cause, bool]:
    wheres = ((cause, conditions[cause]) for cause in causes)
    return {cause: not w or any(meets(w, node) for node in nodes) for cause, w in wheres}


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
            is_stated and any(part.accounts_for(symptom) for part in cause.parts),
            # Which of three nodes fails first decides how the case does.
            is_stated and family == "neighbours",
            bool(family) and cause.family == family,
            cause.family in (None, family),
            any(part.symptom.place == symptom.place for part in cause.parts),
            same_stop,
            result.verdict in cause.verdicts,
            cause.is_sure if inside[cause] else False,
            cause.where is None,
            cause.verdicts[result.verdict] / max(cause.verdicts.total(), 1),
        )

    return max(lab.causes, key=fit)
