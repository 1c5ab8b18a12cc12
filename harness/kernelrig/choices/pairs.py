"""Which pairs of choices a set of cases has reached, and steering towards the others.

A *point* is one option of a choice, or an end or a named edge of an integer. An integer's points
are relative: `max` is the most that the choices before it allowed. A pair of points is *feasible*
once a draw that had taken one of them was offered the other, which proves that a case can hold
both. A pair that no draw has offered is not counted, whether or not it could be.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from kernelrig.choices.record import Domain, Params, Steer, Value

ChoiceValue = tuple[str, Value]
"""A choice's name, with an option or the name of a boundary."""
Pair = frozenset[ChoiceValue]


@dataclass(frozen=True)
class PairLead:
    """Two points, and choices that may bring them together if they are given."""

    taken: int
    offered: int
    route: Params


def _labels(domain: Domain) -> dict[Value, Value]:
    """From each value that is a point, to its label. One that is two points counts as the first."""
    if domain.rare and len(domain.values) == 1:
        # The choice is there only for its rare options, which have cases of their own.
        return {}
    if not domain.marks:
        return {option: option for option in domain.values}
    labels: dict[Value, Value] = {}
    for place, mark in enumerate(domain.marks):
        if mark in domain.values:
            labels.setdefault(mark, ("min", "max")[place] if place < 2 else f"edge {place - 1}")
    return labels


def _members(points: int) -> Iterator[int]:
    while points:
        yield (lowest := points & -points)
        points ^= lowest


class Pairs:
    """A point is one bit, so that a set of points is an int. A point also pairs with itself."""

    def __init__(self) -> None:
        self._bits: dict[ChoiceValue, int] = {}
        self._offers: dict[tuple[str, Domain], dict[Value, int]] = {}
        self._feasible: defaultdict[int, int] = defaultdict(int)
        self._reached: defaultdict[int, int] = defaultdict(int)
        self._leads: deque[PairLead] = deque()
        self._routes: dict[int, Params] = {}

    def _points(self, name: str, domain: Domain) -> dict[Value, int]:
        if (points := self._offers.get((name, domain))) is None:
            points = self._offers[name, domain] = {
                value: self._bits.setdefault((name, label), 1 << len(self._bits))
                for value, label in _labels(domain).items()
            }
        return points

    def add(self, params: Params, domains: Mapping[str, Domain]) -> bool:
        """Counts a case. Returns whether it reached anything new."""
        taken = 0
        before: dict[str, Value] = {}
        for name, domain in domains.items():
            points = self._points(name, domain)
            for value, offered in points.items():
                if not (taken | offered) & ~self._feasible[offered]:
                    continue
                self._routes[offered] = route = {**before, name: value}
                for other in _members((taken | offered) & ~self._feasible[offered]):
                    self._feasible[offered] |= other
                    self._feasible[other] |= offered
                    self._leads.append(PairLead(other, offered, route))
            taken |= points.get(params[name], 0)
            before[name] = params[name]
        fresh = [point for point in _members(taken) if taken & ~self._reached[point]]
        for point in fresh:
            self._reached[point] |= taken
        return bool(fresh)

    def is_open(self, lead: PairLead) -> bool:
        return not self._reached[lead.offered] & lead.taken

    def leads(self) -> Iterator[PairLead]:
        """Each feasible pair that is still unreached when its turn comes, later finds included."""
        while self._leads:
            if self.is_open(lead := self._leads.popleft()):
                yield lead

    def guesses(self) -> Iterator[PairLead]:
        """Pairs that may yet prove feasible: a way to a point, with one of its choices changed."""
        of_choice: defaultdict[str, int] = defaultdict(int)
        for (name, _), point in self._bits.items():
            of_choice[name] |= point
        tried = set()
        for offered, route in reversed(list(self._routes.items())):
            *earlier, last = route
            for name in earlier:
                for other in _members(of_choice[name]):
                    # A point that rules out a whole choice is tried once, not with each option.
                    absent = not self._feasible[other] & of_choice[last]
                    if self._feasible[other] & offered or (absent and (other, last) in tried):
                        continue
                    tried.add((other, last))
                    yield PairLead(
                        other, offered, {key: route[key] for key in earlier if key != name}
                    )

    def steer(self, lead: PairLead) -> Steer:
        """For one draw: the lead's points, else whichever goes with them and makes most pairs."""
        taken, wanted = 0, lead.taken | lead.offered
        companions = self._feasible[lead.taken] & self._feasible[lead.offered]

        def worth(point: int) -> tuple[bool, bool, int]:
            new_pairs = self._feasible[point] & ~self._reached[point] & (taken | wanted)
            return point & wanted != 0, point & companions == point, new_pairs.bit_count()

        def choose(name: str, domain: Domain, value: Value) -> Value:
            nonlocal taken
            points = self._points(name, domain)
            # The drawn value wins a tie, so that a case is not all boundaries.
            best = worth(points.get(value, 0))
            for option, point in points.items():
                if (score := worth(point)) > best:
                    best, value = score, option
            taken |= points.get(value, 0)
            return value

        return choose

    @property
    def feasible(self) -> set[Pair]:
        return self._named(self._feasible)

    @property
    def reached(self) -> set[Pair]:
        return self._named(self._reached)

    def _named(self, partners: Mapping[int, int]) -> set[Pair]:
        names = {bit: point for point, bit in self._bits.items()}
        return {
            frozenset((names[point], names[other]))
            for point, others in partners.items()
            for other in _members(others)
            if other < point
        }
