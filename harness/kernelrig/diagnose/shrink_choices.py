"""Making a failing case smaller by drawing it again with plainer choices."""

import contextlib
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator

from kernelrig.cases.case import Case
from kernelrig.cases.draw import draw_case
from kernelrig.cases.recipes import Drawn, Recipe
from kernelrig.choices import Params, Value
from kernelrig.choices.record import ANY_SIZE, Budget, Domain
from kernelrig.diagnose.carried_values import Carried, at_either_end, at_the_wrong_element
from kernelrig.diagnose.trials import Experiment, Shrinking, input_elements
from kernelrig.errors import InputError
from kernelrig.results.bug_report import Failure
from kernelrig.tflite.work import steps_of

_FIXED, _ZERO_POINT = ("dtype", "flaw"), "zero_point"
_TINY, _SMALL, _LARGE = 8, 64, 8192
"""Input elements."""
_RUNS_FOR_CARRYING = 60
_MAX_OPTIONS = 12
_QUICK_STEPS = 2_000_000
"""Fewer elements can mean far more work, as when a long kernel becomes half as long."""

_Carry = Callable[[Failure, Case, Recipe], Iterable[Carried]]
_Draw = tuple[Case, dict[str, Domain]]


def shrink_choices(
    shrinking: Shrinking, likely: Collection[str], is_allowed: Callable[[Params], bool]
) -> Experiment[None]:
    """`likely` are the choices that the failure probably needs."""
    if drawn := drawn_again(shrinking.best.failure.case):
        yield from _Shrinker(*drawn, shrinking, is_allowed).shrink(likely)


def drawn_again(case: Case) -> tuple[_Draw, Collection[str]] | None:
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


def _is_numeric(domain: Domain) -> bool:
    values = domain.values
    return isinstance(values, range) or not any(isinstance(v, str | bool) for v in values)


def _ordered(domain: Domain) -> list[Value]:
    """The options, plainest first."""
    options = list(dict.fromkeys(domain.values))
    return sorted(options, key=lambda each: abs(float(each))) if _is_numeric(domain) else options


def _weight(drawn: _Draw) -> tuple[float, ...]:
    """Every step lowers it, so shrinking ends."""
    case, domains = drawn
    elements = sum(abs(tensor.size) for graph in case.graph.graphs for tensor in graph.tensors)
    numbers, options = 0.0, 0
    for name, domain in domains.items():
        value = case.params[name]
        # A number's place among its options would rise when a change adds smaller ones.
        if _is_numeric(domain):
            numbers += abs(float(value))
        else:
            options += _ordered(domain).index(value)
    return elements * max(1, len(case.draft.inputs)), len(case.graph.inputs), options, numbers


