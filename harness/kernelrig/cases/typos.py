"""Finds the names and values in a condition that no case can have.

Such a condition would quietly select or excuse other cases than its author meant. An operator does
not list its choices, so they are learnt from what sample cases took and were offered.
"""

import contextlib
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from kernelrig import ops
from kernelrig.cases.draw import AbandonedError, draw_case
from kernelrig.cases.select import SAMPLE
from kernelrig.choices import Params, Value
from kernelrig.choices.condition import Condition
from kernelrig.choices.record import Domain
from kernelrig.errors import InputError, suggestion
from kernelrig.ops.registry import Operators, shipped_operators
from kernelrig.tflite.graph import TYPES

_GLANCE = 30
"""Draws after which an operator that has shown none of the names in doubt is left alone."""
_THOROUGH = 4000
"""Draws, over all operators, before a value is called impossible."""
_WORD = re.compile("[a-z]+")


class _Doubts:
    """What of a condition no case has yet been seen to allow."""

    def __init__(self, condition: Condition, sizes_stretch: bool) -> None:
        self.condition, self._sizes_stretch = condition, sizes_stretch
        self.names: set[str] = set()
        # `flaw != ''` is how one says that a case has a flaw. Any type is fair in a list of them.
        self.values = [
            (name, value)
            for name, value in dict.fromkeys(condition.named_values())
            if value != "" and not (name == "dtype" and value in TYPES)
        ]
        self._options: dict[str, set[Value]] = defaultdict(set)
        self._noted: dict[str, set[Value]] = defaultdict(set)

    @property
    def lacks_names(self) -> bool:
        return not self.condition.names <= self.names

    @property
    def doubted_names(self) -> set[str]:
        return {name for name, _ in self.values} | (self.condition.names - self.names)

    def see(self, params: Params, domains: Mapping[str, Domain]) -> None:
        self.names.update(params)
        self.values = [
            (name, value)
            for name, value in self.values
            if name not in params or not self._allows(name, value, params[name], domains.get(name))
        ]

    def _allows(self, name: str, value: Value, taken: Value, domain: Domain | None) -> bool:
        offered = domain.values if domain else [taken]
        if domain and value in domain.rare:
            return True
        is_stretched = domain and domain.stretches_to and self._sizes_stretch
        if is_stretched and type(value) is int and value > int(taken):
            return True
        if isinstance(offered, range):
            self._options[name] |= {*offered[:1], *offered[-1:]}
            return not isinstance(value, str) and value % 1 == 0 and int(value) in offered
        self._options[name] |= {o.casefold() if isinstance(o, str) else o for o in offered}
        if domain is None and type(taken) in (int, float):
            # Nothing says which numbers a fact may come to, so any is allowed once it has varied.
            self._noted[name].add(taken)
            if len(self._noted[name]) > 1 and not isinstance(value, str):
                return True
        return value in self._options[name]

    def messages(self) -> Iterator[str]:
        for name, value in self.values:
            words = [each for each in self._options[name] if isinstance(each, str)]
            numbers = sorted(each for each in self._options[name] if not isinstance(each, str))
            if words:
                hint = suggestion(str(value), words)
            elif all(isinstance(each, bool) for each in numbers):
                hint = "it is true or false"
            else:
                hint = f"its values lie from {numbers[0]} to {numbers[-1]}"
            yield f"{name} is never {value!r} (in the condition {self.condition.text!r}): {hint}"


def may_be_shipped(name: str) -> bool:
    """Whether a shipped operator could have such a choice, going by the words in its code."""
    return {*_WORD.findall(name.casefold())} <= _shipped_words()


@functools.cache
def _shipped_words() -> set[str]:
    files = Path(ops.__file__).parent.rglob("*.py")
    return {word for path in files for word in _WORD.findall(path.read_text("utf-8").casefold())}


def _choices_up_to(
    names: set[str], operators: Operators, op: str, index: int, valid: bool
) -> tuple[Params, dict[str, Domain]]:
    """Stops the draw once it has these names, which is mostly long before it makes its tensors."""
    taken: Params = {}
    domains: dict[str, Domain] = {}

    def steer(name: str, domain: Domain, value: Value) -> Value:
        domains[name] = domain
        return value

    def watch(params: Params) -> None:
        nonlocal taken
        if names <= (taken := params).keys():
            raise AbandonedError

    with contextlib.suppress(AbandonedError):
        draw_case(operators, op, (0, index), valid, watch=watch, steer=steer)
    return taken, domains


def impossible_values(
    condition: Condition,
    operators: Operators,
    kinds: Iterable[tuple[str, bool]],
    others: Iterable[Params] = (),
    sizes_stretch: bool = True,
) -> list[str]:
    """A message for each value that its choice never takes. Raises InputError for a wrong name.

    `kinds` has each operator whose cases count, and whether those are its valid ones. `others` are
    the params of cases that are not drawn; where there are any, their names alone count. Unless
    `sizes_stretch`, as they do in the large cases, a size has only its usual values.
    """
    doubts = _Doubts(condition, sizes_stretch)
    for params in others:
        doubts.see(params, {})
    if doubts.names:
        condition.check_names(doubts.names)
    shown: dict[tuple[str, bool], set[str]] = {kind: set() for kind in kinds}
    draws = 0
    for index in itertools.count():
        if index == _GLANCE and all(op in shipped_operators() for op, _ in shown):
            # To sample every operator for a name takes long, and most typos are no word of theirs.
            condition.check_names(doubts.names | {*filter(may_be_shipped, condition.names)})
        if index >= _GLANCE and not doubts.lacks_names:
            doubted = doubts.doubted_names
            shown = {kind: names for kind, names in shown.items() if names & doubted}
        if not shown or (index >= SAMPLE and (doubts.lacks_names or draws >= _THOROUGH)):
            break
        for (op, valid), names in shown.items():
            if not doubts.values and not doubts.lacks_names:
                return []
            params, domains = _choices_up_to(doubts.doubted_names, operators, op, index, valid)
            doubts.see(params, domains)
            names.update(params)
            draws += index >= _GLANCE
    condition.check_names(doubts.names)
    return list(doubts.messages())


def check_condition(
    condition: Condition | None,
    operators: Operators,
    kinds: Iterable[tuple[str, bool]],
    others: Iterable[Params] = (),
    sizes_stretch: bool = True,
) -> None:
    """For the command line, where an impossible value is an error too."""
    if condition:
        for message in impossible_values(condition, operators, kinds, others, sizes_stretch):
            raise InputError(message)
