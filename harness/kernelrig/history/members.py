"""Which finding a failing case belongs to."""

from collections.abc import Iterable

from kernelrig.choices.condition import parse_condition
from kernelrig.errors import InputError
from kernelrig.results.record import Finding, Result


def concerns(finding: Finding, target: str, op: str) -> bool:
    return finding.target == target and op in (finding.op, *(each.op for each in finding.also))


def finding_of(result: Result, findings: Iterable[Finding]) -> Finding | None:
    """Of findings that concern its target and operator.

    One that names the case comes first. Next is one that suspects the function in which the case
    stopped, since two bugs may have conditions that overlap, and then one whose condition holds.
    """
    fits = [(_fit(result, each), each) for each in findings]
    best, finding = max(fits, key=lambda pair: pair[0], default=(0, None))
    return finding if best else None


def _fit(result: Result, finding: Finding) -> int:
    """0 if the case cannot be the finding's."""
    ways = [(finding.op, finding.first, finding.dtypes or (finding.dtype,), finding.where)]
    ways += [(each.op, each.first, each.dtypes, each.where) for each in finding.also]
    for op, first, dtypes, where in ways:
        if op != result.op:
            continue
        if first == result.id or result.id in finding.claims:
            return 5
        if result.dtype in dtypes and result.verdict in (finding.verdicts or (finding.verdict,)):
            condition = where or (finding.condition if op == finding.op else None)
            fit = 2 * _holds(condition, result) if condition else 1
            return fit and fit + 2 * _stopped_at_a_suspect(result, finding)
    return 0


def _stopped_at_a_suspect(result: Result, finding: Finding) -> bool:
    site = (result.facts or {}).get("site")
    function = site.get("function") if isinstance(site, dict) else None
    return any(each.function == function for each in finding.suspects)


def _holds(condition: str, result: Result) -> bool:
    try:
        return parse_condition(condition).holds({"dtype": result.dtype, **result.params})
    except InputError:
        # A later kernelrig may have written it.
        return False
