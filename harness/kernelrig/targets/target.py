"""What every kind of target has."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Protocol

from pydantic import BeforeValidator, Field, PlainValidator

from kernelrig.cases.case import Case
from kernelrig.documents import Document, Several
from kernelrig.errors import InputError
from kernelrig.link.outcome import Engine, Outcome
from kernelrig.numerics import Arithmetic


class Device(Protocol):
    """A started target."""

    @property
    def engine(self) -> Engine: ...

    @property
    def provenance(self) -> Mapping[str, object]: ...

    def run(self, case: Case) -> Outcome:
        """A crash or a hang is an outcome, after which the device is ready again.

        Raises RigError if the rig failed.
        """

    def close(self) -> None: ...


def _arithmetic(value: object) -> Arithmetic:
    names = value.replace(",", " ").split() if isinstance(value, str) else value or []
    if not isinstance(names, list):
        raise ValueError("give a list of names, such as [single-rounding]")
    return Arithmetic.of(map(str, names))


def _lacks(value: object) -> list[str]:
    """Flattens `OP: [type, ...]`, which YAML also makes of `- OP: type`, into `OP:type`."""
    flat = []
    for item in value if isinstance(value, list) else [value] if value else []:
        for op, types in item.items() if isinstance(item, dict) else [(item, None)]:
            listed = types if isinstance(types, list) else [types]
            flat += [f"{op}:{name}" for name in listed] if types else [str(op)]
    return flat


class BaseTarget(Document):
    name: str
    kind: str
    description: str = ""
    timeout: Annotated[float, Field(gt=0, le=86_400)] = 10
    lacks: Annotated[tuple[str, ...], BeforeValidator(_lacks)] = ()
    require: Several[str] = ()
    arithmetic: Annotated[Arithmetic, PlainValidator(_arithmetic)] = Arithmetic()

    def start(self) -> Device:
        raise NotImplementedError

    def build(self) -> Path:
        raise InputError(f"the target {self.name} has no firmware to build")
