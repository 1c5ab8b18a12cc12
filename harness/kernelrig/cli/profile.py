"""kernelrig profile"""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from kernelrig.cli import options
from kernelrig.cli.summary import progress, say
from kernelrig.errors import InputError, RigError

if TYPE_CHECKING:
    from kernelrig.cases.case import Case
    from kernelrig.judge.verdict import Judgement
    from kernelrig.ops.registry import Operators
    from kernelrig.outcome import Outcome
    from kernelrig.targets.target import BaseTarget

_TARGET_HELP = f"One that extends qemu-* or sim-m4.  [default: {options.DEFAULT_TARGET}]"
_JSON, _CALLGRIND = "profile.json", "callgrind.out"


def command(
    source: Annotated[Path, Argument(metavar="CASE_DIR|MODEL", help="A case folder or a model.")],
    target: Annotated[
        list[str] | None, Option("--target", "-t", metavar="TARGET", help=_TARGET_HELP)
    ] = None,
    top: Annotated[int, Option(metavar="N", min=1, help="Functions and lines to print.")] = 10,
    suite: Annotated[
        str, Option(metavar="FILE", help="A suite whose plugins define custom operators.")
    ] = "smoke",
    strict: options.Strict = False,
    commit: options.Commit = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where results go.")] = Path("kernelrig-out"),
) -> None:
    """Count instructions by layer, function and source line, and show the hottest loop."""
    import json

    from kernelrig.cases.suite import load_suite
    from kernelrig.cli.profile_summary import show_profile
    from kernelrig.folders import replacing
    from kernelrig.performance.callgrind import callgrind
    from kernelrig.performance.measure import building
    from kernelrig.performance.profile import profile_of
    from kernelrig.performance.samples import samples_of
    from kernelrig.results.explanation import explain
    from kernelrig.results.ownership import check_file
    from kernelrig.results.record import RunRecord, as_json
    from kernelrig.results.stored import RESULTS
    from kernelrig.targets.emulator_target import EmulatorTarget

    operators = load_suite(suite).operators
    if len(target or ()) > 1:
        raise InputError("`profile` looks at one target: give -t once, or compare with `bench`")
    (chosen,) = options.chosen_targets(target, operators).values()
    if not isinstance(chosen, EmulatorTarget):
        raise InputError(
            f"the target {chosen.name} cannot be profiled, which needs to watch an emulator: use "
            "sim-m4, or a target that extends qemu-*"
        )
    check_file(out / _JSON, RESULTS, "--out")
    check_file(out / _CALLGRIND, _CALLGRIND, "--out")
    out.mkdir(parents=True, exist_ok=True)
    record = RunRecord("profile", {"source": source.name}, commit, complete=True)
    with building([chosen]):
        case, unchecked = _case(source, operators)
    outcome, judgement = _run(chosen, case, unchecked)
    verdict = ": ".join(filter(None, (judgement.verdict, explain(judgement))))
    if not outcome.calls:
        say(
            f"{verdict}\n\nFAILED; there is no profile, since {case.id} did not run to its end",
            "red",
        )
        raise Exit(1)

    samples = samples_of(case, outcome, chosen.build().read_bytes())
    profile = profile_of(case, outcome, samples, chosen.build(), chosen.cpu)
    about = {"format": 1, "run": record, "target": chosen.name, "case": case.id}
    about |= {
        "verdict": judgement.verdict,
        "unit": "instructions",
        "invokes": len(outcome.statuses),
    }
    texts = {
        _JSON: json.dumps(about | as_json(profile), default=as_json, indent=1) + "\n",
        _CALLGRIND: callgrind(samples, profile.total, f"{case.id} on {chosen.name}"),
    }
    for name, text in texts.items():
        with replacing(out / name) as draft:
            draft.write_bytes(text.encode())
    invokes = f" in {len(outcome.statuses)} invokes" * (len(outcome.statuses) > 1)
    say(
        f"{case.id} on {chosen.name}: {profile.total:,} instructions{invokes}, which are not cycles"
    )
    show_profile(profile, chosen.cpu, top)
    files = f"{_JSON} and {_CALLGRIND} are in {out}"
    if judgement.fails(strict):
        say(f"\n{verdict}\n\nFAILED, so this is the profile of a wrong result; {files}", "red")
        raise Exit(1)
    say(
        f"\nThe result is {verdict}; {files}",
        "yellow" if judgement.verdict == "unchecked" else "green",
    )


def _case(source: Path, operators: "Operators") -> tuple["Case", str | None]:
    """With the reason why its result cannot be checked, if there is one."""
    from kernelrig.cases.folder import read_case
    from kernelrig.model_check.files.load import load_model
    from kernelrig.model_check.layers.parts import whole_case
    from kernelrig.model_check.layers.trace import trace_model

    if not source.exists():
        raise InputError(f"there is no {source}: give a case folder or a .tflite model")
    if source.is_dir():
        if not (case := read_case(source, operators)).valid:
            raise InputError(f"{source} is an invalid case, which a kernel should never run")
        return case, None
    trace = trace_model(load_model(source), operators, (), 0, None)
    return whole_case(trace), f"layer {min(trace.gaps)} has no reference" if trace.gaps else None


def _run(
    target: "BaseTarget", case: "Case", unchecked: str | None
) -> tuple["Outcome", "Judgement"]:
    from kernelrig.judge.decide import judge
    from kernelrig.judge.skip import why_skipped
    from kernelrig.judge.verdict import Judgement
    from kernelrig.outcome import Inspection
    from kernelrig.results.explanation import explain

    with progress(1) as advance:
        advance(target.name, None)
        with contextlib.closing(target.inspecting(Inspection(calls=True)).start()) as device:
            if skip := why_skipped(case, device.engine, target):
                why = explain(Judgement("skipped", skip))
                raise RigError(f"{target.name} cannot run {case.id}: {why}")
            (outcome,) = device.run([case])
    if unchecked and not (outcome.stop or outcome.damage or outcome.fills_differ):
        return outcome, Judgement("unchecked", remark=unchecked)
    judgement = judge(case, outcome, target.arithmetic)
    if judgement.verdict == "skipped":
        raise RigError(f"{target.name} cannot run {case.id}: {explain(judgement)}")
    has_floats = any(tensor.type == "float32" for tensor in case.graph.tensors)
    is_chain = not case.graph.has_independent_nodes
    if judgement.verdict == "mismatch" and has_floats and is_chain and not outcome.stop:
        why = "it differs from the golden, as fair rounding in float layers may make it"
        return outcome, Judgement("unchecked", remark=f"{why}: `kernelrig model` decides that")
    return outcome, judgement
