"""Judging the whole model, given how its layers did alone."""

from collections.abc import Sequence
from dataclasses import replace

from kernelrig.cases.case import Case
from kernelrig.cases.recipes import AtHand
from kernelrig.judge.compare import as_arrays
from kernelrig.judge.decide import judge
from kernelrig.judge.facts import WrongValues
from kernelrig.judge.verdict import FAILURES, Judgement
from kernelrig.model_check.files.load import is_tied
from kernelrig.model_check.layers.layer_choices import with_choices
from kernelrig.model_check.layers.parts import layer_case, prefix_case
from kernelrig.model_check.layers.trace import Trace
from kernelrig.ops.evaluate import Values
from kernelrig.outcome import Outcome
from kernelrig.results.bug_report import Failure
from kernelrig.results.explanation import explain
from kernelrig.workers.crew import Crew

_PASSES = ("exact", "close")


def follow(crew: Crew, trace: Trace) -> list[Values] | Judgement:
    """Feeds each layer what the device gave for those before it.

    No error bound holds for a whole float model, but this is what it must equal bit for bit.
    """
    nodes = trace.model.graph.nodes
    if trace.aborts or any(map(is_tied, nodes)):
        return Judgement("unchecked", remark="not all of its layers can run alone")
    values = [dict(each) for each in trace.values]
    for index, node in enumerate(nodes):
        case = layer_case(trace, index, values)
        judgement, outcome, _ = crew.trial(AtHand(with_choices(case)))
        is_known = judgement.verdict == "mismatch" and (judgement.known or judgement.upstream)
        if not (outcome and (judgement.verdict in _PASSES or is_known)):
            verdict = judgement.verdict if judgement.verdict in FAILURES else "unchecked"
            why = f"layer {index} is {judgement.verdict} on the device's values"
            return Judgement(verdict, remark=f"{why}: {explain(judgement)}")
        for step, arrays in zip(values, as_arrays(case, outcome.outputs), strict=True):
            step.update(zip(node.outputs, arrays, strict=True))
    return values


def is_as_followed(
    crew: Crew, trace: Trace, whole: Case, outcome: Outcome, followed: Sequence[Values]
) -> bool:
    outputs = tuple(tuple(step[t] for t in trace.model.graph.outputs) for step in followed)
    given = replace(whole, golden="given", stored_outputs=outputs)
    return judge(given, outcome, crew.target.arithmetic).verdict == "exact"


def rejudged(
    crew: Crew, trace: Trace, whole: Case, outcome: Outcome, first: Judgement
) -> tuple[Judgement, Sequence[Values]]:
    """For a whole model that differs, some of whose layers are only close."""
    followed = follow(crew, trace)
    # The pattern of a difference that many layers have shaped says nothing.
    if isinstance(facts := first.facts, WrongValues):
        facts = WrongValues(
            replace(facts.place, region=None), facts.bits, facts.expected, facts.actual
        )
    if isinstance(followed, Judgement):
        remark = f"some layers are only close, and {followed.remark}"
        return Judgement(followed.verdict, facts, remark), ()
    if not is_as_followed(crew, trace, whole, outcome, followed):
        return first, followed
    remark = "it is just what its layers give one after another, each within its bound"
    return Judgement("close", facts, remark), followed


def shortest_failing_prefix(
    crew: Crew, trace: Trace, followed: Sequence[Values]
) -> tuple[int, Failure] | None:
    """By bisection. None if even the longest passes, once it is written anew."""
    nodes = trace.model.graph.nodes

    def failure(length: int) -> Failure | None:
        case = prefix_case(trace, length)
        if not case.graph.outputs:
            return None
        if followed:
            # The case may have its own copy of a tensor, but at the same place.
            places = zip(case.graph.nodes, nodes, strict=False)
            own = {a: b for x, y in places for a, b in zip(x.outputs, y.outputs, strict=True)}
            outputs = tuple(tuple(step[own[t]] for t in case.graph.outputs) for step in followed)
            case = replace(case, golden="given", stored_outputs=outputs)
        judgement, outcome, _ = crew.trial(AtHand(case))
        fails = judgement.verdict in FAILURES
        return Failure(case, judgement, outcome) if fails and outcome else None

    low, high = 0, len(nodes)
    found = failure(high)
    while found and high - low > 1:
        middle = (low + high) // 2
        if shorter := failure(middle):
            high, found = middle, shorter
        else:
            low = middle
    return (high, found) if found else None
