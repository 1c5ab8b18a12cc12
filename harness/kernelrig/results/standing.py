"""The results that stand for one target at one commit, when its jobs overlap or were run again."""

import functools
from collections.abc import Iterable, Iterator

from kernelrig.results.history import Cell, History, Mark, Part
from kernelrig.results.sheets import RANKS
from kernelrig.results.timeline import latest


class Standing:
    """A job that was run again keeps its failures, but only its last attempt's passes count."""

    def __init__(self, history: History, parts: list[Part]) -> None:
        """The parts come oldest first."""
        self.history, self.parts, self.latest = history, parts, latest(parts)
        self._latest_ids = {part.id for part in self.latest}

    @functools.cached_property
    def cells(self) -> dict[str, list[Cell]]:
        """By operator, and the oldest first."""
        return self.history.cells(self.parts)

    @property
    def problems(self) -> list[tuple[Part, str]]:
        """A failure of the rig says nothing of a kernel, so a later attempt does away with it."""
        return [(part, text) for part in self.latest for text in part.target.problems]

    def _is_latest(self, cell: Cell) -> bool:
        return cell.part in self._latest_ids

    def latest_cells(self, op: str) -> list[Cell]:
        return list(filter(self._is_latest, self.cells.get(op, ())))

    def results(self, op: str) -> Iterator[Mark]:
        """Every compared result that counts, the oldest first. A case may have several."""
        for cell in self.cells.get(op, ()):
            marks = self.history.marks(cell)
            yield from marks if self._is_latest(cell) else (m for m in marks if m.state == "failed")

    def marks(self, op: str) -> dict[str, Mark]:
        """By digest: what the commit is judged on."""
        return worst_by_digest(self.results(op))

    def latest_marks(self, op: str) -> dict[str, Mark]:
        """By digest: the commit as a baseline, where a failure that went away excuses none."""
        return worst_by_digest(
            mark for cell in self.latest_cells(op) for mark in self.history.marks(cell)
        )

    def uncompared(self, op: str) -> dict[str, str]:
        """The verdict of each case that was not compared, by its id."""
        return self.history.uncompared(self.latest_cells(op))


def worst_by_digest(marks: Iterable[Mark]) -> dict[str, Mark]:
    """Of results that are equally bad, the last stands."""
    found: dict[str, Mark] = {}
    for mark in marks:
        other = found.setdefault(mark.digest, mark)
        if _precedence(mark) >= _precedence(other):
            found[mark.digest] = mark
    return found


def _precedence(mark: Mark) -> tuple[int, bool]:
    """The sanitizer gives no count and uses more stack, so a plain run's result says more."""
    return RANKS[mark.state], not mark.is_sanitized
