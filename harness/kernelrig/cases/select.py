"""From a suite and a selection to the recipes of a run's cases."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kernelrig.cases.case import Case
from kernelrig.cases.draw import AbandonedError, draw_case
from kernelrig.cases.pairs import pair_cases
from kernelrig.cases.recipes import AtHand, Drawn, Recipe
from kernelrig.cases.suite import Suite
from kernelrig.choices import Params
from kernelrig.choices.condition import Condition

PATIENCE = 20_000
"""Draws in a row that may miss a selection before an operator is taken to have no more."""
SAMPLE = 300
"""Draws that are enough to show which choices and types an operator has."""


@dataclass(frozen=True)
class Selection:
    dtypes: tuple[str, ...] = ()
    where: Condition | None = None

    def takes(self, case: Case) -> bool:
        if self.where and not self.where.holds(case.params):
            return False
        if not self.dtypes or case.dtype in self.dtypes:
            return True
        # No NumPy type names int4, so it selects the cases that have such a tensor anywhere.
        return "int4" in self.dtypes and any(t.type == "int4" for t in case.graph.tensors)

    def decide(self, params: Params) -> bool | None:
        """By the choices made so far. None while later ones, or the tensors, could change that."""
        meets = self.where.decide(params) if self.where else True
        if not self.dtypes or params.get("dtype") in self.dtypes or meets is False:
            return meets
        return False if "dtype" in params and "int4" not in self.dtypes else None


@dataclass(frozen=True)
class Shard:
    number: int = 1
    """From 1."""
    among: int = 1

    def share(self, recipes: Iterable[Recipe]) -> Iterator[Recipe]:
        return itertools.islice(recipes, self.number - 1, None, self.among)

    def has(self, position: int) -> bool:
        return position % self.among == self.number - 1

    def __str__(self) -> str:
        return f"{self.number}/{self.among}"


EVERY_CASE, WHOLE = Selection(), Shard()


def recipes_of(
    suite: Suite, selection: Selection = EVERY_CASE, shard: Shard = WHOLE
) -> Iterator[Recipe]:
    """The first `suite.cases` cases of each operator that the selection takes, and its pairs.

    A selection skips indices and never alters a case, so an id means the same bytes under any.
    Each case of an operator's pairs depends on all before it, so one shard takes them together.
    """
    positions = itertools.count()
    for turn, op in enumerate(suite.ops):
        taken = itertools.islice(_taken(suite, op.name, selection), suite.cases)
        yield from (recipe for recipe in taken if shard.has(next(positions)))
        for case in pair_cases(suite, op.name) if suite.pairs and shard.has(turn) else ():
            assert case.origin
            if selection.takes(case):
                yield AtHand(case, Drawn(op.name, case.origin, suite.valid, case.params))


def endless_recipes(suite: Suite, selection: Selection = EVERY_CASE) -> Iterator[Recipe]:
    """One case of each operator in turn, so that stopping at any time is fair to all."""
    streams = [_taken(suite, op.name, selection) for op in suite.ops]
    for turn in itertools.zip_longest(*streams):
        yield from filter(None, turn)


def draw_cases(suite: Suite, selection: Selection = EVERY_CASE) -> Iterator[Case]:
    return (recipe.make(suite.operators) for recipe in recipes_of(suite, selection))


def _taken(suite: Suite, op: str, selection: Selection) -> Iterator[Recipe]:
    if _is_hopeless(suite, op, selection):
        return
    last = -1
    for index in itertools.count():
        if index - last > PATIENCE:
            return
        if recipe := _if_taken(suite, Drawn(op, (suite.seed, index), suite.valid), selection):
            last = index
            yield recipe


def _if_taken(suite: Suite, recipe: Drawn, selection: Selection) -> Recipe | None:
    """Draws no more of the case than the selection needs, which is often its first choice."""

    def watch(params: Params) -> None:
        if (is_taken := selection.decide(params)) is not None:
            raise AbandonedError(is_taken)

    if selection == EVERY_CASE:
        return recipe
    try:
        case, _ = draw_case(suite.operators, *recipe, watch)
    except AbandonedError as abandoned:
        return recipe if abandoned.args[0] else None
    return AtHand(case, recipe) if selection.takes(case) else None


def _is_hopeless(suite: Suite, op: str, selection: Selection) -> bool:
    """Spares the full patience for an operator that lacks the wanted types or choices."""
    sample = [Drawn(op, (0, index), suite.valid) for index in range(SAMPLE)]
    if not any(_if_taken(suite, each, Selection(selection.dtypes)) for each in sample):
        return True
    unseen = set(selection.where.names if selection.where else ())
    for recipe in sample if selection.where else ():
        params = recipe.make(suite.operators).params
        unseen -= params.keys()
        if not unseen or (selection.where and selection.where.holds(params)):
            return False
    return selection.where is not None
