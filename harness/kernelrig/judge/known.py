"""Known failures: reasoned excuses, which apply only when a run asks for them."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from kernelrig import shipped
from kernelrig.cases.case import params_by_node
from kernelrig.cases.suite import Suite
from kernelrig.cases.typos import impossible_values
from kernelrig.choices import Params
from kernelrig.choices.condition import Condition, parse_condition
from kernelrig.documents import Document, Section, Several, one_of, read_yaml, validate
from kernelrig.errors import InputError, spelling
from kernelrig.judge.verdict import FAILURES
from kernelrig.model.schema import BUILTIN_CODES
from kernelrig.ops.registry import shipped_operators
from kernelrig.toolchain.cpus import CPUS


class _Entry(Section):
    engine: Annotated[Several[str], Field(min_length=1)]
    op: Annotated[Several[str], Field(min_length=1)]
    cpu: Several[Annotated[str, one_of(tuple(CPUS), "cpu")]] = ()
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
    cpus: tuple[str, ...] = ()
    """If any are listed, it holds only for a firmware that was built for one of them."""
    warnings: tuple[str, ...] = ()
    """About values in `where` that their choices never take."""

    def covers(self, engine: str, cpu: object, op: str, params: Params) -> bool:
        """One node with the bug is enough to fail a case of neighbours."""
        if op != self.op or engine.casefold() not in self.engines:
            return False
        is_on_cpu = not self.cpus or cpu in self.cpus
        return is_on_cpu and any(map(self.where.holds, params_by_node(params)))

    def __str__(self) -> str:
        return f"{self.place} ({self.op} where {self.where.text})"


def load_known(names: Iterable[str], suite: Suite) -> list[KnownFailure]:
    """A name is a file or a shipped list. Entries about the suite's operators are checked."""
    known = []
    for name in names:
        if name.casefold() in shipped.KNOWN_FAILURES:
            # The tests check these, which would cost every run seconds of drawing.
            known += _shipped_list(name.casefold())
        elif Path(name).is_file():
            known += read_known(Path(name), suite)
        else:
            ours = " and ".join(f"`{each}`" for each in shipped.KNOWN_FAILURES)
            raise InputError(f"there is no known-failures file {name} (ours are named {ours})")
    return known


def shipped_lists_for(provenance: Mapping[str, Any]) -> dict[str, list[KnownFailure]]:
    """By name, those that may explain the failures of a firmware that was built in this way."""
    names = ["shipped"]
    if any(flag.partition("=")[0] == "-DCMSIS_NN" for flag in provenance.get("flags", ())):
        names.append("cmsis-nn")
    return {name: _shipped_list(name) for name in names}


@functools.cache
def _shipped_list(name: str) -> list[KnownFailure]:
    return read_known(shipped.KNOWN_FAILURES[name])


def read_known(path: Path, suite: Suite | None = None) -> list[KnownFailure]:
    """With no suite, the conditions are not checked against any operator's choices."""
    known = []
    for number, entry in enumerate(validate(_KnownFile, read_yaml(path), path).failures, 1):
        try:
            known += _parsed(entry, f"entry {number} of {path.name}", suite)
        except InputError as error:
            raise InputError(f"{path}, entry {number}: {error}") from None
    return known


def _parsed(entry: _Entry, place: str, suite: Suite | None) -> list[KnownFailure]:
    where = parse_condition(entry.where)
    operators = suite.operators if suite else shipped_operators()
    names = [spelling(op, {*operators, *BUILTIN_CODES}, "operator") for op in entry.op]
    warnings: tuple[str, ...] = ()
    if suite and any(op.name in names for op in suite.ops):
        # An entry may be about valid cases or invalid ones, whichever this run has.
        kinds = [(op, True) for op in names if op in operators]
        kinds += [(op, False) for op, _ in kinds if operators[op].draw_invalid]
        warnings = tuple(f"{place}: {each}" for each in impossible_values(where, operators, kinds))
    engines = tuple(name.casefold() for name in entry.engine)
    details = entry.verdicts, " ".join(entry.reason.split()), entry.cpu, warnings
    return [KnownFailure(place, engines, op, where, *details) for op in names]
