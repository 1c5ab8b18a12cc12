"""Known failures: reasoned excuses, which apply only when a run asks for them."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from kernelrig import shipped
from kernelrig.cases.case import params_by_node
from kernelrig.cases.suite import Suite
from kernelrig.cases.typos import impossible_values
from kernelrig.choices import Params
from kernelrig.choices.condition import Condition, parse_condition
from kernelrig.documents import Document, Section, Several, one_of, read_yaml, validate
from kernelrig.errors import InputError, spelling
from kernelrig.judge.verdict import FAILURES
from kernelrig.judge.ways import Place, parse_place
from kernelrig.judge.witness import Witness
from kernelrig.ops.registry import shipped_operators
from kernelrig.tflite.schema import BUILTIN_CODES
from kernelrig.toolchain.cpus import CPUS


class _Entry(Section):
    engine: Several[str] = ()
    op: Annotated[Several[str], Field(min_length=1)]
    cpu: Several[Annotated[str, one_of(tuple(CPUS), "cpu")]] = ()
    where: str = "true"
    verdicts: Annotated[
        Several[Annotated[str, one_of((*FAILURES, "close"), "failing verdict")]],
        Field(min_length=1),
    ]
    witness: Several[str] = ()
    place: Several[str] = ()
    reads_past: Annotated[int, Field(ge=1, le=1 << 24)] | None = None
    reason: Annotated[str, Field(pattern=r"\S")]

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.engine or self.witness):
            raise ValueError("give a `witness`, or the `engine` that the entry is for")
        if self.reads_past and not (self.place or self.witness):
            raise ValueError("`reads_past` needs a `place`, such as `read in my_function`")
        return self


class _KnownFile(Document):
    failures: Several[_Entry]


@dataclass(frozen=True, eq=False)
class KnownFailure:
    label: str
    """Which entry of which file it is."""
    op: str
    where: Condition
    verdicts: tuple[str, ...]
    reason: str
    engines: tuple[str, ...] = ()
    cpus: tuple[str, ...] = ()
    """If any of these two are listed, it holds only for them."""
    witnesses: tuple[Witness, ...] = ()
    places: tuple[Place, ...] = ()
    """Beyond those at which its witnesses fail. With neither, any place will do."""
    reads_past: int | None = None
    """If given, it allows reads of so many bytes past a buffer's end, and excuses nothing else."""
    shipped_as: str | None = None
    """The name of its list, if that is one of ours."""
    warnings: tuple[str, ...] = ()
    """About values in `where` that their choices never take."""

    def is_for(self, engine: str, cpu: object) -> bool:
        is_for_engine = not self.engines or engine.casefold() in self.engines
        return is_for_engine and (not self.cpus or cpu in self.cpus)

    def covers(self, params: Params) -> bool:
        """One node with the bug is enough to fail a case of neighbours."""
        return any(map(self.where.holds, params_by_node(params)))

    def __str__(self) -> str:
        return f"{self.label} ({self.op} where {self.where.text})"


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


def shipped_entries() -> list[KnownFailure]:
    return [entry for name in shipped.KNOWN_FAILURES for entry in _shipped_list(name)]


@functools.cache
def _shipped_list(name: str) -> list[KnownFailure]:
    return [replace(each, shipped_as=name) for each in read_known(shipped.KNOWN_FAILURES[name])]


def read_known(path: Path, suite: Suite | None = None) -> list[KnownFailure]:
    """With no suite, neither the conditions nor the witnesses are checked."""
    known = []
    for number, entry in enumerate(validate(_KnownFile, read_yaml(path), path).failures, 1):
        try:
            known += _parsed(entry, f"entry {number} of {path.name}", path.parent, suite)
        except InputError as error:
            raise InputError(f"{path}, entry {number}: {error}") from None
    return known


def _parsed(entry: _Entry, label: str, folder: Path, suite: Suite | None) -> list[KnownFailure]:
    where = parse_condition(entry.where)
    operators = suite.operators if suite else shipped_operators()
    names = [spelling(op, {*operators, *BUILTIN_CODES}, "operator") for op in entry.op]
    warnings: tuple[str, ...] = ()
    if suite and any(op.name in names for op in suite.ops):
        # An entry may be about valid cases or invalid ones, whichever this run has.
        kinds = [(op, True) for op in names if op in operators]
        kinds += [(op, False) for op, _ in kinds if operators[op].draw_invalid]
        warnings = tuple(f"{label}: {each}" for each in impossible_values(where, operators, kinds))
    witnesses = tuple(Witness((folder / name).resolve()) for name in entry.witness)
    for witness in witnesses if suite else ():
        witness.check()
    common = KnownFailure(
        *(label, "", where, entry.verdicts, " ".join(entry.reason.split())),
        engines=tuple(name.casefold() for name in entry.engine),
        cpus=entry.cpu,
        witnesses=witnesses,
        places=tuple(map(parse_place, entry.place)),
        reads_past=entry.reads_past,
        warnings=warnings,
    )
    return [replace(common, op=op) for op in names]
