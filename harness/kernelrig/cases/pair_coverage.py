"""How many pairs of an operator's choices a suite reaches."""

from dataclasses import dataclass, replace

from kernelrig.cases.draw import draw_case
from kernelrig.cases.select import draw_cases
from kernelrig.cases.suite import Suite
from kernelrig.choices.pairs import Pairs
from kernelrig.ops import Operator


@dataclass(frozen=True)
class PairCoverage:
    cases: int
    reached: int
    missed: list[str]


def pair_coverage(suite: Suite, op: Operator, probes: int) -> PairCoverage:
    """The probes are cases that the suite lacks, so they can prove a pair that it never met.

    What is `off_spec` is only sampled, so its pairs do not count.
    """
    pairs, cases = Pairs(), 0
    for case in draw_cases(replace(suite.without_extras, ops=(op,), pairs=suite.pairs)):
        assert case.origin
        _, domains = draw_case(suite.operators, op.name, case.origin, suite.valid, case.params)
        if not case.params.get("off_spec"):
            pairs.add(case.params, domains)
        cases += 1
    reached = pairs.reached
    for index in range(suite.cases, suite.cases + probes):
        case, domains = draw_case(
            suite.operators, op.name, (suite.seed, index), suite.valid, op.on_spec
        )
        pairs.add(case.params, domains)
    missed = (
        sorted(f"{name} = {at}" for name, at in pair)
        for pair in pairs.feasible - reached
        if all(op.on_spec.get(name, at) == at for name, at in pair)
    )
    return PairCoverage(cases, len(reached), sorted(map(" with ".join, missed)))
