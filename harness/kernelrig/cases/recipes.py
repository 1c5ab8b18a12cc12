"""Recipes: each makes one case, and is a few bytes to send to the worker that will run it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from kernelrig.cases.case import Case
from kernelrig.cases.draw import draw_case
from kernelrig.cases.folder import read_case
from kernelrig.choices import Params
from kernelrig.ops.registry import Operators


class Recipe(Protocol):
    def make(self, operators: Operators) -> Case:
        """Gives the same case each time, in any process. Raises InputError if there is none."""


class Drawn(NamedTuple):
    """An operator's case at a seed and index, with any choices that are forced."""

    op: str
    origin: tuple[int, int]
    valid: bool = True
    given: Params | None = None

    def make(self, operators: Operators) -> Case:
        return draw_case(operators, self.op, self.origin, self.valid, self.given)[0]


class Stored(NamedTuple):
    folder: str

    def make(self, operators: Operators) -> Case:
        return read_case(Path(self.folder), operators)


@dataclass(frozen=True)
class AtHand:
    """A case that this process has made already. Another process is sent `recipe` in its place."""

    case: Case
    recipe: Recipe | None = None

    def make(self, operators: Operators) -> Case:
        return self.case

    def __reduce__(self) -> tuple[Any, ...]:
        assert self.recipe is not None, "a case with no recipe needs a worker in this process"
        return _itself, (self.recipe,)


def _itself(recipe: Recipe) -> Recipe:
    return recipe
