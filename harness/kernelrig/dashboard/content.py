"""What the dashboard shows of a history. Names are always values, never keys."""

import itertools
from collections.abc import Mapping
from typing import Any

from kernelrig.dashboard.featured_cases import Json
from kernelrig.dashboard.findings import causes
from kernelrig.dashboard.models import model_histories
from kernelrig.dashboard.operator_cell import operator_cell
from kernelrig.dashboard.speed import benches
from kernelrig.dashboard.target_history import REMEMBERED_POINTS, TargetHistory
from kernelrig.history.coverage_bits import united
from kernelrig.history.pictures import as_pairs
from kernelrig.history.reading import History, Part
from kernelrig.history.standing import Standing, standings
from kernelrig.history.timeline import Point, latest, partial_shards, timeline

MAX_POINTS = 500
"""Older ones stay in the history and off the page."""
_NAMED = 12
"""Of the cases of one operator that fail on only one of two targets."""


def content(history: History) -> tuple[Json, list[Any]]:
    """The page's data, and apart from it the trends of each target's cells."""
    points = timeline(history.parts())[-MAX_POINTS:]
    names = dict.fromkeys(part.target.name for point in points for part in point.parts)
    states = _States(history, points)
    targets, trends, standings = [], [], []
    for name in names:
        past = TargetHistory(history, points, name)
        found, cells, samples = causes(past.now), [], []
        failed_at = dict.fromkeys(past.at, False)
        for op in past.ops:
            series = past.series(op)
            cells.append(operator_cell(past, op, series, found))
            samples.append(series.samples)
            for start, end in series.failing_spans():
                failed_at[start] = True
                states.add_doubt(start, end)
        states.add_failures(failed_at)
        targets.append(_target(history, points, past) | {"cells": cells})
        trends.append(samples)
        standings.append(past.now)
    models = model_histories(history, points)
    for model in models:
        states.add_failures(model.failed_at)
        for start, end in set(model.failing_spans()):
            states.add_doubt(start, end)
    data = {
        "points": list(map(_point, points, states.words)),
        "targets": targets,
        "pairs": _pairs(standings),
        "models": [check for model in models for check in model.shown()],
        "benches": benches(history),
    }
    return data, trends


class _States:
    """Each point in a word. What a point did not run again stands as it last did."""

    def __init__(self, history: History, points: list[Point]) -> None:
        troubled = (
            any(each.problems for each in standings(history, p.parts).values()) for p in points
        )
        self.words = ["dead" if each else "passed" for each in troubled]

    def add_failures(self, failed_at: Mapping[int, bool]) -> None:
        """Takes the points at which a target, or a model on one, ran."""
        has_failed = False
        for index in range(len(self.words)):
            if has_failed := failed_at.get(index, has_failed):
                self.words[index] = "failed"

    def add_doubt(self, failed: int, run_again: int | None) -> None:
        end = min(failed + REMEMBERED_POINTS + 1, run_again or len(self.words))
        for index in range(failed, end):
            if self.words[index] == "passed":
                self.words[index] = "dead"


def _point(point: Point, state: str) -> Json:
    runs = len({part.run.id for part in point.parts})
    return {"commit": point.commit, "started": point.started, "runs": runs, "state": state}


def _target(history: History, points: list[Point], past: TargetHistory) -> Json:
    parts_at = {
        index: parts
        for index, point in enumerate(points)
        if (parts := [part for part in point.parts if part.target.name == past.name])
    }
    last = max(parts_at) if past.last is None else past.last
    # A model's problems and notes are shown with the model.
    parts = past.now.latest or latest(parts_at[last])
    records = [part.target for part in parts]
    notes = partial_shards(past.now.latest)
    notes += [text for part in past.now.latest for text in part.target.notes]
    if all(record.stock and not record.own for record in records):
        notes.append("Only kernelrig's own kernels ran: this says nothing of your TFLM build.")
    bits = history.coverage(part for each in parts_at.values() for part in each)
    return {
        "name": past.name,
        "point": last,
        "baseline": past.baseline,
        "ran": any(record.engine for record in records),
        "labels": as_pairs(records[-1].labels),
        "problems": list(dict.fromkeys(text for _, text in past.now.problems)),
        "notes": list(dict.fromkeys(notes)),
        "facts": _facts(parts),
        "coverage": [
            (index, united(covered))
            for index, each in parts_at.items()
            if (covered := [bits[part.id] for part in each if part.id in bits])
        ],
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


def _pairs(standings: list[Standing]) -> list[Any]:
    """For each operator and two targets, over the cases that both compared: those that fail on
    only the first or the second, and the mean counts of those that pass on both.
    """
    rows = []
    for op in sorted({op for each in standings for op in each.cells}) if len(standings) > 1 else ():
        marks = [each.marks(op) for each in standings]
        for (i, first), (j, second) in itertools.combinations(enumerate(marks), 2):
            if both := [(mark, second[key]) for key, mark in first.items() if key in second]:
                only = [
                    [a.id for a, b in both if a.state != b.state == "passed"],
                    [b.id for a, b in both if b.state != a.state == "passed"],
                ]
                costs = [
                    (a.cost, b.cost)
                    for a, b in both
                    if a.cost and b.cost and a.state == b.state == "passed"
                ]
                means = [sum(side) / len(costs) for side in zip(*costs, strict=True)]
                named = [{"count": len(ids), "first": ids[:_NAMED]} for ids in only]
                rows.append([op, i, j, named, means])
    return rows
