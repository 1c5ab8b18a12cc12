"""What differs between two sets of results for one operator on one target."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from kernelrig.results.history import Mark

THRESHOLD = 5.0
"""Percent by which a cost may grow."""

Kind = Literal[
    "failing", "missing", "fixed", "excused", "inexact", "still", "undrawn", "drawn_failing"
]


@dataclass(frozen=True)
class Growth:
    what: str
    before: int
    after: int
    cases: int
    worst: str
    """The case that grew most."""

    @property
    def percent(self) -> float:
        return 100 * (self.after - self.before) / self.before


@dataclass(frozen=True)
class Changes:
    cases: dict[Kind, list[Mark]]
    """A missing case has its earlier mark, and the others their later one."""
    grown: list[Growth]
    matched: int


def changes(
    before: Mapping[str, Mark],
    after: Mapping[str, Mark],
    threshold: float,
    is_redrawn: bool = False,
    skipped: Collection[str] = (),
) -> Changes:
    """If another version of kernelrig drew `before`, cases come and go by no fault of a kernel.

    Even then a case is missing if its id is among those `skipped` now, or if nothing is compared.
    A new case that fails is a regression unless the operator failed before too.
    """
    cases: dict[Kind, list[Mark]] = {}
    failed_anyway = is_redrawn and any(mark.state == "failed" for mark in before.values())
    for digest, mark in after.items():
        if kind := _kind(before.get(digest), mark):
            is_more_of_it = kind == "failing" and failed_anyway and digest not in before
            cases.setdefault("drawn_failing" if is_more_of_it else kind, []).append(mark)
    for digest, mark in before.items():
        if digest not in after:
            is_undrawn = is_redrawn and after and mark.id not in skipped
            cases.setdefault("undrawn" if is_undrawn else "missing", []).append(mark)
    pairs = [(before[digest], mark) for digest, mark in after.items() if digest in before]
    grown = [each for each in _costs(pairs) if each.percent > threshold]
    return Changes(cases, grown, len(pairs))


def _kind(before: Mark | None, after: Mark) -> Kind | None:
    was = before.state if before else None
    if after.state == "failed":
        # A case that the baseline lacks counts as new: nothing says that it failed there.
        return "still" if was == "failed" else "failing"
    if after.state == "known":
        return "excused" if was in ("passed", "failed") else None
    if was in ("failed", "known"):
        return "fixed"
    return "inexact" if before and (before.verdict, after.verdict) == ("exact", "close") else None


def _costs(pairs: list[tuple[Mark, Mark]]) -> Iterator[Growth]:
    """Over the cases that pass on both sides: a wrong kernel's speed means nothing."""
    pairs = [(a, b) for a, b in pairs if a.state == b.state == "passed"]
    for unit in sorted({b.unit or "" for _, b in pairs}):
        alike = [(a, b) for a, b in pairs if (a.unit or "") == (b.unit or "") == unit]
        yield from _growth(unit or "counts", sum, [(a.cost, b.cost, b.id) for a, b in alike])
    yield from _growth("bytes of arena", max, [(a.arena, b.arena, b.id) for a, b in pairs])
    yield from _growth("bytes of stack", max, [(a.stack, b.stack, b.id) for a, b in pairs])


def _growth(
    what: str, total: Callable[[Iterable[int]], int], rows: list[tuple[int | None, int | None, str]]
) -> Iterator[Growth]:
    if measured := [(a, b, name) for a, b, name in rows if a and b is not None]:
        before, after, _ = zip(*measured, strict=True)
        worst = max(measured, key=lambda row: row[1] / row[0])[2]
        yield Growth(what, total(before), total(after), len(measured), worst)
