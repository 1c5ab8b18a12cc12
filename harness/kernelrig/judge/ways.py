"""The way in which a case failed, in as much detail as one bug gives on any build."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from kernelrig.binary.cpp_names import bare_name
from kernelrig.cases.case import Case
from kernelrig.errors import InputError, spelling
from kernelrig.judge.decide import judge
from kernelrig.judge.facts import FillsDiffer, Greedy, WrongValues
from kernelrig.judge.verdict import Judgement, Verdict
from kernelrig.numerics import Arithmetic
from kernelrig.outcome import (
    ABORTED,
    NULL_BYTES,
    STACK_OVERFLOW,
    Access,
    ChangedRegister,
    Damage,
    Exit,
    Fault,
    Outcome,
    Outputs,
    Refusal,
    Restart,
    Site,
)

EVENTS = (
    *("read", "write", "access", "register"),
    *("abort", "null", "fault", "trap", "overflow", "exit", "refusal"),
)
"""What can happen at a place. docs/known-bugs.md says what each word means."""


@dataclass(frozen=True)
class Way:
    verdict: Verdict
    event: str | None = None
    """One of EVENTS. None for what has no place, such as a wrong value."""
    within: tuple[str, ...] = ()
    """The function, and any that it was inlined in; or a refusal's phase. Empty if not known."""
    values: str | None = None
    """A digest of the wrong outputs, without any bytes that depend on what memory held."""

    def as_json(self) -> dict[str, Any]:
        fields = vars(self) | {"within": [*self.within]}
        return {key: value for key, value in fields.items() if value}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        within = tuple(fields.get("within", ()))
        return cls(
            fields.get("verdict", "error"), fields.get("event"), within, fields.get("values")
        )

    def is_like(self, other: "Way") -> bool:
        if (self.verdict, self.values) != (other.verdict, other.values):
            return False
        return any(place.has(other) for place in self.places) if self.event else not other.event

    @property
    def places(self) -> list["Place"]:
        return [Place(self.event, name) for name in self.within or [None]] if self.event else []

    def __str__(self) -> str:
        detail = str(self.places[-1]) if self.event else self.values and f"values {self.values}"
        return f"{self.verdict} ({detail})" if detail else self.verdict


def in_any_layout(recorded: Iterable[Mapping[str, Any]], checks: Collection[str]) -> str:
    """A result's ways as text. The values that a stray read gives change with the firmware.

    A host runtime shows no such read, and may have other addresses in its memory on each run.
    """
    ways = [*map(Way.from_json, recorded)]
    if "model" not in checks:
        ways = [replace(way, values=None) for way in ways]
    if any(way.event == "read" for way in ways):
        ways = [way for way in ways if way.event]
    return ", ".join(sorted(set(map(str, ways))))


class Place(NamedTuple):
    """Such as `write in arm_transpose_conv_s8`."""

    event: str
    within: str | None

    def has(self, way: Way) -> bool:
        """On a target that cannot name functions, only the event counts."""
        if self.event != way.event:
            return False
        if not (self.within and way.within):
            return True
        return bare_name(self.within) in map(bare_name, way.within)

    def __str__(self) -> str:
        return f"{self.event} in {self.within}" if self.within else self.event


def parse_place(text: str) -> Place:
    if not (found := re.fullmatch(r"\s*(\w+)(?:\s+in\s+(\S.*?))?\s*", text, re.IGNORECASE)):
        raise InputError(f"write a place such as `write in my_function`, not {text[:100]!r}")
    event = spelling(found[1], EVENTS, "kind of place")
    if event == "refusal" and found[2]:
        return Place(event, spelling(found[2], ("load", "reset", "invoke"), "phase of a refusal"))
    return Place(event, found[2])


class Faults(NamedTuple):
    """A stray read spoils nothing, so more may be wrong behind it."""

    reads: tuple[Access, ...]
    rest: Judgement
    """Of the case as if it had made none of those reads."""
    outcome: Outcome

    @classmethod
    def of(cls, case: Case, outcome: Outcome, judgement: Judgement, arithmetic: Arithmetic) -> Self:
        if judgement.facts not in outcome.stray_reads:
            return cls((), judgement, outcome)
        rest = judge(case, replace(outcome, stray_reads=()), arithmetic)
        return cls(outcome.stray_reads, rest, outcome)

    @property
    def judgement(self) -> Judgement:
        return Judgement("memory", self.reads[0]) if self.reads else self.rest

    def ways(self, strict: bool) -> tuple[Way, ...]:
        rest = [way_of(self.rest, self.outcome)] if self.rest.fails(strict) else []
        return tuple(dict.fromkeys((*map(way_of_access, self.reads), *rest)))


def way_of_access(access: Access) -> Way:
    return Way("memory", access.action, _functions(access.site, access.caller))


def way_of(judgement: Judgement, outcome: Outcome) -> Way:
    verdict = judgement.verdict
    match judgement.facts:
        case Access() as access:
            return way_of_access(access)
        case Fault() as fault:
            return Way(verdict, _kind_of(fault), _functions(fault.caller or fault.site))
        case Damage(what="stack"):
            return Way(verdict, "overflow")
        case Damage():
            return Way(verdict, "write")
        case Exit() | Restart():
            return Way(verdict, "exit")
        case ChangedRegister():
            return Way(verdict, "register")
        case Refusal(phase):
            return Way(verdict, "refusal", (phase,))
        case Greedy():
            return Way(verdict, "refusal", ("load",))
        # Only a runner fills the outputs. Elsewhere what is left in them may be a stale pointer.
        case FillsDiffer(source="unwritten" | "copied") if "model" in outcome.checks:
            return Way(verdict, values=_digest(_agreed(outcome.outputs, outcome.second_outputs)))
        case WrongValues():
            return Way(verdict, values=_digest(_bytes_of(outcome.outputs)))
    return Way(verdict)


def _kind_of(fault: Fault) -> str:
    if fault.trap == ABORTED:
        return "abort"
    if fault.reason == STACK_OVERFLOW:
        return "overflow"
    if fault.address is None:
        return "trap"
    return "null" if fault.address < NULL_BYTES else "fault"


def _functions(*sites: Site | None) -> tuple[str, ...]:
    names = (name for site in filter(None, sites) for name in (site.function, site.inlined_in))
    return tuple(dict.fromkeys(bare_name(name) for name in names if name))


def _bytes_of(outputs: Outputs) -> Iterator[bytes]:
    return (output.data for step in outputs for output in step)


def _agreed(first: Outputs, second: Outputs) -> Iterator[bytes]:
    """Which bytes are the same under both fills, and then those bytes."""
    for pair in zip(_bytes_of(first), _bytes_of(second), strict=False):
        a, b = (np.frombuffer(each, np.uint8) for each in pair)
        yield from ((a == b).tobytes(), a[a == b].tobytes())


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:12]
