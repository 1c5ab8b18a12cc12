"""Reading a history."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from kernelrig.results.record import Finding, Result, RunRecord, State, TargetRecord

R = TypeVar("R")
_AMONG = "IN (SELECT value FROM json_each(?))"
_WORST_LAST = {"passed": 0, "known": 1, "failed": 2}


@dataclass(frozen=True, eq=False)
class Part:
    """One target in one run."""

    id: int
    run: RunRecord
    target: TargetRecord


class Cell(NamedTuple):
    """One operator in one part; schema.sql explains the fields."""

    id: int
    part: int
    op: str
    passed: int
    failed: int
    known: int
    uncompared: int
    cost: float
    counted: int
    fingerprint: int
    unit: str | None
    arena: int | None
    stack: int | None
    verdicts: str
    why_uncompared: str | None


class Mark(NamedTuple):
    """What a history keeps of every result."""

    id: str
    verdict: str
    state: State
    cost: int | None
    unit: str | None
    arena: int | None
    stack: int | None
    explanation: str | None


class FeaturedCase(NamedTuple):
    result: Result
    finding: Finding | None
    evidence: dict[str, Any] | None


def read_record(kind: type[R], text: str) -> R:
    """A later kernelrig may have added fields to the same format."""
    try:
        fields = json.loads(text).items()
        return kind(**{name: value for name, value in fields if name in kind.__annotations__})
    except (TypeError, AttributeError) as error:
        raise sqlite3.DatabaseError(error) from None


class History:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def _rows(self, query: str, *lists: Iterable[object]) -> sqlite3.Cursor:
        return self._database.execute(query, [json.dumps(list(each)) for each in lists])

    def parts(self) -> list[Part]:
        """Oldest first, whatever the order in which they were merged."""
        runs = {
            row: read_record(RunRecord, record)
            for row, record in self._rows("SELECT id, record FROM runs")
        }
        rows = self._rows(
            "SELECT parts.id, run, parts.record FROM parts JOIN runs ON runs.id = run"
            " ORDER BY started, uuid, parts.id"
        )
        return [Part(row, runs[run], read_record(TargetRecord, text)) for row, run, text in rows]

    def cells(self, parts: Iterable[Part]) -> dict[str, list[Cell]]:
        """By operator."""
        by_op: dict[str, list[Cell]] = {}
        query = f"SELECT * FROM cells WHERE part {_AMONG} ORDER BY op, part"
        for cell in map(Cell._make, self._rows(query, (part.id for part in parts))):
            by_op.setdefault(cell.op, []).append(cell)
        return by_op

    def marks(
        self, cells: Iterable[Cell], digests: Collection[str] | None = None
    ) -> dict[str, Mark]:
        """The compared cases by digest. If one ran twice, the worse result stands."""
        query = (
            "SELECT iif(digest = '', name, digest), name, verdict, state, results.count, unit,"
            " results.arena, results.stack, explanation"
            " FROM results JOIN cases ON cases.id = case_id JOIN cells ON cells.id = cell"
            f" WHERE cell {_AMONG} AND state != 'uncompared'"
        )
        lists: list[Iterable[object]] = [(cell.id for cell in cells)]
        if digests is not None:
            query += f" AND case_id IN (SELECT id FROM cases WHERE digest {_AMONG})"
            lists.append(digests)
        marks: dict[str, Mark] = {}
        for row in self._rows(query, *lists):
            digest, mark = row[0], Mark._make(row[1:])
            if digest not in marks or _WORST_LAST[mark.state] > _WORST_LAST[marks[digest].state]:
                marks[digest] = mark
        return marks

    def uncompared_ids(self, cells: Iterable[Cell]) -> set[str]:
        query = (
            "SELECT name FROM results JOIN cases ON cases.id = case_id"
            f" WHERE cell {_AMONG} AND state = 'uncompared'"
        )
        return {name for (name,) in self._rows(query, (cell.id for cell in cells))}

    def featured_cases(self, cells: Iterable[Cell]) -> Iterator[FeaturedCase]:
        query = (
            "SELECT result, finding, content FROM exhibits LEFT JOIN evidence ON hash = evidence"
            f" WHERE cell {_AMONG} ORDER BY id"
        )
        for result, finding, evidence in self._rows(query, (cell.id for cell in cells)):
            yield FeaturedCase(
                read_record(Result, result),
                finding and read_record(Finding, finding),
                evidence and json.loads(evidence),
            )
