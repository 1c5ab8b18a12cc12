"""What the dashboard shows of a history. Names are always values, never keys."""

import itertools
import json
from collections import Counter
from typing import Any

from kernelrig.results.changes import THRESHOLD, changes
from kernelrig.results.evidence import as_pairs
from kernelrig.results.history import Cell, History, Mark, Part
from kernelrig.results.page.featured_cases import featured_cases, models
from kernelrig.results.page.target_history import TargetHistory
from kernelrig.results.timeline import Point, is_redrawn, partial_shards, timeline

MAX_POINTS = 500
"""Older ones stay in the history and off the page."""
_LISTED = 8

Json = dict[str, Any]


def content(history: History) -> tuple[Json, list[Any]]:
    """The page's data, and apart from it the trends of each target's cells."""
    points = timeline(history.parts())[-MAX_POINTS:]
    names = list(dict.fromkeys(part.target.name for point in points for part in point.parts()))
    targets, trends, latest = [], [], []
    for name in names:
        past = TargetHistory(history, points, name)
        targets.append(_target(history, past))
        trends.append(list(past.trends.values()))
        latest.append(past.cells_at(past.last))
    data = {
        "points": [_point(point) for point in points],
        "targets": targets,
        "pairs": _pairs(history, latest),
        "models": models(history, points),
        "threshold": THRESHOLD,
    }
    return data, trends


def _point(point: Point) -> Json:
    runs = len({part.run.id for part in point.parts()})
    return {"commit": point.commit, "started": point.started, "runs": runs}


def _target(history: History, past: TargetHistory) -> Json:
    parts = past.points[past.last].parts(past.name)
    records = [part.target for part in parts]
    notes = partial_shards(parts)
    notes += [text for part in parts if part.run.command != "model" for text in part.target.notes]
    if all(record.stock and not record.own for record in records):
        notes.append("Only kernelrig's own kernels ran: this says nothing of your TFLM build.")
    return {
        "name": past.name,
        "point": past.last,
        "baseline": past.baseline,
        "ran": any(record.engine for record in records),
        "labels": as_pairs(records[-1].labels),
        "problems": list(dict.fromkeys(text for each in records for text in each.problems)),
        "notes": list(dict.fromkeys(notes)),
        "facts": _facts(parts),
        "cells": [_cell(history, past, op) for op in past.ops],
    }


def _facts(parts: list[Part]) -> list[tuple[str, str]]:
    """Where the parts disagree, as two machines may, each value is given."""
    values: dict[str, dict[str, None]] = {}
    for part in parts:
        target, run = part.target, part.run
        facts = {"kind": target.kind, "engine": target.engine, "version": target.version}
        facts |= target.provenance | {"build id": target.build_id, "commit": run.commit}
        listed = {"arithmetic": target.arithmetic, "your kernels": target.own}
        selection = {key: value for key, value in run.selection.items() if key != "targets"}
        ours = {"host": run.host, "kernelrig": run.kernelrig}
        for name, text in as_pairs(facts | listed | selection | ours):
            if text not in ("", "None"):
                values.setdefault(name, {})[text] = None
    return [(name, ", ".join(texts)) for name, texts in values.items()]


def _cell(history: History, past: TargetHistory, op: str) -> Json:
    cells = past.cells_at(past.last).get(op, [])
    counted = sum(cell.counted for cell in cells)
    shown: Json = {
        "op": op,
        **{key: sum(getattr(cell, key) for cell in cells) for key in Cell._fields[3:7]},
        "verdicts": sum((Counter(json.loads(cell.verdicts)) for cell in cells), Counter()),
        "why": next((cell.why_uncompared for cell in cells if cell.why_uncompared), None),
        "cost": sum(cell.cost for cell in cells) / counted if counted else None,
        "unit": past.unit(op),
        "arena": max((cell.arena for cell in cells if cell.arena is not None), default=None),
        "stack": max((cell.stack for cell in cells if cell.stack is not None), default=None),
        "absent": bool(past.trends[op]) and not cells,
        "slower": past.slowdown(op),
        "featured": featured_cases(history, past, op),
        "changes": {},
        "grown": [],
    }
    # Of a target that did not run, that alone is said: it has not lost every case.
    if past.baseline is not None and past.cells_at(past.last):
        before = history.marks(past.cells_at(past.baseline).get(op, ()))
        redrawn = is_redrawn(
            *(past.points[at].parts(past.name) for at in (past.baseline, past.last))
        )
        skipped = history.uncompared_ids(cells) if redrawn else ()
        found = changes(before, history.marks(cells), THRESHOLD, redrawn, skipped)
        shown["changes"] = {kind: _listed(marks) for kind, marks in found.cases.items()}
        shown["grown"] = [vars(each) | {"percent": each.percent} for each in found.grown]
    return shown


def _listed(marks: list[Mark]) -> Json:
    first = [(mark.id, mark.verdict, mark.explanation) for mark in marks[:_LISTED]]
    return {"count": len(marks), "first": first}


def _pairs(history: History, latest: list[dict[str, list[Cell]]]) -> list[Any]:
    """For each operator and two targets, over the cases that both compared: how many there
    are, how many fail on only the first or the second, and the counts of those that both pass.
    """
    rows = []
    for op in sorted({op for cells in latest for op in cells}) if len(latest) > 1 else ():
        marks = [history.marks(cells.get(op, ())) for cells in latest]
        for (i, first), (j, second) in itertools.combinations(enumerate(marks), 2):
            if both := [(first[key], second[key]) for key in first.keys() & second.keys()]:
                states = Counter((a.state == "passed", b.state == "passed") for a, b in both)
                costs = [
                    (a.cost, b.cost)
                    for a, b in both
                    if a.cost and b.cost and a.state == b.state == "passed"
                ]
                means = [sum(side) / len(costs) for side in zip(*costs, strict=True)]
                rows.append([op, i, j, len(both), states[False, True], states[True, False], means])
    return rows
