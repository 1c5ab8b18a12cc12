"""kernelrig model"""

import contextlib
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Exit, Option

from kernelrig.cli import options
from kernelrig.cli.summary import progress, say, shown_run, table
from kernelrig.errors import InputError

if TYPE_CHECKING:
    from kernelrig.model_check.layers.check import ModelCheck
    from kernelrig.model_check.layers.trace import Trace

_INPUT_HELP = (
    "For each input in turn: .npy, raw bytes, CSV, a C array, WAV or an image; or one .npz.  "
    "[default: seeded values]"
)
_SCALING_HELP = "What --input's numbers are: stored, real, or pixels for minus-128, 0..1 or -1..1."
_LAYOUT_HELP = "chw if --input has its channels first; bgr to swap its red and blue."
_RESIZE_HELP = "Fit an image or a sound to the input: stretch or crop."
_INDEX_HELP = "The element of the output that a lone score is.  [default: the top one]"
_STEPS_HELP = "Invokes.  [default: as many as --input has, or 8 for a stateful model]"
_EXPORT_HELP = "Write the first wrong layer here, with made-up weights and inputs."
_DESKTOP_HELP = "Also say where LiteRT's default kernels part from TFLM's arithmetic."
_OBSERVED_HELP = "Run no target: say what reproduces the output in FILE, such as a serial log."


