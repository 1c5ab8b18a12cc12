"""A case that the guided search has made from another, by changing a few choices or values."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from kernelrig.cases.case import Case
from kernelrig.cases.draw import draw_case
from kernelrig.cases.selection import Selection
from kernelrig.choices import Params
from kernelrig.choices.record import Budget
from kernelrig.errors import InputError
from kernelrig.ops.registry import Operators

VARIED = "varied"
"""The name of the fact that marks such a case."""
_BUDGET = Budget(8192, 400_000)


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
        settings = self.selection.settings
        given, beyond = {**self.given, **settings}, {*self.sizes, *settings}
        budget = self.selection.budget or _BUDGET
        try:
            case, _ = draw_case(
                operators, self.op, self.origin, True, given, beyond=beyond, budget=budget
            )
            case = replace(case, id=case.id + self.suffix, params={**case.params, VARIED: True})
            return case if self.selection.takes(case) and case.outputs else None
        except InputError:
            return None
