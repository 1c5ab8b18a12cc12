"""One target over time."""

from collections.abc import Collection
from typing import NamedTuple

from kernelrig.results.changes import THRESHOLD
from kernelrig.results.history import Cell, History
from kernelrig.results.timeline import Point


class Sample(NamedTuple):
    point: int
    passed: int
    failed: int
    known: int
    cost: float | None
    """The mean count of a case."""
    comparable: int
    """1 if the cost is of the same cases, in the same unit, as in the sample before."""


class Since(NamedTuple):
    first_failed: int
    last_passed: int | None


class TargetHistory:
    def __init__(self, history: History, points: list[Point], name: str) -> None:
        self.points, self.name, self._history = points, name, history
        places: dict[int, list[int]] = {}
        for index, point in enumerate(points):
            for part in point.parts(name):
                places.setdefault(part.id, []).append(index)
        self.last = max(indices[-1] for indices in places.values())
        self._by_op: dict[str, dict[int, list[Cell]]] = {}
        self._by_point: dict[int, dict[str, list[Cell]]] = {}
        parts = {part for point in points for part in point.parts(name)}
        for op, cells in history.cells(parts).items():
            for cell in cells:
                for index in places[cell.part]:
                    self._by_point.setdefault(index, {}).setdefault(op, []).append(cell)
        for index in sorted(self._by_point):
            for op, cells in self._by_point[index].items():
                self._by_op.setdefault(op, {})[index] = cells
        self.ops = sorted(self._by_op)
        self.trends = {op: self._trend(op) for op in self.ops}
        self.baseline = max((index for index in self._by_point if index < self.last), default=None)
        """The last earlier point at which the target ran."""

    def cells_at(self, point: int) -> dict[str, list[Cell]]:
        return self._by_point.get(point, {})

    def unit(self, op: str) -> str | None:
        cells = (cell for each in reversed(self._by_op[op].values()) for cell in each)
        return next((cell.unit for cell in cells if cell.unit), None)

    def _trend(self, op: str) -> list[Sample]:
        samples, before, unit = [], None, self.unit(op)
        for index, cells in self._by_op[op].items():
            passed = failed = known = counted = fingerprint = 0
            cost = 0.0
            for cell in cells:
                passed, failed, known = (
                    passed + cell.passed,
                    failed + cell.failed,
                    known + cell.known,
                )
                if cell.unit == unit:
                    cost, counted = cost + cell.cost, counted + cell.counted
                    fingerprint += cell.fingerprint
            if passed or failed or known:
                mean = round(cost / counted, 1) if counted else None
                samples.append(
                    Sample(index, passed, failed, known, mean, int(fingerprint == before))
                )
                before = fingerprint
        return samples

    def slowdown(self, op: str) -> tuple[int, float] | None:
        """The last point at which the cost jumped and stayed up, and the percentage by now."""
        samples = self.trends[op]
        now = samples[-1].cost if samples and samples[-1].point == self.last else None
        for before, after in zip(samples[-2::-1], samples[::-1], strict=False):
            if not (now and after.comparable and before.cost and after.cost):
                break
            if min(after.cost, now) > before.cost * (1 + THRESHOLD / 100):
                return after.point, 100 * (now / before.cost - 1)
        return None

    def since(self, op: str, digests: Collection[str]) -> dict[str, Since]:
        """For cases that fail now. A point that did not run a case says nothing about it."""
        found = dict.fromkeys(digests, Since(self.last, None))
        pending = set(digests)
        for index, cells in reversed(self._by_op[op].items()):
            if not pending:
                break
            for digest, mark in self._history.marks(cells, pending).items():
                if mark.state == "passed" and index < self.last:
                    found[digest] = found[digest]._replace(last_passed=index)
                    pending.remove(digest)
                else:
                    found[digest] = Since(index, None)
        return found
