"""Making a failing case smaller by drawing it again with plainer choices."""

import contextlib
import itertools
from collections.abc import Callable, Collection, Iterator

from kernelrig.cases.case import Case
from kernelrig.cases.draw import draw_case
from kernelrig.cases.recipes import Drawn
from kernelrig.choices import Params, Value
from kernelrig.choices.record import Domain
from kernelrig.diagnose.trials import MAX_RUNS, Trials, input_elements
from kernelrig.errors import InputError

_FIXED = ("dtype", "flaw")
_RUNS = MAX_RUNS * 4 // 5
"""The rest are left for the values."""
_SMALL = 64
_REDRAWS = 6
_MAX_OPTIONS = 12

_Draw = tuple[Case, dict[str, Domain]]


def shrink_choices(case: Case, trials: Trials, suspects: Collection[str]) -> None:
    """`suspects` are the choices that the failure probably needs."""
    if drawn := _drawn_again(case):
        _Shrinker(*drawn, trials).shrink(suspects)


def _drawn_again(case: Case) -> tuple[_Draw, Collection[str]] | None:
    """None unless the case's seed, index and choices still make its very bytes.

    It comes with the names of the choices that must be let beyond their usual ranges for that.
    """
    if not case.origin or case.op not in case.operators:
        return None
    for beyond in (), tuple(case.params):
        with contextlib.suppress(InputError):
            drawn = draw_case(
                case.operators, case.op, case.origin, case.valid, case.params, beyond=beyond
            )
            if drawn[0].digest == case.digest:
                return drawn, beyond
    return None


def _plainest(domain: Domain) -> Value:
    values = domain.values
    return min(max(0, values[0]), values[-1]) if isinstance(values, range) else _ordered(domain)[0]


def _plainly(name: str, domain: Domain, drawn: Value) -> Value:
    """Steers the choices that a change brings up for the first time."""
    return _plainest(domain)


def _ordered(domain: Domain) -> list[Value]:
    """The options, plainest first."""
    options = list(dict.fromkeys(domain.values))
    if any(isinstance(option, str | bool) for option in options):
        return options
    return sorted(options, key=lambda option: abs(float(option)))


def _weight(drawn: _Draw) -> tuple[int, ...]:
    """Every step lowers it, so shrinking ends."""
    case, domains = drawn
    elements = sum(abs(tensor.size) for graph in case.graph.graphs for tensor in graph.tensors)
    numbers = options = 0
    for name, domain in domains.items():
        value = case.params[name]
        if isinstance(domain.values, range):
            numbers += abs(int(value))
        else:
            options += _ordered(domain).index(value)
    return elements * max(1, len(case.draft.inputs)), len(case.graph.inputs), options, numbers


class _Shrinker:
    def __init__(self, drawn: _Draw, beyond: Collection[str], trials: Trials) -> None:
        self._beyond = beyond
        self._case, self._domains = drawn
        self._weight = _weight(drawn)
        self._trials = trials
        assert self._case.origin
        self._origin = self._case.origin

    def shrink(self, suspects: Collection[str]) -> None:
        others = {name: each for name, each in self._domains.items() if name not in suspects}
        plain = {name: _plainest(domain) for name, domain in others.items() if name not in _FIXED}
        numbers = {name: value for name, value in plain.items() if type(value) is int}
        if not self._takes(plain):
            self._takes(numbers)
        while self._pass(self._lower) or self._lower_together():
            pass
        # A failure that needs certain values is lost by chance when a smaller case has others.
        seed, index = self._origin
        for turn in range(1, _REDRAWS + 1):
            if input_elements(self._case) <= _SMALL:
                return
            self._origin = seed + turn, index
            while self._pass(self._halve):
                pass

    def _takes(self, changes: Params) -> bool:
        self._trials.check_time()
        case = self._case
        if self._trials.runs >= _RUNS:
            return False
        try:
            given = {**case.params, **changes}
            drawn = draw_case(
                case.operators,
                case.op,
                self._origin,
                case.valid,
                given,
                None,
                _plainly,
                self._beyond,
            )
        except InputError:
            return False
        same_kind = all(drawn[0].params.get(name) == case.params.get(name) for name in _FIXED)
        weight = _weight(drawn)
        if not same_kind or weight >= self._weight:
            return False
        recipe = Drawn(case.op, self._origin, case.valid, drawn[0].params, self._beyond)
        if not self._trials.fails(drawn[0], recipe, is_probe=True):
            return False
        (self._case, self._domains), self._weight = drawn, weight
        return True

    def _pass(self, step: Callable[[str], None]) -> bool:
        before = self._weight
        for name in list(self._domains):
            if name in self._domains and name not in _FIXED:
                step(name)
        return self._weight < before

    def _lower(self, name: str) -> None:
        domain, value = self._domains[name], self._case.params[name]
        if not isinstance(domain.values, range):
            # A later option may make a smaller case too.
            options = [option for option in _ordered(domain) if option != value]
            any(self._takes({name: option}) for option in options[:_MAX_OPTIONS])
            return
        low, high = int(_plainest(domain)), int(value)
        for guess in _guesses(low, high):
            if self._takes({name: guess}):
                high = guess
                break
            low = guess
        while abs(high - low) > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if self._takes({name: middle}) else (middle, high)

    def _halve(self, name: str) -> None:
        domain, value = self._domains[name], self._case.params[name]
        if type(value) is int:
            smaller = [each for each in (_plainest(domain), value // 2) if each in domain.values]
            size = input_elements(self._case)
            any(size > _SMALL and self._takes({name: each}) for each in smaller)

    def _lower_together(self) -> bool:
        """For a failure that needs two choices to be equal, or a fixed distance apart."""
        params = self._case.params
        spare = {
            name: int(params[name]) - int(_plainest(domain))
            for name, domain in self._domains.items()
            if type(params[name]) is int and int(params[name]) > int(_plainest(domain))
        }
        return any(
            self._takes({name: int(params[name]) - step for name in pair})
            for pair in itertools.combinations(spare, 2)
            for step in dict.fromkeys((min(spare[name] for name in pair), 1))
        )


def _guesses(low: int, high: int) -> Iterator[int]:
    """The plainest values, then those that leave the same tail of a vector as `high`."""
    way = 1 if high > low else -1
    tails = (low + (high - low) % lanes for lanes in (4, 8, 16, 32) if high > low)
    guesses = sorted({low, low + way, *tails}, key=lambda guess: abs(guess - low))
    return (guess for guess in guesses if abs(guess - low) < abs(high - low))
