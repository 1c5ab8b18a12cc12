"""A case that the guided search has made from another, by changing a few choices or values."""

import contextlib
import random
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from kernelrig.cases.case import Case
from kernelrig.cases.draw import draw_case
from kernelrig.cases.selection import Selection
from kernelrig.choices import Params, Value
from kernelrig.choices.record import Budget, Domain
from kernelrig.errors import InputError
from kernelrig.ops.registry import Operators

VARIED = "varied"
"""The name of the fact that marks such a case."""
_BUDGET = Budget(8192, 400_000)
_ATTEMPTS = 4


class Varied(NamedTuple):
    op: str
    origin: tuple[int, int]
    given: Params
    sizes: Collection[str]
    """The choices that may leave their usual ranges."""
    selection: Selection
    suffix: str

    def make(self, operators: Operators) -> Case | None:
        """None if the changes do not fit together, or take the case out of the selection."""
        chance, given = random.Random(self.suffix), self.given
        edits = {name for name in given if name.endswith("_edits")}
        with contextlib.suppress(InputError):
            for _ in range(_ATTEMPTS):
                if edits <= (case := self._drawn(operators, given, chance)).params.keys():
                    break
                # Some options, such as a large multiplier, leave a tensor no freedom in its values.
                fixed = {"dtype", *edits}
                given = {
                    n: v
                    for n, v in self.given.items()
                    if n in fixed or type(v) is not str or chance.random() < 0.5
                }
            case = replace(case, id=case.id + self.suffix, params={**case.params, VARIED: True})
            return case if self.selection.takes(case) and case.outputs else None
        return None

    def _drawn(self, operators: Operators, given: Params, chance: random.Random) -> Case:
        def afresh(name: str, domain: Domain, drawn: Value) -> Value:
            """Otherwise a choice that a change brings up would always come out the same."""
            return drawn if isinstance(domain.values, range) else chance.choice(domain.values)

        settings = self.selection.settings
        given, beyond = {**given, **settings}, {*self.sizes, *settings}
        budget = self.selection.budget or _BUDGET
        return draw_case(
            operators, self.op, self.origin, True, given, None, afresh, beyond, budget
        )[0]
