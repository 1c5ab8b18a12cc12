"""How many pairs of an operator's choices a suite reaches."""

from dataclasses import dataclass, replace

from kernelrig.cases.draw import draw_case
from kernelrig.cases.select import draw_cases
from kernelrig.cases.suite import Suite
from kernelrig.choices.pairs import Pairs
from kernelrig.ops import Operator


@dataclass(frozen=True)
class Coverage:
    cases: int
    reached: int
    missed: list[str]


def pair_coverage(suite: Suite, op: Operator, probes: int) -> Coverage:
    """The probes are cases that the suite lacks, so they can prove a pair that it never met."""
    pairs, cases = Pairs(), 0
    for case in draw_cases(replace(suite, ops=(op,))):
        assert case.origin
        _, domains = draw_case(suite.operators, op.name, case.origin, suite.valid, case.params)
        pairs.add(case.params, domains)
        cases += 1
    reached = pairs.reached
    for index in range(suite.cases, suite.cases + probes):
        case, domains = draw_case(suite.operators, op.name, (suite.seed, index), suite.valid)
        pairs.add(case.params, domains)
    missed = (sorted(f"{name} = {at}" for name, at in pair) for pair in pairs.feasible - reached)
    return Coverage(cases, len(reached), sorted(map(" with ".join, missed)))
