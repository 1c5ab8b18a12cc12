"""Cases that between them hold every feasible pair of an operator's choices."""

import itertools
from collections.abc import Iterator

from kernelrig.cases.case import Case
from kernelrig.cases.draw import draw_case
from kernelrig.cases.recipes import Drawn
from kernelrig.cases.suite import Suite
from kernelrig.choices.pairs import Pairs
from kernelrig.choices.record import Params, Steer

MAX_DRAWS = 5_000
"""For one operator. Only one whose options differ from draw to draw would need more."""
_MOST_OFF_SPEC = 6

_Attempt = tuple[Params | None, Steer | None]


def pair_cases(suite: Suite, op: str) -> Iterator[tuple[Case, Drawn]]:
    """Each case holds a pair that the earlier ones missed. They come in one fixed order.

    Pairs would make many cases `off_spec`. After the first few, each gives way to its twin that
    keeps to the specification, and so still holds the pairs of its other choices.
    """
    pairs, off_spec = Pairs(), 0
    for number, (given, steer) in enumerate(itertools.islice(_attempts(pairs), MAX_DRAWS), 1):
        origin = suite.seed, -number
        case, domains = draw_case(suite.operators, op, origin, suite.valid, given, steer=steer)
        if not pairs.add(case.params, domains):
            continue
        recipe = Drawn(op, origin, suite.valid, case.params)
        if case.params.get("off_spec") and (off_spec := off_spec + 1) > _MOST_OFF_SPEC:
            twin = {**case.params, **suite.operators[op].on_spec}
            recipe = recipe._replace(given=twin, suffix="-on-spec")
            case = recipe.make(suite.operators)
        yield case, recipe


def _attempts(pairs: Pairs) -> Iterator[_Attempt]:
    """Expects each draw to be added to `pairs` before it is asked for the next."""
    yield None, None
    yield from _follow_leads(pairs)
    for guess in pairs.guesses():
        yield guess.route, pairs.steer(guess)
        yield from _follow_leads(pairs)


def _follow_leads(pairs: Pairs) -> Iterator[_Attempt]:
    for lead in pairs.leads():
        # A free draw reaches more new pairs than one that retraces an old one, but may go astray.
        yield None, pairs.steer(lead)
        if pairs.is_open(lead):
            yield lead.route, pairs.steer(lead)
