"""What an operator offers to be stretched or patterned. It lists no choices, so draws show them."""

from collections.abc import Iterator

from kernelrig.cases.draw import draw_case
from kernelrig.choices.record import Domain
from kernelrig.ops.registry import Operators

_DRAWS_FOR_SIZES, _DRAWS_FOR_PATTERNS = 72, 20


def _domains(operators: Operators, op: str, draws: int) -> Iterator[tuple[str, str, Domain]]:
    """Always from one seed, so that every seed gets the same kinds of case."""
    for index in range(draws):
        case, domains = draw_case(operators, op, (0, index))
        yield from ((case.dtype, name, domain) for name, domain in domains.items())


def offered_sizes(operators: Operators, op: str) -> dict[str, int]:
    """The most to which each size may be stretched, by its name."""
    found = _domains(operators, op, _DRAWS_FOR_SIZES)
    return dict(sorted((name, d.stretches_to) for _, name, d in found if d.stretches_to))


def offered_patterns(operators: Operators, op: str) -> list[tuple[str, str, str]]:
    """Each type, with the name of a choice and a rare option that it has in that type."""
    found = _domains(operators, op, _DRAWS_FOR_PATTERNS)
    return sorted({(dtype, name, str(rare)) for dtype, name, d in found for rare in d.rare})
