"""A wrong layer as a reproducer that can be shared."""

from dataclasses import replace
from pathlib import Path

from kernelrig.cases.case import Case
from kernelrig.cases.folder import write_case
from kernelrig.cases.recipes import AtHand
from kernelrig.choices.stream import Stream
from kernelrig.errors import InputError, RigError
from kernelrig.judge.verdict import Verdict
from kernelrig.model_check.files.load import describe
from kernelrig.model_check.layers.check import ModelCheck
from kernelrig.model_check.layers.parts import layer_case, separable
from kernelrig.model_check.layers.synthetic import kept_operands, synthetic
from kernelrig.ops.registry import Operators
from kernelrig.results.bug_report import Failure, write_report
from kernelrig.results.ownership import check_cases
from kernelrig.results.recorder import Recorder
from kernelrig.results.replay import replay_command, replay_options
from kernelrig.results.stored import BUG_REPORT
from kernelrig.workers.crew import Crew

_GAINS = (1, 4) * 8
_MAX_KEPT = 32


def check_root(root: Path, operators: Operators) -> None:
    """Raises InputError if a reproducer could replace a case that the user has changed."""
    folders = (*root.glob("*-reproducer"), *root.glob("*/*-reproducer"))
    check_cases(folders, operators, "--export")


def export_first_wrong(crew: Crew, check: ModelCheck, recorder: Recorder, root: Path) -> str:
    """Writes it under `root` only if it still fails in the same way. Returns what became of it."""
    if (wrong := check.first_wrong) is None:
        return "No reproducer was written, since no layer fails alone."
    if wrong not in separable(check.trace):
        why = "the wrong layer has no reference, or cannot run alone"
        return f"No reproducer was written, since {why}."
    layer, verdict = layer_case(check.trace, wrong), check.layers[wrong].verdict
    kept = list(kept_operands(layer))
    if layer.graph.nodes[0].subgraphs or any(tensor.size > _MAX_KEPT for tensor in kept):
        return (
            "No reproducer was written: the layer has a table or subgraph that cannot be made up."
        )
    try:
        failure = _still_failing(crew, layer, verdict)
    except RigError as error:
        return f"No reproducer was written, since the rig failed: {error}"
    if failure is None:
        return (
            f"No reproducer was written: the layer passed with {len(_GAINS)} sets of made-up "
            "weights and inputs. `kernelrig run --like` tries more."
        )
    folder = root / failure.case.id
    write_case(failure.case, folder)
    origin = "Shapes, options, scales and zero points are those of a real layer."
    origin += "\nWeights and inputs are made up."
    origin += "".join(f"\nAn operand {describe(tensor)} is the layer's own." for tensor in kept)
    target = recorder.targets[crew.target.name]
    replay = replay_options(recorder.run, target.name, layer.op)
    write_report(folder, failure, recorder.run, target, replay, [("Origin", origin)])
    return (
        f"A reproducer with made-up weights and inputs fails too: see {folder / BUG_REPORT}\n"
        f"  {replay_command(folder, replay)}"
    )


def _still_failing(crew: Crew, layer: Case, verdict: Verdict) -> Failure | None:
    params = {name: value for name, value in layer.params.items() if name != "layer"}
    nameless = replace(layer, id=f"{layer.op}-{layer.dtype}-reproducer", params=params)
    for attempt, gain in enumerate(_GAINS):
        case = synthetic(nameless, Stream(f"reproducer/{attempt}"), gain)
        try:
            judgement, outcome, _ = crew.trial(AtHand(case))
        except InputError:
            # These values have no golden.
            continue
        if judgement.verdict == verdict and outcome:
            return Failure(case, judgement, outcome)
    return None
