"""How a case failed, as far as that tells one cause from another."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any, NamedTuple

from kernelrig.judge.verdict import Verdict
from kernelrig.outcome import NULL_BYTES
from kernelrig.results.record import Result

StopKey = tuple[object, ...]
SPOILT: StopKey = ()
"""The stop of all that one wrong index could give: wrong values, stray writes and faults."""
# A case that got further than a cause's verdict shows that the cause did not strike.
_STAGES = {"crash": 0, "hang": 0, "refused": 0, "memory": 1}
_LAST_STAGE = 2
_DELIBERATE = (None, "undefined instruction", "illegal instruction", "breakpoint")
_NUMBERS = re.compile(r"(?<![:\w])\d\w*")
"""But for a line's number, they may differ between the cases of one cause."""


class Symptom(NamedTuple):
    verdict: Verdict
    stop: StopKey
    """Failures with different stops, such as two assertions, are investigated apart."""
    is_placed: bool
    """Whether the stop names one place in the code, and so one cause."""
    site: tuple[str | None, str | None, int | None] | None
    """The function, file and line of the fault or the bad access."""
    address: int | None
    manner: tuple[str | None, str | None]
    """The kind of the failure's facts, and what they say of its manner."""
    region: str | None
    """Where in the output, or beside a buffer, it lies."""
    matches: tuple[list[str], ...]
    """The other arithmetics that give the device's output."""
    wrong_elements: int

    @property
    def stage(self) -> int:
        return _STAGES.get(self.verdict, _LAST_STAGE)

    @property
    def place(self) -> tuple[object, ...]:
        """Its verdict, and where it stopped as far as that is known."""
        return self.verdict, self.stop, None if self.is_placed else self.site

    def rules_out(self, other: "Symptom") -> bool:
        """Whether a case that failed so would have shown `other`'s cause, had that struck."""
        return other.stop not in (self.stop, SPOILT) and self.stage > other.stage


def shows_a_fault(result: Result) -> bool:
    """A case that ran to its end just as on the baseline shows that no change has struck."""
    if result.known and result.baseline:
        return _STAGES.get(result.verdict) == 0
    return bool(result.failed or result.known)


def symptom_of(result: Result) -> Symptom:
    facts = result.facts or {}
    site = facts.get("site") or {}
    # A fault has a caller only where its own place says little. An access has one if it is inlined.
    if "caller" in facts and ("trap" in facts or not site.get("line")):
        site = facts["caller"]
    place = (site.get("function"), site.get("file"), site.get("line")) if site else None
    stop, is_placed = _stop(result, facts, site)
    region = (facts.get("place") or {}).get("region") or {}
    manner = facts.get("manner", {}).get("name") or facts.get("source") or facts.get("what")
    pattern = (
        (facts.get("kind"), manner),
        region.get("part") or facts.get("side") or facts.get("when"),
    )
    differences = (*facts.get("matches", ()),), (facts.get("place") or {}).get("count", 0)
    return Symptom(
        result.verdict, stop, is_placed, place, site.get("address"), *pattern, *differences
    )


def _stop(
    result: Result, facts: Mapping[str, Any], site: Mapping[str, Any]
) -> tuple[StopKey, bool]:
    kind, function = facts.get("kind"), site.get("inlined_in") or site.get("function")
    if kind == "fault" and facts.get("reason") in _DELIBERATE:
        line = (site["file"], site["line"]) if site.get("line") else (site.get("address"),)
        return (kind, *line), bool(site)
    if kind == "fault" and facts.get("address", NULL_BYTES) < NULL_BYTES:
        return ("null", function), bool(function)
    if kind == "access" and facts["action"] == "read":
        return ("read", function), bool(function)
    if kind == "exit":
        return (kind, facts["message"], _said(facts.get("last_words", ""), result.op)[:1]), False
    if kind == "refusal":
        said = _said(f"{facts.get('message', '')}\n{result.log or ''}", result.op)
        return (kind, facts.get("phase"), said[:4]), False
    if facts.get("upset"):
        return (kind, facts["upset"]), False
    if kind in ("fault", "access", "damage", "fills_differ", "wrong_values"):
        return SPOILT, False
    return (kind, facts.get("name")), False


def _said(text: str, op: str) -> tuple[str, ...]:
    """The distinct lines that a device or runtime printed, without what differs between cases."""
    return tuple(dict.fromkeys(_NUMBERS.sub("", text.replace(op, "")).strip().splitlines()))


def look_different(first: Iterable[Symptom], second: Iterable[Symptom]) -> bool:
    """Whether the patterns of two sets of failures have hardly anything in common."""
    sides = [*first], [*second]
    for part in attrgetter("manner"), attrgetter("region"):
        a, b = (Counter(map(part, side)) for side in sides)
        if a and b and sum(min(a[key] / a.total(), b[key] / b.total()) for key in a) < 0.15:
            return True
    return False
