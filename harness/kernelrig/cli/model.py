"""kernelrig model"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from kernelrig.cli import options
from kernelrig.cli.summary import progress, say, shown_run, table
from kernelrig.errors import InputError, RigError

if TYPE_CHECKING:
    from kernelrig.diagnose.model.check import ModelCheck
    from kernelrig.diagnose.model.trace import Trace

_INPUT_HELP = "An .npy file for each input in turn, or one .npz.  [default: seeded values]"
_STEPS_HELP = "Invokes.  [default: as many as --input has, or 8 for a stateful model]"
_EXPORT_HELP = "Write the first wrong layer here, with made-up weights and inputs."
_DESKTOP_HELP = "Also say where LiteRT's default kernels part from TFLM's arithmetic."
_OBSERVED_HELP = "Run no target: say which arithmetic gives the output in FILE."


def command(
    file: Annotated[Path, Argument(metavar="FILE.tflite")],
    target: options.Targets = None,
    inputs: Annotated[
        list[Path] | None, Option("--input", metavar="FILE", help=_INPUT_HELP)
    ] = None,
    seed: options.Seed = None,
    steps: Annotated[int | None, Option(metavar="N", min=1, help=_STEPS_HELP)] = None,
    suite: Annotated[
        str, Option(metavar="FILE", help="A suite whose plugins define custom operators.")
    ] = "smoke",
    strict: options.Strict = False,
    sanitize: options.Sanitize = False,
    allow_unchecked: Annotated[
        bool, Option("--allow-unchecked", help="Pass although some layers were not checked.")
    ] = False,
    export: Annotated[Path | None, Option(metavar="DIR", help=_EXPORT_HELP)] = None,
    desktop: Annotated[bool, Option("--desktop", help=_DESKTOP_HELP)] = False,
    observed: Annotated[Path | None, Option(metavar="FILE", help=_OBSERVED_HELP)] = None,
    commit: options.Commit = None,
    history: options.History = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where results go.")] = Path("kernelrig-out"),
) -> None:
    """Check a model on targets, layer by layer and whole, and name the first wrong layer."""
    from kernelrig.cases.suite import load_suite
    from kernelrig.diagnose.model import export as exporting
    from kernelrig.diagnose.model.check import ModelCheck
    from kernelrig.diagnose.model.desktop import against_desktop
    from kernelrig.diagnose.model.inputs import read_inputs
    from kernelrig.diagnose.model.load import load_model
    from kernelrig.diagnose.model.parts import layer_case
    from kernelrig.diagnose.model.trace import trace_model
    from kernelrig.outcome import Inspection
    from kernelrig.results.record import RunRecord
    from kernelrig.run import Plan
    from kernelrig.workers.crew import Crew

    if inputs and seed is not None:
        raise InputError("--input and --seed each give the model's inputs: give one")
    model, loaded = load_model(file), load_suite(suite)
    operators = loaded.operators
    given = read_inputs(inputs, model.graph) if inputs else ()
    if observed:
        if target or export or sanitize:
            raise InputError("--observed runs no target: leave out -t, --export and --sanitize")
        if model.graph.inputs and not inputs:
            raise InputError("--observed needs the input that your firmware had: give --input")
        trace = trace_model(model, operators, given, 0, steps or len(given) or 1)
        raise Exit(_observed(trace, observed, desktop))

    trace = trace_model(model, operators, given, seed or 0, steps)
    targets = options.chosen_targets(target, operators)
    for source in (file, *(inputs or ())):
        options.check_apart(source, out)
    if export:
        exporting.check_root(export, operators)
    described = {
        "model": file.name,
        **({"inputs": [each.name for each in inputs]} if inputs else {"seed": seed or 0}),
        "steps": len(trace.inputs),
        "strict": strict,
        **({"sanitize": True} if sanitize else {}),
        "targets": [each.name for each in targets.values()],
    }
    record = RunRecord("model", described, commit)
    plan = Plan(
        record,
        targets,
        loaded,
        strict=strict,
        out=out,
        history=history,
        inspection=Inspection(sanitize),
    )
    checks: dict[str, ModelCheck] = {}

    def check_on(crew: Crew) -> None:
        name, recorder = crew.target.name, run.recorder
        advance(name, None)
        run.record(crew, ())
        check = checks[name] = ModelCheck(crew, trace, recorder, strict)
        check.run(partial(advance, name))
        if export and (wrong := check.first_wrong) is not None:
            layer, verdict = layer_case(trace, wrong), check.layers[wrong].verdict
            root = export / name if len(targets) > 1 else export
            replay = plan.replay_options(name, layer.op)
            recorder.note(name, exporting.export(crew, layer, verdict, recorder, root, replay))
        elif export:
            recorder.note(name, "No reproducer was written, since no layer fails alone.")
        if desktop and len(checks) == 1:
            recorder.note(name, against_desktop(trace))
        left_out = list(check.left_out())
        if left_out and allow_unchecked and recorder.tallies[name].compared_ops:
            recorder.note(name, "\n  ".join(("The model was not checked in full:", *left_out)))
        else:
            recorder.complain(name, left_out)

    with (
        shown_run(plan, lambda name: _layers(checks[name], trace)) as run,
        progress(len(model.graph.nodes) + 1) as advance,
    ):
        for each in run.plan.targets.values():
            with run.crew(each) as crew:
                check_on(crew)


def _layers(check: "ModelCheck", trace: "Trace") -> None:
    from kernelrig.diagnose.model.load import describe

    graph = trace.model.graph
    lines = [(str(i), graph.nodes[i].outputs, check.layers[i]) for i in sorted(check.layers)]
    lines += [("whole", graph.outputs, check.whole)] if check.whole else []
    units = [result.count_unit or "count" for *_, result in lines if result.count is not None][:1]
    rows = [
        (
            *(index, result.op, " ".join(map(describe, outputs[:1])), result.verdict),
            "-" if result.error is None else f"{result.error:g}",
            *("-" if result.count is None else result.count for _ in units),
        )
        for index, outputs, result in lines
    ]
    table(("layer", "operator", "output", "verdict", "largest error", *units), rows, text_columns=4)


def _observed(trace: "Trace", path: Path, desktop: bool) -> int:
    """Returns the exit status."""
    from kernelrig.diagnose.model.desktop import against_desktop
    from kernelrig.diagnose.model.observed import candidates

    found = candidates(trace, path)
    if found:
        rows = [(each.name, each.differing, f"{each.largest:g}") for each in found]
        table(("arithmetic", "values that differ", "largest difference"), rows)
    if desktop:
        say(f"\n{against_desktop(trace)}")
    if matches := [each.name for each in found if not each.differing]:
        others = f" {len(matches) - 1} of the others give the same." * (len(matches) > 1)
        say(f"\nThe observed output is reproduced by {matches[0]}.{others}", "green")
        return 0
    for index, why in trace.gaps.items():
        raise RigError(f"TFLM's output cannot be computed, since for layer {index} {why}")
    nearest = min(found, key=lambda each: (each.largest, each.differing))
    say(f"\nNo arithmetic reproduces the observed output; the nearest is {nearest.name}.", "red")
    if any(tensor.type == "float32" for tensor in trace.model.graph.outputs):
        say("A float's last digits also depend on the C library and on the order of sums.")
    say("Either the firmware's input is not the one given, or a kernel is suspect.")
    say("Print the input tensor just before the invoke, then run this model with -t on that board.")
    return 1
