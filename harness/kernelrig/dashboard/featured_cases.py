"""Findings, failing cases and layers, as the dashboard's scripts take them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kernelrig.history.pictures import as_pairs
from kernelrig.history.reading import FeaturedCase, Mark, Part
from kernelrig.results.record import as_json
from kernelrig.results.replay import replay_command, replay_options
from kernelrig.results.stored import FAILURES

MAX_FEATURED = 24
"""Findings, and as many cases with all their details, in one cell."""
MAX_LISTED = {"failed": 100, "known": 10}
"""Further cases in one cell, which have their explanation and their command."""
_LOG_CHARACTERS = 4000
_ORDER = {"failed": 0, "uncompared": 1, "known": 2, "passed": 3}

Json = dict[str, Any]


def standing_cases(stored: list[FeaturedCase], marks: Mapping[str, Mark]) -> list[FeaturedCase]:
    """Each case once, as it stands, and first the failures that have a picture."""
    chosen: dict[tuple[str, str | None], FeaturedCase] = {}
    for each in stored:
        result = each.result
        mark = marks.get(result.digest or result.id)
        stands = not result.compared or (mark and mark.state == result.state)
        if stands and result.verdict not in ("exact", "skipped"):
            key = result.id, result.digest
            if each.evidence or key not in chosen:
                chosen[key] = each
    cases = sorted(chosen.values(), key=lambda each: (_ORDER[each.result.state], not each.evidence))
    return cases[:MAX_FEATURED]


def shown(entry: FeaturedCase, part: Part) -> Json:
    result, finding = entry.result, entry.finding
    folder = (finding and finding.smallest) or f"{FAILURES}/{result.id}"
    return as_json(result) | {
        "state": result.state,
        "params": as_pairs(result.params),
        "error": None if result.error is None else f"{result.error:.4g}",
        "log": (result.log or "")[-_LOG_CHARACTERS:],
        "finding": finding and as_json(finding),
        "evidence": entry.evidence,
        "replay": _replay(part, result.op, folder) if result.state in MAX_LISTED else None,
    }


def shown_briefly(mark: Mark, op: str, part: Part) -> Json:
    """A failing case of which the history has only its mark."""
    return {
        **{"id": mark.id, "target": part.target.name, "op": op},
        **{"verdict": mark.verdict, "state": mark.state, "explanation": mark.explanation},
        "replay": _replay(part, op, f"{FAILURES}/{mark.id}"),
    }


def _replay(part: Part, op: str, folder: str) -> Json:
    name = part.target.name
    command = replay_command((part.folder or Path()) / folder, replay_options(part.run, name, op))
    unknown = {"target": name not in part.run.typed_targets, "folder": part.folder is None}
    return {"command": command, "folder": folder, "unknown": [k for k in unknown if unknown[k]]}
