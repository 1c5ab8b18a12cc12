"""Known failures: reasoned excuses, which apply only when a run asks for them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from kernelrig import shipped
from kernelrig.cases.suite import Suite
from kernelrig.cases.typos import impossible_values
from kernelrig.choices import Params
from kernelrig.choices.condition import Condition, parse_condition
from kernelrig.documents import Document, Section, Several, one_of, read_yaml, validate
from kernelrig.errors import InputError, spelling
from kernelrig.judge.verdict import FAILURES
from kernelrig.model.schema import BUILTIN_CODES


class _Entry(Section):
    engine: Annotated[Several[str], Field(min_length=1)]
    op: Annotated[Several[str], Field(min_length=1)]
    where: str = "true"
    verdicts: Annotated[
        Several[Annotated[str, one_of((*FAILURES, "close"), "failing verdict")]],
        Field(min_length=1),
    ]
    reason: Annotated[str, Field(pattern=r"\S")]


class _KnownFile(Document):
    failures: Several[_Entry]


@dataclass(frozen=True, eq=False)
class KnownFailure:
    place: str
    engines: tuple[str, ...]
    op: str
    where: Condition
    verdicts: tuple[str, ...]
    reason: str
    warnings: tuple[str, ...] = ()
    """About values in `where` that their choices never take."""

    def covers(self, engine: str, op: str, params: Params) -> bool:
        return op == self.op and engine.casefold() in self.engines and self.where.holds(params)

    def __str__(self) -> str:
        return f"{self.place} ({self.op} where {self.where.text})"


def load_known(names: Iterable[str], suite: Suite) -> list[KnownFailure]:
    """A name is a file, or `shipped`. Only the entries about the suite's operators are checked."""
    known = []
    for name in names:
        path = shipped.KNOWN_FAILURES if name.casefold() == "shipped" else Path(name)
        if not path.is_file():
            raise InputError(f"there is no known-failures file {path} (ours is named `shipped`)")
        for number, entry in enumerate(validate(_KnownFile, read_yaml(path), path).failures, 1):
            try:
                known += _parsed(entry, f"entry {number} of {path.name}", suite)
            except InputError as error:
                raise InputError(f"{path}, entry {number}: {error}") from None
    return known


def _parsed(entry: _Entry, place: str, suite: Suite) -> list[KnownFailure]:
    where, operators = parse_condition(entry.where), suite.operators
    names = [spelling(op, {*operators, *BUILTIN_CODES}, "operator") for op in entry.op]
    warnings: tuple[str, ...] = ()
    if any(op.name in names for op in suite.ops):
        # An entry may be about valid cases or invalid ones, whichever this run has.
        kinds = [(op, True) for op in names if op in operators]
        kinds += [(op, False) for op, _ in kinds if operators[op].draw_invalid]
        warnings = tuple(f"{place}: {each}" for each in impossible_values(where, operators, kinds))
    engines = tuple(name.casefold() for name in entry.engine)
    reason = " ".join(entry.reason.split())
    return [
        KnownFailure(place, engines, op, where, entry.verdicts, reason, warnings) for op in names
    ]
