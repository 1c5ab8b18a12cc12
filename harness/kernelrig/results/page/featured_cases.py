"""Findings, failing cases and layers, as the dashboard's scripts take them."""

from dataclasses import replace
from typing import Any

from kernelrig.results.evidence import as_pairs
from kernelrig.results.history import FeaturedCase, History, Part
from kernelrig.results.page.target_history import TargetHistory
from kernelrig.results.record import as_json
from kernelrig.results.timeline import Point

MAX_FEATURED = 24
"""Findings, and as many cases, in one cell."""
_LOG_CHARACTERS = 4000
_ORDER = {"failed": 0, "uncompared": 1, "known": 2, "passed": 3}
_COUNTS = ("failed_inside", "inside", "failed_outside", "outside")


def featured_cases(history: History, past: TargetHistory, op: str) -> list[dict[str, Any]]:
    """Findings first, then failures that have a picture."""
    stored = list(history.featured_cases(past.cells_at(past.last).get(op, ())))
    cases = [each for each in stored if each.result.verdict not in ("exact", "skipped")]
    cases.sort(key=lambda each: (_ORDER[each.result.state], not each.evidence))
    chosen = _findings(stored) + [each for each in cases if not each.finding][:MAX_FEATURED]
    failing = [each.result for each in chosen if each.result.state in ("failed", "known")]
    since = past.since(op, {each.digest for each in failing if each.digest})
    return [_shown(each) | {"since": since.get(each.result.digest or "")} for each in chosen]


def _findings(stored: list[FeaturedCase]) -> list[FeaturedCase]:
    """Each shard makes its own finding of one bug. Those with one condition become one."""
    merged: dict[tuple[str, str, str], FeaturedCase] = {}
    for each in stored:
        if finding := each.finding:
            key = finding.dtype, finding.verdict, finding.condition or finding.first
            if (first := merged.setdefault(key, each)) is not each and first.finding:
                sums: dict[str, Any] = {
                    name: getattr(first.finding, name) + getattr(finding, name) for name in _COUNTS
                }
                merged[key] = first._replace(finding=replace(first.finding, **sums))
    return list(merged.values())[:MAX_FEATURED]


def _shown(entry: FeaturedCase) -> dict[str, Any]:
    result = entry.result
    return as_json(result) | {
        "state": result.state,
        "params": as_pairs(result.params),
        "error": None if result.error is None else f"{result.error:.4g}",
        "log": (result.log or "")[-_LOG_CHARACTERS:],
        "finding": entry.finding and as_json(entry.finding),
        "evidence": entry.evidence,
    }


def models(history: History, points: list[Point]) -> list[dict[str, Any]]:
    """The last run of each model on each target."""
    last: dict[tuple[str, str], tuple[int, Part]] = {}
    for index, point in enumerate(points):
        for part in point.own:
            if part.run.command == "model":
                last[str(part.run.selection.get("model", "model")), part.target.name] = index, part
    return [
        {
            "name": name,
            "target": target,
            "point": index,
            "notes": part.target.notes,
            "problems": part.target.problems,
            "layers": [
                _shown(each)
                for each in history.featured_cases(
                    c for op in history.cells([part]).values() for c in op
                )
                if not each.finding
            ],
        }
        for (name, target), (index, part) in last.items()
    ]