class _Shrinker:
    def __init__(
        self,
        drawn: _Draw,
        beyond: Collection[str],
        shrinking: Shrinking,
        is_allowed: Callable[[Params], bool],
    ) -> None:
        self._beyond = beyond
        self._case, self._domains = drawn
        self._weight = _weight(drawn)
        self._shrinking, self._is_allowed = shrinking, is_allowed
        assert self._case.origin
        self._origin = self._case.origin
        self._carry: _Carry | None = None
        self._tried: set[tuple[object, ...]] = set()

    def shrink(self, likely: Collection[str]) -> Experiment[None]:
        others = {name: each for name, each in self._domains.items() if name not in likely}
        plain = {name: _plainest(domain) for name, domain in others.items() if name not in _FIXED}
        numbers = {name: value for name, value in plain.items() if type(value) is int}
        yield from self._takes_any([plain, numbers])
        while (yield from self._pass(self._lower)) or (yield from self._lower_together()):
            pass
        # A failure that needs certain values is lost by chance when a smaller case has others.
        if input_elements(self._case) > _TINY:
            self._shrinking.most_runs = self._shrinking.runs + _RUNS_FOR_CARRYING
            yield from self._carry_one_element()
        if input_elements(self._case) > _SMALL:
            self._carry = at_either_end
            while (yield from self._pass(self._halve)):
                pass

    def _carry_one_element(self) -> Experiment[None]:
        self._carry, params = at_the_wrong_element, self._case.params
        numbers = (
            n for n in self._domains if type(params[n]) is int and not n.endswith(_ZERO_POINT)
        )
        if (yield from self._takes({name: _plainest(self._domains[name]) for name in numbers})):
            yield from self._pass(self._lower)

    def _takes_any(self, options: Iterable[Params]) -> Experiment[bool]:
        """Makes the first of these changes that keeps the failure."""
        for changes in options:
            if (yield from self._takes(changes)):
                return True
        return False

    def _takes(self, changes: Params) -> Experiment[bool]:
        case = self._case
        given = {**case.params, **changes}
        if self._shrinking.is_spent or (key := (self._carry, *given.items())) in self._tried:
            return False
        self._tried.add(key)
        most_steps = max(_QUICK_STEPS, steps_of(case.graph))
        try:
            drawn = draw_case(
                *(case.operators, case.op, self._origin, case.valid, given),
                steer=_plainly,
                beyond=self._beyond,
                budget=Budget(ANY_SIZE, 8 * most_steps),
            )
        except InputError:
            return False
        params, weight = drawn[0].params, _weight(drawn)
        same_kind = all(params.get(name) == case.params.get(name) for name in _FIXED)
        is_lighter = weight < self._weight and steps_of(drawn[0].graph) <= most_steps
        if not same_kind or not is_lighter or not self._is_allowed(params):
            return False
        recipe = Drawn(case.op, self._origin, case.valid, params, self._beyond)
        for smaller, made_by in self._with_values(drawn[0], recipe):
            if (yield from self._shrinking.fails(smaller, made_by)):
                (self._case, self._domains), self._weight = drawn, weight
                return True
        return False

    def _with_values(self, drawn: Case, recipe: Recipe) -> list[tuple[Case, Recipe]]:
        """A zero point travels with the values, so then it must not have been changed."""
        if not self._carry:
            return [(drawn, recipe)]
        before, after = self._case.params, drawn.params
        if any(after.get(n, v) != v for n, v in before.items() if n.endswith(_ZERO_POINT)):
            return []
        carried = self._carry(self._shrinking.best.failure, drawn, recipe)
        return [(each.applied_to(drawn), each) for each in carried]

    def _pass(self, step: Callable[[str], Experiment[None]]) -> Experiment[bool]:
        before = self._weight
        # The largest sizes go first, since every later trial is then quicker.
        for name in sorted(self._domains, key=lambda name: not self._is_large(name)):
            if name in self._domains and name not in _FIXED:
                yield from step(name)
        return self._weight < before

    def _is_large(self, name: str) -> bool:
        return bool(self._domains[name].stretches_to) and int(self._case.params[name]) > _LARGE

    def _lower(self, name: str) -> Experiment[None]:
        domain, value = self._domains[name], self._case.params[name]
        if not isinstance(domain.values, range):
            options = _ordered(domain)
            # In a case that is not small yet, a later option may make a smaller one too.
            is_small = input_elements(self._case) <= _TINY
            options = options[: options.index(value) if is_small else _MAX_OPTIONS]
            yield from self._takes_any({name: option} for option in options if option != value)
            return
        low, high = int(_plainest(domain)), int(value)
        for guess in _guesses(low, high):
            if (yield from self._takes({name: guess})):
                high = guess
                break
            low = guess
        while abs(high - low) > max(1, (high > _LARGE) * high // 8):
            middle = (low + high) // 2
            is_taken = yield from self._takes({name: middle})
            low, high = (low, middle) if is_taken else (middle, high)

    def _halve(self, name: str) -> Experiment[None]:
        domain, value = self._domains[name], self._case.params[name]
        if type(value) is int and input_elements(self._case) > _SMALL:
            smaller = (each for each in (_plainest(domain), value // 2) if each in domain.values)
            yield from self._takes_any({name: each} for each in smaller)

    def _lower_together(self) -> Experiment[bool]:
        """For a failure that needs two choices to be equal, or a fixed distance apart."""
        params = self._case.params
        spare = {
            name: int(params[name]) - int(_plainest(domain))
            for name, domain in self._domains.items()
            if type(params[name]) is int and int(params[name]) > int(_plainest(domain))
        }
        return self._takes_any(
            {name: int(params[name]) - step for name in pair}
            for pair in itertools.combinations(spare, 2)
            for step in dict.fromkeys((min(spare[name] for name in pair), 1))
        )


def _guesses(low: int, high: int) -> Iterator[int]:
    """The plainest values, those with the same tail of a vector, and a narrow type's limit."""
    way = 1 if high > low else -1
    tails = (low + (high - low) % lanes for lanes in (4, 8, 16, 32) if high > low)
    limit = 1 << max(high - 1, 1).bit_length() - 1
    limits = (limit - 1, limit) if high > _SMALL and limit > low else ()
    guesses = sorted({low, low + way, *tails, *limits}, key=lambda guess: abs(guess - low))
    return (guess for guess in guesses if abs(guess - low) < abs(high - low))
