"""The verdict on an outcome."""

import numpy as np

from kernelrig.cases.case import Case, Steps
from kernelrig.judge.compare import Difference, MisshapenError, as_arrays, differences
from kernelrig.judge.fills import explain_fills
from kernelrig.judge.pattern import shape_of
from kernelrig.judge.variants import matching_variants
from kernelrig.judge.verdict import Judgement
from kernelrig.link.outcome import Outcome
from kernelrig.numerics import Arithmetic
from kernelrig.ops.evaluate import bounds


def judge(case: Case, outcome: Outcome, arithmetic: Arithmetic) -> Judgement:
    if outcome.ending == "crash" or outcome.ending == "hang":
        return Judgement(outcome.ending, outcome.detail)
    if outcome.damage:
        return Judgement("memory", outcome.damage)
    if outcome.fills_differ:
        return Judgement("memory", explain_fills(case, outcome))
    if outcome.ending == "no-room":
        return Judgement("skipped", outcome.detail)
    if not case.valid:
        if outcome.ending == "refused" or any(outcome.statuses):
            return Judgement("exact")
        flaw = f" ({case.params['flaw']})" if "flaw" in case.params else ""
        return Judgement("accepted", f"an invalid model{flaw} was not refused")
    if outcome.ending == "refused":
        return Judgement("refused", f"a valid model was refused {outcome.detail}")
    if outcome.ending == "misshapen":
        return Judgement("mismatch", outcome.detail)
    for step, (status, right) in enumerate(zip(outcome.statuses, case.statuses, strict=False)):
        if status != right:
            return Judgement("mismatch", f"step {step} returned status {status} and not {right}")
    try:
        return _by_values(case, as_arrays(case, outcome.outputs), arithmetic)
    except MisshapenError as error:
        return Judgement("mismatch", str(error))


def _by_values(case: Case, actual: Steps, arithmetic: Arithmetic) -> Judgement:
    found = differences(case, case.expected(arithmetic), actual)
    if not found:
        return Judgement("exact")
    beyond = _beyond_bounds(case, found, arithmetic)
    parts = [(beyond or found)[0].describe(), shape_of(case, beyond or found)]
    if len(found) > 1:
        parts.append(f"{len(found)} outputs differ in all")
    if not beyond:
        parts.append("all are within the operator's error bound")
    parts.append(matching_variants(case, actual, arithmetic))
    if case.golden == "reference" and not case.has_our_goldens:
        parts.append(_why_not_ours(case))
    return Judgement("mismatch" if beyond else "close", "; ".join(filter(None, parts)))


def _why_not_ours(case: Case) -> str:
    for node in case.graph.all_nodes:
        if node.op not in case.operators:
            return f"to check the stored golden too, give the --suite that defines {node.op}"
    return "the stored golden is not what this kernelrig's reference computes"


def _beyond_bounds(case: Case, found: list[Difference], arithmetic: Arithmetic) -> list[Difference]:
    """A bound is derived for one operator on exact inputs, so no longer model has one."""
    ops = [case.operators.get(node.op) for node in case.graph.all_nodes]
    if len(ops) != 1 or ops[0] is None or ops[0].bound is None:
        return found
    by_step = list(bounds(case.draft, case.operators, arithmetic))

    def within(difference: Difference) -> bool:
        bound = by_step[difference.step].get(case.graph.outputs[difference.output], np.zeros(()))
        with np.errstate(all="ignore"):
            error = np.abs(difference.actual.astype(np.float64) - difference.expected)
        return bool(np.all(~difference.wrong | (error <= bound) & (bound > 0)))

    return [each for each in found if not within(each)]
