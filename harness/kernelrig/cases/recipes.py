"""Recipes: each makes one case, and is a few bytes to send to the worker that will run it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from kernelrig.cases.case import Case
from kernelrig.cases.draw import case_id, draw_case
from kernelrig.cases.folder import read_case
from kernelrig.cases.in_place import in_place
from kernelrig.choices import Params
from kernelrig.ops.registry import Operators


class Recipe(Protocol):
    def make(self, operators: Operators) -> Case | None:
        """Gives the same case each time, in any process. Raises InputError for a faulty one.

        A recipe that searches for its case gives None if there is none to be found.
        """


class Drawn(NamedTuple):
    """An operator's case at a seed and index, with any choices that are given."""

    op: str
    origin: tuple[int, int]
    valid: bool = True
    given: Params | None = None
    beyond: Collection[str] = ()
    suffix: str = ""
    """For its id, if the given choices make it another case than its seed and index would."""

    @property
    def id(self) -> str:
        """That of its case, which need not be drawn for it."""
        return case_id(self.op, self.origin, self.valid) + self.suffix

    def make(self, operators: Operators) -> Case:
        op, origin, valid, given, beyond, suffix = self
        case, _ = draw_case(operators, op, origin, valid, given, beyond=beyond)
        return replace(case, id=self.id) if suffix else case


class Stored(NamedTuple):
    folder: str

    def make(self, operators: Operators) -> Case:
        return read_case(Path(self.folder), operators)


class InPlace(NamedTuple):
    """Another recipe's case, with its output over an input."""

    recipe: Recipe

    def make(self, operators: Operators) -> Case | None:
        case = self.recipe.make(operators)
        return case and in_place(case)


class Afresh(NamedTuple):
    """A case for a device that has just been restarted, and has then run only `earlier`."""

    recipe: Recipe
    earlier: tuple[Recipe, ...] = ()

    def make(self, operators: Operators) -> Case | None:
        return self.recipe.make(operators)


class Dispensable(NamedTuple):
    """One of many cases that nobody named, which a worker drops once the kernel has hung."""

    recipe: Recipe

    def make(self, operators: Operators) -> Case | None:
        return self.recipe.make(operators)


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


def without_case(recipe: Recipe) -> Recipe:
    """For keeping: a recipe is far smaller than its case."""
    inner = recipe.recipe if isinstance(recipe, Dispensable) else recipe
    return inner.recipe or inner if isinstance(inner, AtHand) else inner


def _itself(recipe: Recipe) -> Recipe:
    return recipe
