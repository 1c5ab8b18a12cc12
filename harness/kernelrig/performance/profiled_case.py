"""The one case that `profile` runs: a case folder, or a whole model."""

from pathlib import Path
from typing import NamedTuple

from kernelrig.cases.case import Case
from kernelrig.cases.folder import read_case
from kernelrig.cases.recipes import AtHand
from kernelrig.errors import InputError, RigError
from kernelrig.judge.verdict import UNCOMPARED, Judgement
from kernelrig.model_check.files.load import load_model
from kernelrig.model_check.layers.parts import whole_case
from kernelrig.model_check.layers.trace import trace_model
from kernelrig.ops.registry import Operators
from kernelrig.outcome import Outcome
from kernelrig.results.explanation import explain
from kernelrig.run import Run


class ProfiledCase(NamedTuple):
    case: Case
    why_unchecked: str | None = None
    """Given if it has no golden to compare with."""

    def run(self, run: Run) -> tuple[Outcome, Judgement]:
        """On the run's one target. Raises RigError if the case could not be run."""
        case, (target,) = self.case, run.plan.targets.values()
        with run.crew(target) as crew:
            judgement, outcome, _ = crew.trial(AtHand(case))
        if crew.error:
            raise crew.error
        if (
            self.why_unchecked
            and outcome
            and not (outcome.stop or outcome.damage or outcome.fills_differ)
        ):
            return outcome, Judgement("unchecked", remark=self.why_unchecked)
        if judgement.verdict in UNCOMPARED or not outcome:
            raise RigError(f"{target.name} cannot run {case.id}: {explain(judgement)}")
        has_floats = any(tensor.type == "float32" for tensor in case.graph.tensors)
        is_chain = not case.graph.has_independent_nodes
        if judgement.verdict == "mismatch" and has_floats and is_chain and not outcome.stop:
            why = "it differs from the golden, as fair rounding in float layers may make it"
            return outcome, Judgement("unchecked", remark=f"{why}: `kernelrig model` decides that")
        return outcome, judgement


def profiled_case(source: Path, operators: Operators) -> ProfiledCase:
    if not source.exists():
        raise InputError(f"there is no {source}: give a case folder or a .tflite model")
    if source.is_dir():
        if not (case := read_case(source, operators)).valid:
            raise InputError(f"{source} is an invalid case, which a kernel should never run")
        return ProfiledCase(case)
    trace = trace_model(load_model(source), operators, (), 0, None)
    why = f"layer {min(trace.gaps)} has no reference" if trace.gaps else None
    return ProfiledCase(whole_case(trace), why)
