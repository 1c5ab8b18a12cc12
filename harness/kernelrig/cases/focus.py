"""The default run of a target that has kernels of the user's: only those, in every kind of case.

The cases are chosen by an estimate of their time, and not by the clock, so that each run has the
same ones.
"""

import itertools
import math
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from kernelrig.cases.case import Case
from kernelrig.cases.directed import Directed
from kernelrig.cases.recipes import AtHand, Dispensable, InPlace, Recipe
from kernelrig.cases.select import WHOLE, Reach, Shard, endless_recipes, recipes_of
from kernelrig.cases.selection import Selection
from kernelrig.cases.suite import Suite, load_suite

ON_AN_EMULATOR, OVER_A_SLOW_LINK = 10, 60
"""Seconds for each kernel."""
_OF_THE_LIMIT = 0.75
"""How much of a slow link's time is planned, so that the clock seldom has to end a run."""
_FEWEST_SHARES = 16
"""A case that would take more than one such share of the time is passed over."""
_TO_DIRECT_A_CASE = 0.012
"""Seconds that the host takes to find a case with a given size."""
_MOST_FURTHER_CASES = 2000
_SIZE_CLASSES = (256, 1 << 9, 1 << 15, 1 << 16)


@dataclass(frozen=True)
class Focus:
    suite: Suite
    """Its operators are the ones that were named, or else all."""
    selection: Selection
    is_named: bool
    is_endless: bool
    shard: Shard

    def recipes(self, usual: Callable[[Reach], Iterable[Recipe]], reach: Reach) -> Iterator[Recipe]:
        """`usual` gives those of a target with no kernel of the user's."""
        if not (own := self._own(reach)):
            return iter(usual(reach))
        ops = [op.name for op in self.suite.ops] if self.is_named else own
        if self.is_endless:
            streams = (endless_recipes(self._only(op), self._typed(op, reach), reach) for op in ops)
            mixed = itertools.chain.from_iterable(itertools.zip_longest(*streams))
            return self.shard.share(filter(None, mixed))
        return self.shard.share(recipe for op in ops for recipe in self._of(op, reach))

    def in_words(self, reach: Reach) -> str | None:
        if self.is_endless or not (own := self._own(reach)):
            return None
        limit = f", for at most {OVER_A_SLOW_LINK} s{' each' * (len(own) > 1)}"
        return (
            f"{', '.join(own)} got every kind of case that `full` has"
            f"{limit * reach.speed.is_slow}. For all of those cases, add --suite full."
        )

    def _own(self, reach: Reach) -> list[str]:
        return [op.name for op in self.suite.ops if op.name in reach.own]

    def _only(self, op: str) -> Suite:
        return replace(self.suite, ops=(self.suite.operators[op],))

    def _typed(self, op: str, reach: Reach) -> Selection:
        if self.selection.dtypes or not (types := reach.own.get(op)):
            return self.selection
        return replace(self.selection, dtypes=tuple(sorted(types - {"int4"})))

    def _of(self, op: str, reach: Reach) -> Iterator[Recipe]:
        """Where the kernel can run no case, the usual ones each say why."""
        recipes = self._thorough(op, reach) if op in reach.own else iter(())
        if (first := next(recipes, None)) is None:
            return recipes_of(self._only(op), self.selection, WHOLE, reach)
        return map(Dispensable, itertools.chain([first], recipes))

    def _thorough(self, op: str, reach: Reach) -> Iterator[Recipe]:
        facts = self.suite, op, self._typed(op, reach), reach
        if not reach.speed.is_slow:
            return sample_of_every_kind(*facts, ON_AN_EMULATOR, is_exhaustive=True)
        deadline = time.monotonic() + OVER_A_SLOW_LINK
        recipes = sample_of_every_kind(*facts, OVER_A_SLOW_LINK * _OF_THE_LIMIT)
        return itertools.takewhile(lambda _: time.monotonic() <= deadline, recipes)


def sample_of_every_kind(
    suite: Suite,
    op: str,
    selection: Selection,
    reach: Reach,
    seconds: float,
    is_exhaustive: bool = False,
    to_compile: float = 0,
) -> Iterator[Recipe]:
    """The kind that has had the least time goes next. Time left over goes to further cases.

    With `is_exhaustive`, every value and every structure come first, on top of that time.
    Each case costs `to_compile` seconds besides, whatever its size.
    """
    full = load_suite("full")
    none = replace(suite.without_extras, ops=(suite.operators[op],), cases=0)
    most = seconds / _FEWEST_SHARES

    def kind(**keys: Any) -> Iterator[Recipe]:
        return recipes_of(replace(none, **keys), selection, WHOLE, reach)

    def timed(recipes: Iterable[Recipe]) -> Iterator[tuple[Recipe | None, float]]:
        for recipe in recipes:
            case = recipe.make(suite.operators)
            drawing = _TO_DIRECT_A_CASE * isinstance(recipe, Directed)
            running = reach.speed.seconds_for(case) if case and reach.can_run(case) else math.inf
            if case and running <= most:
                yield _at_hand(case, recipe), drawing + to_compile + running
            else:
                yield None, drawing

    exhaustive = kind(every_value=True), kind(structures=True)
    drawn = timed(kind(cases=full.cases + _MOST_FURTHER_CASES))
    spent = {
        itertools.islice(drawn, full.cases): 0.0,
        timed(kind(pairs=True)): 0.0,
        timed(kind(neighbours=full.neighbours)): 0.0,
        timed(kind(patterns=full.patterns, patterns_for=())): 0.0,
        timed(_each_size_first(kind(large=True))): 0.0,
    }
    if is_exhaustive:
        # A sample of these would leave the rest to luck.
        yield from itertools.chain(*exhaustive)
    else:
        spent |= {timed(_mixed(each)): 0.0 for each in exhaustive}
    while seconds > 0:
        source = min(spent, key=spent.__getitem__, default=drawn)
        if found := next(source, None):
            yield from filter(None, found[:1])
            seconds -= found[1]
            if spent:
                spent[source] += found[1]
        elif spent.pop(source, None) is None:
            return


def _at_hand(case: Case, recipe: Recipe) -> Recipe:
    return recipe if isinstance(recipe, AtHand) else AtHand(case, recipe)


def _directed(recipe: Recipe) -> Directed:
    inner = recipe.recipe if isinstance(recipe, InPlace) else recipe
    assert isinstance(inner, Directed)
    return inner


def _mixed(recipes: Iterable[Recipe]) -> list[Recipe]:
    """In an order of which any start is a fair sample."""
    return sorted(recipes, key=lambda each: zlib.crc32(_directed(each).label.encode()))


def _each_size_first(recipes: Iterable[Recipe]) -> list[Recipe]:
    """The large cases, so that every size passes each limit once before any does so twice."""
    turns: Counter[object] = Counter()

    def turn(recipe: Recipe) -> int:
        (name, size), *others = _directed(recipe).fixed.items()
        group = "a network's shape" if others else (name, sum(int(size) > s for s in _SIZE_CLASSES))
        turns[group] += 1
        return turns[group]

    return sorted(recipes, key=turn)
