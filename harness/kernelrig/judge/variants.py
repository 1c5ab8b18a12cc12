"""Which other arithmetic explains a difference."""

from collections.abc import Collection

from kernelrig.cases.case import Case, Steps
from kernelrig.judge.compare import differences
from kernelrig.numerics import Arithmetic
from kernelrig.numerics.arithmetic import SETTINGS

_FLOAT_SETTINGS = {"multiply_add", "subnormals"}


def settings_of(case: Case) -> set[str]:
    """Without those that its types rule out, since each one doubles the goldens to compute."""
    found: set[str] = set()
    for node in case.graph.all_nodes if case.settings else ():
        settings = set(case.operators[node.op].settings)
        floats = [tensor.type == "float32" for tensor in node.tensors]
        if "rounding" in settings and not any(floats):
            settings -= _FLOAT_SETTINGS
        elif all(floats):
            settings &= _FLOAT_SETTINGS
        found |= settings
    return found


def matching_variants(case: Case, actual: Steps, declared: Arithmetic) -> list[Arithmetic]:
    """A small case often matches several, so all of those with the fewest changes are given."""
    matches: list[Arithmetic] = []
    for other in declared.alternatives(settings_of(case)):
        if matches and _changes(other, declared) > _changes(matches[0], declared):
            break
        if not differences(case, case.expected(other), actual):
            matches.append(other)
    return matches


def _changes(other: Arithmetic, declared: Arithmetic) -> int:
    return len(other.variants ^ declared.variants)


def common(
    suggestions: Collection[frozenset[Arithmetic]], declared: Arithmetic
) -> Arithmetic | None:
    """The fewest changes that include one suggestion for every case."""

    def includes(whole: Arithmetic, part: Arithmetic) -> bool:
        return part.variants ^ declared.variants <= whole.variants ^ declared.variants

    for other in declared.alternatives(SETTINGS):
        if all(any(includes(other, each) for each in options) for options in suggestions):
            return other
    return None