def command(
    context: Context,
    file: Annotated[Path, Argument(metavar="MODEL", help="A .tflite file, or its C array.")],
    target: options.Targets = None,
    inputs: Annotated[
        list[Path] | None, Option("--input", metavar="FILE", help=_INPUT_HELP)
    ] = None,
    scaling: Annotated[str | None, Option(metavar="HOW", help=_SCALING_HELP)] = None,
    layout: Annotated[str | None, Option(metavar="ORDER", help=_LAYOUT_HELP)] = None,
    resize: Annotated[str | None, Option(metavar="HOW", help=_RESIZE_HELP)] = None,
    seed: options.Seed = None,
    steps: Annotated[int | None, Option(metavar="N", min=1, help=_STEPS_HELP)] = None,
    suite: Annotated[
        str, Option(metavar="FILE", help="A suite whose plugins define custom operators.")
    ] = "smoke",
    known: options.Known = None,
    strict: options.Strict = False,
    sanitize: options.Sanitize = None,
    allow_unchecked: Annotated[
        bool, Option("--allow-unchecked", help="Pass although the model was not checked in full.")
    ] = False,
    export: Annotated[Path | None, Option(metavar="DIR", help=_EXPORT_HELP)] = None,
    desktop: Annotated[bool, Option("--desktop", help=_DESKTOP_HELP)] = False,
    observed: Annotated[Path | None, Option(metavar="FILE", help=_OBSERVED_HELP)] = None,
    score_index: Annotated[int | None, Option(metavar="N", min=0, help=_INDEX_HELP)] = None,
    commit: options.Commit = None,
    history: options.HistoryFile = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where results go.")] = Path("kernelrig-out"),
) -> None:
    """Say whether a model runs on a target, and name its first wrong layer."""
    from kernelrig.cases.suite import load_suite
    from kernelrig.judge.known import load_known
    from kernelrig.model_check.files.conversion import Conversion
    from kernelrig.model_check.files.inputs import read_inputs
    from kernelrig.model_check.files.load import load_model
    from kernelrig.model_check.firmware_needs import arena_line, resolver_lines
    from kernelrig.model_check.layers import export as exporting
    from kernelrig.model_check.layers.check import ModelCheck
    from kernelrig.model_check.layers.desktop import against_desktop
    from kernelrig.model_check.layers.parts import layer_case, separable
    from kernelrig.model_check.layers.references import LiteRtReferences
    from kernelrig.model_check.layers.stimulus import dullness, varied_trace
    from kernelrig.model_check.layers.trace import trace_model
    from kernelrig.outcome import Inspection
    from kernelrig.results.record import RunRecord
    from kernelrig.run import Plan
    from kernelrig.workers.crew import Crew

    if inputs and seed is not None:
        raise InputError("--input and --seed each give the model's inputs: give one")
    how = Conversion.of(scaling, layout, resize)
    if how != Conversion() and not inputs:
        raise InputError("--scaling, --layout and --resize say how to read --input: give that too")
    if score_index is not None and not observed:
        raise InputError("--score-index says how to read --observed: give that too")
    model, loaded = load_model(file), load_suite(suite)
    operators = loaded.operators
    given = read_inputs(inputs, model.graph, how, say) if inputs else ()
    litert = context.with_resource(contextlib.closing(LiteRtReferences()))
    if observed:
        from kernelrig.cli.observed_summary import show_observed
        from kernelrig.model_check.logs.printed import read_printed

        if target or export or sanitize is not None or known:
            raise InputError(
                "--observed runs no target: leave out -t, --export, --known and --sanitize"
            )
        if model.graph.inputs and not inputs:
            raise InputError("--observed needs the input that your firmware had: give --input")
        count = steps or len(given) or 1
        log = read_printed(observed, model.graph.outputs, count, score_index)
        trace = trace_model(model, operators, given, 0, count, litert)
        if trace.is_stateful and (printed := max(map(len, log))) > count:
            # The firmware has invoked it in a loop, and each invoke gives another output.
            trace = trace_model(model, operators, given, 0, printed, litert)
        status = show_observed(trace, observed, log)
        if desktop:
            say(f"\n{against_desktop(trace)}")
        raise Exit(status)

    if given:
        trace = trace_model(model, operators, given, 0, steps, litert)
    else:
        trace = varied_trace(model, operators, seed or 0, steps, litert)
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
        **{name: word for name, word in vars(how).items() if word},
        **({"known": known} if known else {}),
        **({} if sanitize is None else {"sanitize": sanitize}),
        "targets": [each.name for each in targets.values()],
    }
    record = RunRecord("model", described, commit)
    plan = Plan(
        record,
        targets,
        loaded,
        load_known(known or (), loaded),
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
        wrong = check.first_wrong
        if export and wrong is not None and wrong not in separable(trace):
            why = "the wrong layer has no reference, or cannot run alone"
            recorder.note(name, f"No reproducer was written, since {why}.")
        elif export and wrong is not None:
            layer, verdict = layer_case(trace, wrong), check.layers[wrong].verdict
            root = export / name if len(targets) > 1 else export
            replay = plan.replay_options(name, layer.op)
            recorder.note(name, exporting.export(crew, layer, verdict, recorder, root, replay))
        elif export:
            recorder.note(name, "No reproducer was written, since no layer fails alone.")
        if desktop and len(checks) == 1:
            recorder.note(name, against_desktop(trace))
        if check.runs and check.whole and check.whole.arena:
            is_on_host = recorder.targets[name].provenance.get("cpu", "host") == "host"
            recorder.note(name, arena_line(check.whole.arena, check.engine, is_on_host))
        if len(checks) == 1:
            recorder.note(name, resolver_lines(model.graph))
        if check.runs and (warning := dullness(trace)):
            recorder.note(name, warning)
        left_out = list(check.left_out())
        if left_out and allow_unchecked and recorder.tallies[name].compared_ops:
            recorder.note(name, "\n  ".join(("The model was not checked in full:", *left_out)))
        else:
            recorder.complain(name, left_out)
        if not recorder.targets[name].problems and not recorder.tallies[name].failed:
            run.weigh_evidence(crew.target, (), lambda _: False)

    with (
        shown_run(plan, lambda name: _layers(checks[name], trace)) as run,
        progress(len(model.graph.nodes) + 1) as advance,
    ):
        for each in run.plan.targets.values():
            with run.crew(each) as crew:
                check_on(crew)


def _layers(check: "ModelCheck", trace: "Trace") -> None:
    from kernelrig.judge.verdict import FAILURES
    from kernelrig.model_check.files.load import describe

    graph = trace.model.graph
    if check.whole and check.runs:
        say("The whole model loads and runs.")
    elif check.whole and check.whole.verdict in FAILURES:
        say(f"The model does not run: {check.whole.explanation}", "red")
    elif check.whole:
        say(f"The whole model was not run: {check.whole.explanation}", "yellow")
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
