"""The recipes of the cases that experiments need."""

import contextlib
import random
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kernelrig.cases.case import Case, params_by_node
from kernelrig.cases.directed import holding
from kernelrig.cases.draw import AbandonedError, draw_case
from kernelrig.cases.recipes import Recipe
from kernelrig.cases.selection import Selection
from kernelrig.choices import Params
from kernelrig.choices.condition import Condition, parse_condition
from kernelrig.choices.record import Budget
from kernelrig.choices.stream import Stream
from kernelrig.errors import InputError
from kernelrig.model_check.files.load import Model
from kernelrig.model_check.layers.parts import layer_case, separable
from kernelrig.model_check.layers.trace import trace_model
from kernelrig.ops.registry import Operators

LARGE = 2000
"""A size from which a case is slow to draw and to run."""
_FIRST_INDEX = 1 << 40
"""Beyond those of any suite."""


def largest_size(params: Params) -> int:
    sizes = (v for name, v in params.items() if type(v) is int and not name.startswith("limit_"))
    return max((size for size in sizes if size < 1 << 26), default=0)


class Step(NamedTuple):
    """So many attempts, each of which keeps a share of an example's choices."""

    attempts: int
    share: float


class Variant(NamedTuple):
    """The first attempt that the selection takes, and that meets none of `avoided`."""

    op: str
    valid: bool
    number: int
    """It decides all that is drawn."""
    selection: Selection
    avoided: tuple[str, ...]
    example: Params
    steps: tuple[Step, ...]
    fixed: Params
    """These are kept in every attempt."""
    hints: Params
    """These are given in every second attempt that keeps anything of the example."""
    loosened: Collection[str] = ()
    """Choices of the example that are drawn anew, or moved a little."""

    def make(self, operators: Operators) -> Case | None:
        chance = random.Random(self.number)
        shares = (step.share for step in self.steps for _ in range(step.attempts))
        avoided = [*map(parse_condition, self.avoided)]
        for attempt, share in enumerate(shares):
            given = {
                **(self.hints if share and attempt % 2 == 0 else {}),
                **self._kept(chance, share),
            }
            origin = self.number, _FIRST_INDEX + chance.randrange(1 << 30)
            with contextlib.suppress(InputError, AbandonedError):
                case = self._drawn(operators, origin, given, avoided)
                if self.selection.takes(case):
                    return case
        return None

    def _kept(self, chance: random.Random, share: float) -> Params:
        kept = {name: value for name, value in self.example.items() if chance.random() < share}
        for name in self.loosened:
            value = kept.pop(name, None)
            if type(value) is int and chance.random() < 0.7:
                kept[name] = chance.choice((value - 1, value + 1, value // 2, value + 2))
        return {**kept, **self.fixed, **self.selection.settings}

    def _drawn(
        self, operators: Operators, origin: tuple[int, int], given: Params, avoided: list[Condition]
    ) -> Case:
        selection, conditions = self.selection, filter(None, (self.selection.where, *avoided))
        watched = {"dtype", *selection.settings, *(n for each in conditions for n in each.names)}

        def watch(params: Params) -> None:
            if next(reversed(params.keys())) in watched and (  # type: ignore[call-overload]
                selection.decide(params) is False or any(each.holds(params) for each in avoided)
            ):
                raise AbandonedError

        largest = largest_size(given)
        steer = holding((1, 1, 1, 2), Stream(str(origin))) if largest > 300 else None
        budget = Budget(max(16_384, 4 * largest), max(600_000, 12 * largest))
        # Only a size may leave its usual range, and only upwards.
        beyond = [name for name, value in given.items() if type(value) is not int or value > 0]
        beyond = [name for name in beyond if name not in self.loosened or name in self.example]
        return draw_case(
            operators, self.op, origin, self.valid, given, watch, steer, beyond, budget
        )[0]


class Hurried(NamedTuple):
    """A case that gets only a short time to answer, however large it is."""

    recipe: Recipe

    def make(self, operators: Operators) -> Case | None:
        case = self.recipe.make(operators)
        return case and replace(case, is_hurried=True)


class Traced(NamedTuple):
    """A case of which an emulator says what line wrote each element."""

    recipe: Recipe

    def make(self, operators: Operators) -> Case | None:
        case = self.recipe.make(operators)
        return case and replace(case, is_traced=True)


class OneNode(NamedTuple):
    """A node of a model, or of a case of neighbours, on the golden values of its inputs."""

    whole: Recipe
    position: int

    def make(self, operators: Operators) -> Case | None:
        whole = self.whole.make(operators)
        assert whole, "it has been run before"
        model = Model(Path(f"{whole.op}.tflite"), whole.model, whole.graph)
        steps = len(whole.draft.inputs)
        trace = trace_model(model, operators, whole.draft.inputs, 0, steps)
        if self.position not in separable(trace):
            return None
        case = layer_case(trace, self.position)
        if not whole.params.get("neighbours"):
            return case
        params = {**params_by_node(whole.params)[self.position]}
        del params["neighbours"]
        return replace(case, dtype=whole.dtype, params=params)
