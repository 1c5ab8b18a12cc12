"""A witness: a case folder that also records the wrong outcome which a bug gives."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from kernelrig.cases.folder import read_description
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
    folder: Path
    op: str
    dtype: str
    outcomes: tuple[tuple[Way, ...], ...]
    """What the bug has given, on each target that it was recorded on."""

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


def read_witness(folder: Path) -> Witness:
    if not folder.is_dir():
        raise InputError(f"`witness`: there is no folder {folder}")
    case = read_description(folder)
    files = (validate(_OutcomeFile, read_yaml(f), f) for f in sorted(folder.glob(OUTCOMES)))
    if not (outcomes := tuple(file.ways for file in files)):
        raise InputError(
            f"`witness`: {folder} has no {OUTCOMES} that says how it fails: run `kernelrig replay` "
            "on it with --out, and take the folder under `failures` there"
        )
    return Witness(folder, case.op, case.dtype, outcomes)
