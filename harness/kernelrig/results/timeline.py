"""Runs gathered into points in time: the shards and machines of one commit make one point."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from kernelrig.results.history import Part


@dataclass
class Point:
    commit: str | None
    started: str
    own: list[Part] = field(default_factory=list)
    inherited: list[Part] = field(default_factory=list)
    """From the commit's earlier point, when only some of its jobs were run again."""

    def parts(self, target: str | None = None) -> list[Part]:
        return [part for part in self.inherited + self.own if target in (None, part.target.name)]


def timeline(parts: Iterable[Part]) -> list[Point]:
    """A run joins its commit's last point, unless it repeats work that is there."""
    points: list[Point] = []
    last: dict[str | None, Point] = {}
    for _, group in itertools.groupby(parts, lambda part: part.run.id):
        new = list(group)
        commit, started = new[0].run.commit or None, new[0].run.started
        point = last.get(commit)
        if not commit and points and point is not points[-1]:
            point = None
        if point is None or any(_repeats(a, b) for a in point.own for b in new):
            inherited = point.parts() if point and commit else []
            point = last[commit] = Point(commit, started, [], inherited)
            points.append(point)
        point.inherited = [a for a in point.inherited if not any(_repeats(a, b) for b in new)]
        point.own += new
    return points


def _work(part: Part) -> dict[str, Any]:
    apart = ("targets", "known", "strict", "shard")
    selection = {key: value for key, value in part.run.selection.items() if key not in apart}
    return selection | {"command": part.run.command}


def _shard(part: Part) -> tuple[str, str]:
    index, _, among = str(part.run.selection.get("shard", "1/1")).partition("/")
    return index, among


def _has_same_cases(a: Part, b: Part) -> bool:
    overlap = _shard(a) == _shard(b) or _shard(a)[1] != _shard(b)[1]
    return a.target.name == b.target.name and _work(a) == _work(b) and overlap


def latest(parts: list[Part]) -> list[Part]:
    """Of parts that come oldest first, those whose work no later one has done again.

    A program that uses the API records no selection, so two of its runs may hold any cases.
    """
    return [
        part
        for index, part in enumerate(parts)
        if part.run.command == "api"
        or not any(_has_same_cases(part, later) for later in parts[index + 1 :])
    ]


def is_redrawn(before: list[Part], after: list[Part]) -> bool:
    """Whether both are whole runs of one selection of drawn cases, by different versions."""
    versions = [{part.run.kernelrig for part in parts} for parts in (before, after)]
    works = [{repr(sorted(_work(part).items())) for part in parts} for parts in (before, after)]
    are_drawn = all(
        part.run.command == "run" and not {"vectors", "for"} & part.run.selection.keys()
        for part in after
    )
    is_whole = not partial_shards(after) and not any(part.target.problems for part in after)
    return not versions[0] & versions[1] and works[0] == works[1] and are_drawn and is_whole


def _repeats(a: Part, b: Part) -> bool:
    if a.target.name != b.target.name:
        return False
    if _work(a) == _work(b):
        return _has_same_cases(a, b)
    # With no commit to say otherwise, the code may have changed between any two runs.
    return not a.run.commit and _work(a).get("model") == _work(b).get("model")


def partial_shards(parts: list[Part]) -> list[str]:
    """A sentence for each sharded run of one target of which some shards are absent."""
    sentences = []
    for part in parts:
        among = _shard(part)[1]
        present = {_shard(each)[0] for each in parts if _work(each) == _work(part)}
        if among.isdecimal() and len(present) < float(among):
            sentences.append(f"Only shard {', '.join(sorted(present))} of {among} is here.")
    return list(dict.fromkeys(sentences))
