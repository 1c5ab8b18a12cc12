"""The record of named choices from which a case is made."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from kernelrig.choices.stream import Stream

Value = bool | int | float | str
Params = Mapping[str, Value]
V = TypeVar("V", bound=Value)


class Domain(NamedTuple):
    """What a choice could have been, given the choices before it."""

    values: Sequence[Value]
    """A range for an integer; otherwise the options as the operator lists them."""
    marks: Sequence[int] = ()
    """For an integer: its two ends, then the edges that the operator names, in range or not."""

    @property
    def edges(self) -> list[int]:
        return [mark for mark in self.marks if mark in self.values]


Steer = Callable[[str, Domain, Any], Any]
"""From a choice's name, its domain and the value drawn, to the value to take."""


class Choices:
    """Makes each choice from a stream of its own, so adding one leaves the others as they were.

    `watch` sees the record after every choice, and may raise to abandon an unwanted case.
    A value in `given` replaces the drawn one if it is an option, or as nearly as its range allows.
    `steer` has the last word on every other choice.
    """

    def __init__(
        self,
        stream: Stream,
        index: int,
        watch: Callable[[Params], None] | None = None,
        given: Params | None = None,
        steer: Steer | None = None,
    ) -> None:
        self.stream = stream / index
        self.params: dict[str, Value] = {}
        self.domains: dict[str, Domain] = {}
        self._turn = index
        self._watch = watch
        self._given = given or {}
        self._steer = steer

    def note(self, name: str, value: V) -> V:
        """Records a fact that follows from the choices, for conditions to use."""
        if name in self.params:
            raise ValueError(f"the choice {name!r} is made twice")
        self.params[name] = value
        if self._watch:
            self._watch(self.params)
        return value

    def _choose(self, name: str, options: Sequence[V], position: int) -> V:
        domain = self.domains[name] = Domain(options if type(options) is range else tuple(options))
        if name in self._given:
            if self._given[name] in options:
                position = options.index(self._given[name])
        elif self._steer:
            steered: V = self._steer(name, domain, options[position])
            return self.note(name, steered)
        return self.note(name, options[position])

    def pick(self, name: str, options: Sequence[V]) -> V:
        """One of `options`, of which the first is the plainest. Repeat one to favour it."""
        return self._choose(name, options, self.stream.named_below(name, len(options)))

    def cycle(self, name: str, options: Sequence[V]) -> V:
        """Each option in turn as the case index rises, so that few cases reach them all."""
        self._turn, position = divmod(self._turn, len(options))
        return self._choose(name, options, position)

    def flag(self, name: str, percent: int = 50) -> bool:
        """At 0 or 100 percent, there is no other option."""
        if not 0 < percent < 100:
            return self._choose(name, (percent > 0,), 0)
        return self._choose(name, (False, True), self.stream.named_below(name, 100) < percent)

    def integer(self, name: str, low: int, high: int, edges: Sequence[int] = ()) -> int:
        """From `low` to `high` inclusive. One draw in three is an end or one of `edges`."""
        domain = self.domains[name] = Domain(range(low, high + 1), (low, high, *edges))
        if name in self._given:
            return self.note(name, min(max(int(self._given[name]), low), high))
        draw, kind = divmod(self.stream.named_below(name, 1 << 96), 3) if low != high else (0, 1)
        if kind:
            value = low + draw % (high - low + 1)
        else:
            special = [low, high, *[edge for edge in edges if low <= edge <= high]]
            value = special[draw % len(special)]
        return self.note(name, self._steer(name, domain, value) if self._steer else value)

    def shape(self, name: str, rank: int, largest: int, max_size: int) -> tuple[int, ...]:
        """Dimensions `<name>_0` and so on, with at most `max_size` elements in all."""
        dims = [1] * rank
        # The axis drawn last gets what room is left, so vary which one that is.
        stream = self.stream / name
        axes = sorted(range(rank), key=lambda axis: (stream / axis).raw(4))
        if self._given:
            # In the order in which they are given, each has the room that it had before.
            places = {given: place for place, given in enumerate(self._given)}
            axes.sort(key=lambda axis: places.get(f"{name}_{axis}", len(places)))
        for axis in axes:
            dims[axis] = self.integer(f"{name}_{axis}", 1, max(1, min(largest, max_size)))
            max_size //= dims[axis]
        return tuple(dims)
