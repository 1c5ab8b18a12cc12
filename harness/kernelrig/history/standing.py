"""The results that stand for one target at one commit, when its jobs overlap or were run again."""

import functools
from collections.abc import Iterable, Iterator

from kernelrig.history.reading import Cell, History, Mark, Part
from kernelrig.history.sheets import RANKS
from kernelrig.history.timeline import latest
from kernelrig.results.proof import CODE_UNDER_TEST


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
        own = [(part, text) for part in self.latest for text in part.target.problems]
        return own + self.left_by_every_shard

    @property
    def left_by_every_shard(self) -> list[tuple[Part, str]]:
        """What some shard left to the others, and none of those that are here compared."""
        left = {subject: p for p in self.latest for subject in p.target.left_to_other_shards}

        def is_shown(subject: str) -> bool:
            if subject != CODE_UNDER_TEST:
                return any(map(self.history.marks, self.latest_cells(subject)))
            sound = (part.target for part in self.latest if not part.target.problems)
            return any(subject not in each.left_to_other_shards for each in sound)

        names = {CODE_UNDER_TEST: "any of the code under test"}
        return [
            (part, f"no shard compared {names.get(subject, subject)}")
            for subject, part in left.items()
            if not is_shown(subject)
        ]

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


def standings(history: History, parts: list[Part]) -> dict[tuple[str, bool], Standing]:
    """By the target's name and whether its cases are a model's layers."""
    groups: dict[tuple[str, bool], list[Part]] = {}
    for part in parts:
        groups.setdefault((part.target.name, part.is_model), []).append(part)
    return {subject: Standing(history, each) for subject, each in groups.items()}


def worst_by_digest(marks: Iterable[Mark]) -> dict[str, Mark]:
    """Of results that are equally bad, the last stands."""
    found: dict[str, Mark] = {}
    for mark in marks:
        other = found.setdefault(mark.digest, mark)
        if _precedence(mark) >= _precedence(other):
            found[mark.digest] = mark
    return found


def _precedence(mark: Mark) -> tuple[int, bool]:
    return RANKS[mark.state], mark.has_plain_costs
