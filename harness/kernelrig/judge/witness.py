"""A witness: a case folder that also records the wrong outcome which a bug gives."""

import functools
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from kernelrig.cases.folder import CaseFile, read_description
from kernelrig.documents import Document, read_yaml, validate
from kernelrig.errors import InputError
from kernelrig.judge.ways import Way

OUTCOMES = "on-*.json"
"""The files of a case folder that each say how it failed on one target."""


class _OutcomeFile(Document):
    explanation: str = ""
    ways: Annotated[tuple[Way, ...], Field(min_length=1)]


@dataclass(frozen=True)
class Witness:
    """Its files are read when first needed, since a run meets few of a list's entries."""

    folder: Path

    @functools.cached_property
    def case(self) -> CaseFile:
        if not self.folder.is_dir():
            raise InputError(f"`witness`: there is no folder {self.folder}")
        return read_description(self.folder)

    @functools.cached_property
    def outcomes(self) -> list[tuple[Way, ...]]:
        """What the bug has given, on each target that it was recorded on."""
        if not (files := sorted(self.folder.glob(OUTCOMES))):
            raise InputError(
                f"`witness`: {self.folder} has no {OUTCOMES} that says how it fails: run "
                "`kernelrig replay` on it with --out, and take the folder under `failures` there"
            )
        return [validate(_OutcomeFile, read_yaml(file), file).ways for file in files]

    @property
    def traits(self) -> tuple[object, ...]:
        """What chooses its kernel: the operator, the input's type and the weights' type."""
        return self.case.op, self.case.dtype, self.case.params.get("weights_type")

    def check(self) -> None:
        """Raises InputError now, and not in the middle of a run."""
        _ = self.case, self.outcomes

    def shown_among(self, seen: Sequence[Way]) -> list[Way]:
        """Those of the ways in which it failed that are the bug's. Empty unless it shows it all."""
        for outcome in self.outcomes:
            alike = [[each for each in seen if way.is_like(each)] for way in outcome]
            if all(alike):
                return [way for ways in alike for way in ways]
        return []


def outcome_file(target: str, ways: Iterable[Way], explanation: str) -> dict[str, bytes]:
    listed = [way.as_json() for way in ways]
    text = json.dumps({"format": 1, "explanation": explanation, "ways": listed}, indent=2)
    return {OUTCOMES.replace("*", target): f"{text}\n".encode()}
