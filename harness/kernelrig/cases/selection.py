"""Which of an operator's cases a run wants: --dtype, --where and --set."""

import hashlib
import math
from dataclasses import dataclass, field, replace

from kernelrig.cases.case import Case, params_by_node
from kernelrig.cases.draw import AbandonedError, draw_case
from kernelrig.choices import Params, Value
from kernelrig.choices.condition import Condition
from kernelrig.choices.record import ANY_SIZE, Budget, Steer
from kernelrig.choices.stream import UnfitError
from kernelrig.ops.limits import OversizeError
from kernelrig.ops.registry import Operators


@dataclass(frozen=True)
class Selection:
    dtypes: tuple[str, ...] = ()
    where: Condition | None = None
    settings: Params = field(default_factory=dict)
    """Choices that are fixed. Unlike the others, they change the cases, and so their ids."""

    def takes(self, case: Case) -> bool:
        if not all(map(self._meets, params_by_node(case.params))):
            return False
        if not self.dtypes or case.dtype in self.dtypes:
            return True
        # No NumPy type names int4, so it selects the cases that have such a tensor anywhere.
        return "int4" in self.dtypes and any(t.type == "int4" for t in case.graph.tensors)

    def decide(self, params: Params) -> bool | None:
        """By the choices made so far. None while later ones, or the tensors, could change that."""
        meets = self._meets(params)
        if not self.dtypes or params.get("dtype") in self.dtypes or meets is False:
            return meets
        return False if "dtype" in params and "int4" not in self.dtypes else None

    def _meets(self, params: Params) -> bool | None:
        meets = self.where.decide(params) if self.where else True
        for name, value in self.settings.items():
            if name not in params:
                meets = meets and None
            elif _folded(params[name]) != _folded(value):
                return False
        return meets

    def inside(self, condition: Condition | None) -> "Selection":
        return replace(self, where=condition.also(self.where)) if condition else self

    @property
    def suffix(self) -> str:
        """What the settings add to a case's id."""
        text = ascii(sorted(self.settings.items())).encode()
        return f"+{hashlib.sha256(text).hexdigest()[:6]}" if self.settings else ""

    @property
    def budget(self) -> Budget | None:
        """It lets the sizes that are set be large, and passes over draws that multiply them."""
        if not self.settings:
            return None
        sizes = (value for value in self.settings.values() if type(value) is int and value > 0)
        elements = min(max(1 << 16, 8 * math.prod(sizes)), ANY_SIZE)
        return Budget(elements, max(1 << 24, 4 * elements))

    def draw(
        self,
        operators: Operators,
        op: str,
        origin: tuple[int, int],
        valid: bool = True,
        liked: Params | None = None,
        steer: Steer | None = None,
        budget: Budget | None = None,
        facts: Params | None = None,
    ) -> Case | None:
        """The case with these settings, or None as soon as it is clear that it is not wanted.

        `liked` choices are taken where they are offered. `facts` are added to its params.
        """

        def watch(params: Params) -> None:
            if self.decide({**params, **facts} if facts else params) is False:
                raise AbandonedError

        given, budget = {**(liked or {}), **self.settings}, budget or self.budget
        try:
            case, _ = draw_case(
                operators, op, origin, valid, given, watch, steer, self.settings, budget
            )
        except (AbandonedError, UnfitError, OversizeError):
            return None
        case = replace(case, id=case.id + self.suffix, params={**case.params, **(facts or {})})
        return case if self.takes(case) else None


def _folded(value: Value) -> Value:
    return value.casefold() if isinstance(value, str) else value


EVERY_CASE = Selection()
