"""Guided search: varying the cases that reached new code, towards branches not yet taken."""

import hashlib
import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kernelrig.cases.draw import draw_case
from kernelrig.cases.folder import read_description
from kernelrig.cases.recipes import Recipe
from kernelrig.cases.selection import Selection
from kernelrig.cases.suite import Suite
from kernelrig.cases.varied import Varied
from kernelrig.choices import Params, Value
from kernelrig.choices.edits import edits_text, parse_edits
from kernelrig.choices.record import Domain
from kernelrig.coverage.reached import Lead
from kernelrig.errors import InputError
from kernelrig.results.folder import MAX_FAILURE_FOLDERS
from kernelrig.results.recorder import Recorder
from kernelrig.targets.target import BaseTarget

_VARIED_FOR_A_DRAWN_CASE = 4
_LARGEST_SIZE = 1100
_MOST_EDITS = 32


class _Parent(NamedTuple):
    op: str
    origin: tuple[int, int]
    params: Params
    domains: dict[str, Domain]
    """Of the choices that have more than one option."""
    sizes: tuple[str, ...]


class GuidedSearch:
    """Reads the recorder as the run goes on, so each recipe depends on the results so far."""

    def __init__(
        self, recorder: Recorder, target: BaseTarget, suite: Suite, selection: Selection, shard: int
    ) -> None:
        self._recorder, self._target, self._operators = recorder, target, suite.operators
        self._selection = selection
        self._random = random.Random(f"{suite.seed}/{shard}")
        self._numbers = itertools.count()
        self._parents: dict[str, _Parent | None] = {}
        self._leads: list[tuple[_Parent, Lead]] = []
        self._weights: list[float] = []
        self._kept = 0

    def among(self, drawn: Iterable[Recipe]) -> Iterator[Recipe]:
        """Drawn cases go on too, since they reach what is far from every case that was kept."""
        tally = self._recorder.tallies[self._target.name]
        for recipe in drawn:
            yield recipe
            self._follow_results()
            for _ in range(_VARIED_FOR_A_DRAWN_CASE if self._leads else 0):
                ((parent, lead),) = self._random.choices(self._leads, cum_weights=self._weights)
                # A varied case can be replayed only from its folder, so each failure gets one.
                if tally.failed[parent.op] < MAX_FAILURE_FOLDERS:
                    yield self._varied(parent, lead.constants)

    def _follow_results(self) -> None:
        name = self._target.name
        if self._kept == len(self._recorder.corpus[name]):
            return
        self._kept = len(self._recorder.corpus[name])
        leads = ((self._parent(lead.case), lead) for lead in self._recorder.reached[name].leads())
        self._leads = [(parent, lead) for parent, lead in leads if parent]
        # The branch that was reached last is the likeliest to be a step on the way to more.
        ages = range(len(self._leads), 0, -1)
        self._weights = list(itertools.accumulate(1 / age for age in ages))

    def _parent(self, name: str) -> _Parent | None:
        if name not in self._parents:
            folder = self._recorder.corpus[self._target.name].get(name)
            self._parents[name] = None
            if folder and (case := read_description(folder)).origin and case.valid:
                try:
                    _, domains = draw_case(self._operators, case.op, case.origin, given=case.params)
                except InputError:
                    return None
                sizes = tuple(name for name, domain in domains.items() if domain.stretches_to)
                free = {n: d for n, d in domains.items() if n in sizes or len(d.values) > 1}
                self._parents[name] = _Parent(case.op, case.origin, case.params, free, sizes)
        return self._parents[name]

    def _varied(self, parent: _Parent, constants: Sequence[int]) -> Varied:
        chance, given, origin = self._random, dict(parent.params), parent.origin
        tensors = [name.removesuffix("_values") for name in given if name.endswith("_values")]
        for _ in range(chance.choice((1, 1, 1, 2, 2, 3))):
            kind = chance.random()
            if kind < 0.05:
                origin = origin[0], chance.randrange(1 << 30)
            elif kind < 0.5 and tensors:
                name = f"{chance.choice(tensors)}_edits"
                given[name] = self._edits(str(given.get(name, "")), constants)
            elif parent.domains:
                name, domain = chance.choice([*parent.domains.items()])
                given[name] = self._option(domain, given.get(name, 0), constants)
        text = ascii((next(self._numbers), given)).encode()
        selection = self._selection.inside(self._target.conditions.get(parent.op))
        suffix = f"+{hashlib.sha256(text).hexdigest()[:12]}"
        return Varied(parent.op, origin, given, parent.sizes, selection, suffix)

    def _number(self, constants: Sequence[int]) -> int:
        """Mostly one that the code compares with, or a neighbour. The last is the likeliest."""
        chance = self._random
        if not constants or chance.random() < 0.15:
            return chance.randrange(-128, 256)
        constant = chance.choice(constants) if chance.random() < 0.6 else constants[-1]
        return constant * chance.choice((1, 1, 1, -1)) + chance.choice((0, 0, 0, 0, 1, -1))

    def _edits(self, text: str, constants: Sequence[int]) -> str:
        chance, edits = self._random, parse_edits(text)
        position = chance.choice(
            (
                chance.randrange(4),
                chance.randrange(16),
                -1 - chance.randrange(4),
                chance.randrange(4096),
                chance.choice([*edits, 0]) + chance.choice((1, -1)),
            )
        )
        # An optimiser joins tests of neighbouring values into one branch.
        is_run = len(constants) > 1 and chance.random() < 0.25
        run = constants[-chance.randint(2, 5) :] if is_run else [self._number(constants)]
        edits |= dict(enumerate(run, position))
        return edits_text(dict([*edits.items()][-_MOST_EDITS:]))

    def _option(self, domain: Domain, value: Value, constants: Sequence[int]) -> Value:
        chance, options = self._random, domain.values
        if type(value) is int and chance.random() < 0.7:
            number = (
                self._number(constants) if chance.random() < 0.8 else value + chance.choice((1, -1))
            )
            if number in options or 0 < number <= min(domain.stretches_to, _LARGEST_SIZE):
                return number
        return chance.choice(domain.rare if domain.rare and chance.random() < 0.3 else options)
