"""What each of an operator's choices stands for, learnt by changing it and drawing again."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal

from kernelrig.cases.case import Case
from kernelrig.cases.draw import draw_case
from kernelrig.cases.varied import VARIED
from kernelrig.choices import Params, Value
from kernelrig.choices.record import Budget, Domain
from kernelrig.errors import InputError
from kernelrig.ops.registry import Operators
from kernelrig.tflite import Graph, Tensor
from kernelrig.tflite.rewriting import holds_reals

Role = Literal["own", "values", "steering"]
"""`own` is a shape, type, option or zero point of the model. `values` decides only numbers and
scales. `steering` only makes other choices more likely, as `large` does.
"""

_SAMPLE, _VOTES = 48, 3
_BUDGET = Budget(8192, 1_000_000)


class ChoiceRoles:
    def __init__(self, operators: Operators, op: str, valid: bool) -> None:
        self._operators, self._op, self._valid = operators, op, valid
        self._votes: dict[str, Counter[Role]] = defaultdict(Counter)
        self._tries: Counter[str] = Counter()
        self.domains: dict[str, Domain] = {}
        """One for each choice. A name without one is a fact that follows from the choices."""
        self.dtypes: set[str] = set()
        for index in range(_SAMPLE if op in operators else 0):
            self.learn_from((0, index), {})

    def role(self, name: str) -> Role:
        if name not in self.domains or name in ("dtype", "flaw"):
            return "own"
        if name.endswith(("_values", "_edits")):
            return "values"
        # The axes of a shape are alike, and a choice may have no effect on an axis of size 1.
        stem = name.rstrip("0123456789")
        if stem != name and any(n.startswith(stem) and v["own"] for n, v in self._votes.items()):
            return "own"
        if votes := self._votes[name]:
            # Values may bring other choices with them, and such a flag still decides only values.
            return "values" if votes["values"] else votes.most_common(1)[0][0]
        return "steering" if type(self.domains[name].values[0]) is bool else "own"

    def for_conditions(self, names: Iterable[str]) -> list[str]:
        """Without those that mean nothing to a kernel's author."""
        return [name for name in names if name != VARIED and self._can_be_stated(name)]

    def _can_be_stated(self, name: str) -> bool:
        """A flag on the values, such as `saturates`, names something that a kernel can meet."""
        role = self.role(name)
        return role == "own" or (role == "values" and type(self.domains[name].values[0]) is bool)

    def kept(self, params: Params, *roles: Role) -> dict[str, Value]:
        return {n: v for n, v in params.items() if n in self.domains and self.role(n) in roles}

    def learn_from(self, origin: tuple[int, int], given: Params) -> None:
        if not (drawn := self._drawn(origin, given)):
            return
        case, domains = drawn
        self.dtypes.add(case.dtype)
        for name, domain in domains.items():
            if name not in self.domains or len(domain.values) > len(self.domains[name].values):
                self.domains[name] = domain
            others = [v for v in (domain.values[0], domain.values[-1]) if v != case.params[name]]
            is_due = self._votes[name].total() < _VOTES and self._tries[name] < 3 * _VOTES
            if others and is_due and not name.endswith("_values"):
                self._tries[name] += 1
                changed = self._drawn(origin, {**case.params, name: others[0]})
                if changed and (role := _role(name, drawn, changed)):
                    self._votes[name][role] += 1

    def _drawn(
        self, origin: tuple[int, int], given: Params
    ) -> tuple[Case, dict[str, Domain]] | None:
        with contextlib.suppress(InputError):
            return draw_case(
                self._operators, self._op, origin, self._valid, given, None, None, given, _BUDGET
            )
        return None


def _role(name: str, *drawn: tuple[Case, dict[str, Domain]]) -> Role | None:
    """None if other choices changed too, so that this one's own effect is unknown."""
    (a, first), (b, second) = drawn
    others = ({*first} | {*second}) & a.params.keys() & b.params.keys() - {name}
    if any(a.params[other] != b.params[other] for other in others):
        return None
    if _structure(a) != _structure(b):
        # A flag that only switches other choices on has its effect through them.
        is_switch = type(a.params[name]) is bool and _is_alike(a, b)
        return None if is_switch else "own"
    return "steering" if a.digest == b.digest else "values"


def _is_alike(a: Case, b: Case) -> bool:
    """In all but sizes and zero points."""

    def outline(case: Case) -> object:
        tensors = [(t.type, len(t.shape), t.data is None) for t in case.graph.tensors]
        return tensors, _scales(case), ascii(_options(case))

    return a.params.keys() != b.params.keys() and outline(a) == outline(b)


def _scales(case: Case) -> list[bool]:
    return [bool(t.quantisation and len(t.quantisation.scales) > 1) for t in case.graph.tensors]


def _options(case: Case) -> list[object]:
    return [
        (
            node.op,
            len(node.inputs),
            {k: v for k, v in node.options.items() if not isinstance(v, Graph)},
        )
        for node in case.graph.all_nodes
    ]


def _structure(case: Case) -> object:
    def of_tensor(tensor: Tensor) -> object:
        operand = None if tensor.data is None or holds_reals(tensor) else tensor.data.tobytes()
        small = operand if tensor.size <= 16 else None
        return tensor.type, tensor.shape, tensor.zero_point, tensor.data is None, small

    tensors = [of_tensor(tensor) for graph in case.graph.graphs for tensor in graph.tensors]
    steps = len(case.draft.inputs), case.draft.reset_before
    return tensors, _scales(case), ascii(_options(case)), steps
