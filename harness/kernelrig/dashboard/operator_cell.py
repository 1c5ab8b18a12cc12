"""What the dashboard shows of one operator on one target."""

from collections import Counter
from collections.abc import Iterable, Mapping

from kernelrig.dashboard.featured_cases import (
    MAX_FEATURED,
    MAX_LISTED,
    Json,
    shown,
    shown_briefly,
    standing_cases,
)
from kernelrig.dashboard.findings import MergedFinding
from kernelrig.dashboard.series import CaseSeries, Since
from kernelrig.dashboard.target_history import TargetHistory
from kernelrig.history.changes import Changes, refutes
from kernelrig.history.costs import CostChange
from kernelrig.history.reading import Mark
from kernelrig.history.standing import worst_by_digest

_NAMED = 8
"""Cases that are named for each kind of change."""


def operator_cell(
    past: TargetHistory, op: str, series: CaseSeries, causes: list[MergedFinding]
) -> Json:
    results = list(past.now.results(op))
    marks, found = worst_by_digest(results), past.changes(op)
    since = series.since([digest for digest, mark in marks.items() if mark.state != "passed"])
    new = {mark.digest for mark in found.cases.get("failing", ())} if found else set()
    unresolved = past.unresolved(op, series)
    unsteady = {
        mark.digest
        for mark in results
        if (mark.state, marks[mark.digest].state) == ("passed", "failed")
        and refutes(mark, marks[mark.digest], mark.is_sanitized)
    }
    return {
        "op": op,
        **_figures(past, op, results, marks),
        "absent": bool(series.samples) and op not in past.now.cells,
        "unsteady": len(unsteady),
        **shown_changes(found),
        "slower": [
            each._asdict() | {"step": each.step and _cost(each.step), "now": _cost(each.now)}
            for each in past.slowdowns(op, series)
        ],
        "unresolved": {"point": unresolved[-1][0], **_named([mark for _, mark in unresolved])}
        if unresolved
        else None,
        "failures": _failures(op, marks, since, new, causes),
        "featured": _featured(past, op, marks, since, new, causes),
        "earlier": [
            shown_briefly(mark, op, past.part_of(op)[mark.cell]) | {"lastRun": point}
            for point, mark in unresolved[:_NAMED]
        ],
    }


def shown_changes(found: Changes | None) -> Json:
    found = found or Changes({}, [], [], 0)
    return {
        "changes": {kind: _named(marks) for kind, marks in found.cases.items()},
        "grown": list(map(_cost, found.grown)),
        "fallen": list(map(_cost, found.fallen)),
    }


def _cost(change: CostChange) -> Json:
    return vars(change) | {"percent": change.percent, "extent": change.extent}


def _named(marks: list[Mark]) -> Json:
    return {"count": len(marks), "first": [mark.id for mark in marks[:_NAMED]]}


def _figures(past: TargetHistory, op: str, results: list[Mark], marks: Mapping[str, Mark]) -> Json:
    """A case counts once, however many of the commit's jobs ran it."""
    cases = {mark.case: marks[mark.digest] for mark in results}.values()
    compared = {mark.id for mark in results}
    uncompared = [v for name, v in past.now.uncompared(op).items() if name not in compared]
    states, unit = Counter(mark.state for mark in cases), past.unit(op)
    passing = [mark for mark in marks.values() if mark.state == "passed"]
    costs = [mark.cost for mark in passing if mark.cost and mark.unit == unit]
    reasons = (cell.why_uncompared for cell in past.now.latest_cells(op) if uncompared)
    return {
        **{state: states[state] for state in ("passed", "failed", "known")},
        "uncompared": len(uncompared),
        "verdicts": Counter([*(mark.verdict for mark in cases), *uncompared]),
        "why": next(filter(None, reasons), None),
        "cost": sum(costs) / len(costs) if costs else None,
        "unit": unit,
        "arena": max((mark.arena for mark in passing if mark.arena is not None), default=None),
        "stack": max((mark.stack for mark in passing if mark.stack is not None), default=None),
    }


def _failures(
    op: str,
    marks: Mapping[str, Mark],
    since: Mapping[str, Since],
    new: set[str],
    causes: list[MergedFinding],
) -> list[Json]:
    """The failing cases, grouped by their finding. Those that have none are grouped by verdict."""
    left = {digest: mark for digest, mark in marks.items() if mark.state == "failed"}
    groups: list[tuple[MergedFinding | None, list[Mark]]] = []
    for cause in causes:
        groups.append((cause, [left.pop(d) for d in list(left) if (op, d) in cause.members]))
    for verdict in dict.fromkeys(mark.verdict for mark in left.values()):
        groups.append((None, [mark for mark in left.values() if mark.verdict == verdict]))
    return [
        {
            "finding": cause and [cause.finding.op, cause.address],
            "ids": [mark.id for mark in _new_first(members, new)[: MAX_LISTED["failed"]]],
            "count": len(members),
            "new": sum(mark.digest in new for mark in members),
            "since": _dates(since[mark.digest] for mark in members),
            "newSince": _dates(since[mark.digest] for mark in members if mark.digest in new),
        }
        for cause, members in groups
        if members
    ]


def _new_first(marks: Iterable[Mark], new: set[str]) -> list[Mark]:
    return sorted(marks, key=lambda mark: mark.digest not in new)


def _dates(dates: Iterable[Since]) -> list[tuple[int, int | None, int]]:
    """Each point at which cases began to fail, the last at which any of those passed, and how
    many they are. The earliest is first.
    """
    passes: dict[int, list[int | None]] = {}
    for failed, passed in dates:
        passes.setdefault(failed, []).append(passed)
    return [
        (failed, max((each for each in points if each is not None), default=None), len(points))
        for failed, points in sorted(passes.items())
    ]


def _featured(
    past: TargetHistory,
    op: str,
    marks: Mapping[str, Mark],
    since: Mapping[str, Since],
    new: set[str],
    causes: list[MergedFinding],
) -> list[Json]:
    """Findings, then the cases that have all their details, and then further failing ones."""
    own = [cause for cause in causes if cause.finding.op == op][:MAX_FEATURED]
    entries = [
        shown(cause.entry._replace(finding=cause.finding), cause.part) | {"address": cause.address}
        for cause in own
    ]
    parts = past.part_of(op)
    stored = past.now.history.featured_cases(past.now.cells.get(op, ()))
    uncompared = past.now.uncompared(op)
    cases = standing_cases(
        [e for e in stored if e.result.compared or e.result.id in uncompared], marks
    )
    for each in cases:
        date = since.get(each.result.digest or each.result.id)
        entries.append(shown(each, parts[each.cell]) | {"since": date})
    detailed = {each.result.digest or each.result.id for each in cases}
    for state, most in MAX_LISTED.items():
        others = (m for m in marks.values() if m.state == state and m.digest not in detailed)
        for mark in _new_first(others, new)[:most]:
            entries.append(
                shown_briefly(mark, op, parts[mark.cell]) | {"since": since[mark.digest]}
            )
    return entries
