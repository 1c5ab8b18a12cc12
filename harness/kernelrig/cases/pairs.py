"""Cases that between them hold every feasible pair of an operator's choices."""

import itertools
from collections.abc import Callable, Iterator

from kernelrig.cases.case import Case
from kernelrig.choices.pairs import Pairs
from kernelrig.choices.record import Domain, Params, Steer

MAX_DRAWS = 5_000
"""For one operator. Only one whose options differ from draw to draw would need more."""

Draw = Callable[[int, Params | None, Steer | None], tuple[Case, dict[str, Domain]]]
"""Makes the draw of a number, counted from 1, with some choices given and the rest steered."""
_Attempt = tuple[Params | None, Steer | None]


def pair_cases(draw: Draw) -> Iterator[Case]:
    """Each case holds a pair that the earlier ones missed. They come in one fixed order."""
    pairs = Pairs()
    for number, attempt in enumerate(itertools.islice(_attempts(pairs), MAX_DRAWS), 1):
        case, domains = draw(number, *attempt)
        if pairs.add(case.params, domains):
            yield case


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
