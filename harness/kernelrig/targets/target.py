"""What every kind of target has."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Protocol, Self

from pydantic import Field, PlainValidator

from kernelrig.cases.case import Case
from kernelrig.documents import Document, Names, Several
from kernelrig.errors import InputError, spelling
from kernelrig.link.outcome import Engine, Outcome
from kernelrig.model.graph import TYPES
from kernelrig.model.schema import BUILTIN_CODES
from kernelrig.numerics import Arithmetic


class Device(Protocol):
    """A started target."""

    @property
    def engine(self) -> Engine: ...

    @property
    def provenance(self) -> Mapping[str, object]: ...

    @property
    def depth(self) -> int:
        """How many cases it can have in hand before their turn."""

    def expect(self, cases: Iterable[Case]) -> None:
        """These will be run next, in this order. It may begin them now."""

    def run(self, case: Case, meanwhile: Callable[[], object] | None = None) -> Outcome:
        """A crash or a hang is an outcome, after which the device is ready again.

        Calls `meanwhile` at most once, while the device works. Raises RigError if the rig failed.
        """

    def close(self) -> None: ...


def _arithmetic(value: object) -> Arithmetic:
    names = value.replace(",", " ").split() if isinstance(value, str) else value or []
    if not isinstance(names, list):
        raise ValueError("give a list of names, such as [single-rounding]")
    return Arithmetic.of(map(str, names))


@dataclass(frozen=True)
class Lack:
    """An operator, a type, or an operator in one type, that a target does not have."""

    op: str | None
    type: str | None = None
    but_for: frozenset[str] | None = None
    """The only mixture of types in which the target does have the operator."""

    @property
    def is_whole(self) -> bool:
        return self.type is None and self.but_for is None

    def rules_out(self, op: str, types: Set[str]) -> bool:
        return self.op in (None, op) and self.type in (None, *types) and self.but_for != types

    def __str__(self) -> str:
        other = f"any type but {' with '.join(sorted(self.but_for))}" if self.but_for else None
        return " in ".join(filter(None, (self.op, self.type, other)))


def _lacks(value: object) -> tuple[Lack, ...]:
    """Takes `OP`, `type`, `OP:type` and `OP: [type, ...]`."""
    lacks = []
    for item in value if isinstance(value, list) else [value] if value else []:
        name, _, after = str(item).partition(":")
        for op, types in item.items() if isinstance(item, dict) else [(name, after)]:
            if types:
                listed = types if isinstance(types, list) else [types]
                lacks += [Lack(str(op), spelling(str(t), TYPES, "type")) for t in listed]
            elif (word := str(op).casefold()) in TYPES:
                lacks.append(Lack(None, word))
            else:
                lacks.append(Lack(str(op)))
    return tuple(lacks)


class BaseTarget(Document):
    name: Annotated[str, Field(pattern=r"^\w[\w.+ -]*$", max_length=100)]
    """It becomes part of file names."""
    kind: str
    description: str = ""
    timeout: Annotated[float, Field(gt=0, le=86_400)] = 10
    lacks: Annotated[tuple[Lack, ...], PlainValidator(_lacks)] = ()
    require: Several[str] = ()
    arithmetic: Annotated[Arithmetic, PlainValidator(_arithmetic)] = Arithmetic()
    labels: Names = Field(default_factory=dict)

    @property
    def all_lacks(self) -> tuple[Lack, ...]:
        """Those under `lacks`, and those that other keys imply."""
        return self.lacks

    def spelt(self, operators: Iterable[str]) -> Self:
        """With the operators under `lacks` and `require` checked and spelt as TFLite does."""
        names = {*operators, *BUILTIN_CODES}

        def proper(op: str, key: str) -> str:
            return spelling(op, names, f"operator (under `{key}` of the target {self.name})")

        lacks = tuple(
            replace(each, op=each.op and proper(each.op, "lacks")) for each in self.all_lacks
        )
        require = tuple(proper(op, "require") for op in self.require)
        return self.model_copy(update={"lacks": lacks, "require": require})

    def start(self) -> Device:
        raise NotImplementedError

    def build(self) -> Path:
        raise InputError(f"the target {self.name} has no firmware to build")
