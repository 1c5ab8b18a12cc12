"""kernelrig bench"""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from kernelrig.cli import options
from kernelrig.cli.summary import last_word, progress, say, table
from kernelrig.errors import InputError

if TYPE_CHECKING:
    from kernelrig.cases.selection import Selection
    from kernelrig.cases.suite import Suite
    from kernelrig.performance.bench import Bench, BenchRow
    from kernelrig.performance.measure import Measured
    from kernelrig.performance.shapes import BenchShape, Sweep
    from kernelrig.results.record import RunRecord
    from kernelrig.targets.target import BaseTarget

_TARGET_HELP = f"The first is the base of each speed-up.  [default: {options.DEFAULT_TARGET}]"
_PLOT_WIDTH, _PLOT_HEIGHT = 64, 12
_SWEEP_HELP = "Vary one choice, such as in_channels=1:128. A third number is a step."
_REPEAT_HELP = "Measurements of each shape.  [default: 5 on a board, 1 on an emulator]"


def command(
    target: Annotated[
        list[str] | None, Option("--target", "-t", metavar="TARGET", help=_TARGET_HELP)
    ] = None,
    op: options.Ops = None,
    like: Annotated[
        Path | None, Option(metavar="MODEL", help="Take the shapes of this model's layers.")
    ] = None,
    settings: options.Settings = None,
    sweep: Annotated[str | None, Option(metavar="NAME=LOW:HIGH", help=_SWEEP_HELP)] = None,
    dtype: options.Dtypes = None,
    where: options.Where = None,
    cases: Annotated[
        int | None, Option(metavar="N", min=1, help="Only the first N shapes of each operator.")
    ] = None,
    seed: Annotated[
        int, Option(metavar="N", min=0, max=2**63 - 1, help="Put other values in the tensors.")
    ] = 0,
    suite: Annotated[
        str, Option(metavar="FILE", help="A suite whose plugins define custom operators.")
    ] = "smoke",
    repeat: Annotated[int | None, Option(metavar="N", min=1, max=1000, help=_REPEAT_HELP)] = None,
    known: options.Known = None,
    strict: options.Strict = False,
    sanitize: options.Sanitize = None,
    commit: options.Commit = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where results go.")] = Path("kernelrig-out"),
) -> None:
    """Check kernels on typical shapes, and say how much faster than the first target's they are."""
    from kernelrig.judge.known import load_known
    from kernelrig.performance.bench import bench_of
    from kernelrig.performance.bench_files import check_folder, write_bench
    from kernelrig.performance.measure import building, measure
    from kernelrig.performance.shapes import parse_sweep
    from kernelrig.results.record import RunRecord
    from kernelrig.workers.worker import Briefing

    chosen = options.chosen_suite(suite, op, None, seed)
    selection = options.chosen_selection(dtype, where, settings)
    swept = None if sweep is None else parse_sweep(sweep)
    named = [each.name for each in chosen.ops] if op else []
    if like and (settings or swept):
        raise InputError(f"--set and --sweep change drawn shapes, and those of {like} are given")
    if cases and (like or swept):
        raise InputError("--like and --sweep say which shapes there are: leave out --cases")
    if swept and swept.name in selection.settings:
        raise InputError(f"--set fixes {swept.name} and --sweep varies it: give one")
    by_typed_name = options.chosen_targets(target, chosen.operators)
    targets = [*by_typed_name.values()]
    excuses = load_known(known or (), chosen)
    check_folder(out)
    described: dict[str, object] = {"ops": named, "like": like and like.name, "known": known}
    described |= {"sweep": sweep, "dtypes": dtype, "where": where, "cases": cases, "seed": seed}
    described |= {"strict": strict, "repeat": repeat, "set": selection.settings}
    described = {k: v for k, v in described.items() if v}
    described |= {} if sanitize is None else {"sanitize": sanitize}
    typed_targets = {each.name: name for name, each in by_typed_name.items()}
    record = RunRecord("bench", described, commit, complete=True, typed_targets=typed_targets)
    record = replace(record, plugin_suites=dict(chosen.plugin_suites))

    with building(targets):
        shapes = _layers(like, chosen, named, selection) if like else []
    if not like:
        shapes = _drawn(chosen, named or _default_ops(targets, chosen), selection, swept, cases)
    if absent := [each for each in named if all(shape.case.op != each for shape in shapes)]:
        raise InputError(f"no shape of {absent[0]} is left to measure: widen the selection")
    if not shapes:
        raise InputError("no shape is left to measure: widen the selection")
    with progress(len(shapes)) as advance:
        briefing = Briefing(chosen.operators, chosen.plugins, excuses, strict, {})
        measured = measure(targets, [s.case for s in shapes], briefing, sanitize, repeat, advance)
    bench = bench_of(record, shapes, measured, named, swept.name if swept else None)
    write_bench(bench, out)
    _show(bench)
    _next_steps(bench, shapes, measured, out)
    word, colour = last_word(bench.exit_status)
    say(f"\n{word}; bench.json, bench.md and bench.html are in {out}", colour)
    raise Exit(bench.exit_status)


def _default_ops(targets: Sequence["BaseTarget"], suite: "Suite") -> list[str]:
    """Those for which a target has a kernel of the user's. Failing that, the usual ones."""
    from kernelrig.performance.typical import SHAPES
    from kernelrig.targets.firmware_target import FirmwareTarget

    built = (each for each in targets if isinstance(each, FirmwareTarget))
    own = [op for each in built for op in each.image().kernels]
    required = [op for each in targets for op in each.require]
    return [op for op in dict.fromkeys(own + required) if op in suite.operators] or [*SHAPES]


def _layers(
    model: Path, suite: "Suite", ops: list[str], selection: "Selection"
) -> list["BenchShape"]:
    from kernelrig.cases.selection import EVERY_CASE
    from kernelrig.model_check.layers.layer_choices import with_choices
    from kernelrig.model_check.layers.like import Like, left_out, selected_layers
    from kernelrig.performance.shapes import BenchShape
    from kernelrig.performance.work import shape_in_words

    layers = selected_layers(model, suite.operators, ops, selection)
    if not ops and selection == EVERY_CASE and (others := left_out(model, suite.operators)):
        say(f"warning: {others}", "yellow")
    cases = {i: Like(model, i, suite.seed).make(suite.operators) for i in layers}
    return [
        BenchShape(f"layer {i}: {shape_in_words(case)}", with_choices(case), i)
        for i, case in cases.items()
    ]


def _drawn(
    suite: "Suite", ops: list[str], selection: "Selection", sweep: "Sweep | None", most: int | None
) -> list["BenchShape"]:
    from kernelrig.cases.typos import check_condition
    from kernelrig.choices.condition import parse_condition
    from kernelrig.performance.shapes import swept_shapes, typical_shapes

    suite = replace(suite.without_extras, ops=tuple(suite.operators[op] for op in ops))
    options.check_selection(suite, selection)
    common = suite.seed, selection
    if not sweep:
        return [each for op in ops for each in typical_shapes(suite.operators, op, *common, most)]
    shapes = [each for op in ops for each in swept_shapes(suite.operators, op, *common, sweep)]
    if len(values := {shape.value for shape in shapes}) < 2:
        check_condition(parse_condition(sweep.name), suite.operators, suite.kinds)
        raise InputError(
            f"--sweep: {sweep.name} cannot take two of these values in {', '.join(ops)}: it is no "
            "whole number, or it follows from others (see `kernelrig list ops OPERATOR`)"
        )
    if missing := [str(value) for value in sweep.values if value not in values]:
        listed = ", ".join(missing[:8]) + ", ..." * (len(missing) > 8)
        say(f"warning: no selected case can have {sweep.name} at {listed}", "yellow")
    return shapes


def _show(bench: "Bench") -> None:
    from kernelrig.results import bench_tables as tables

    shown = [tables.shape_table(bench, rows) for rows in tables.groups(bench).values()]
    for each in *shown, tables.summary_table(bench):
        say(f"\n{each.title}")
        table(each.header, each.lines, each.text_columns)
    for rows in tables.groups(bench).values() if bench.sweep else ():
        _plot(bench, rows)
    say()
    for note in tables.notes(bench):
        say(note)
    for target in bench.targets:
        for problem in target.problems:
            say(f"error: {target.name}: {problem}", "red")


def _plot(bench: "Bench", rows: Sequence["BenchRow"]) -> None:
    """A column stands for several values of a long sweep, and shows the largest of their counts."""
    step = math.ceil(len(rows) / _PLOT_WIDTH)
    for target in bench.targets:
        counts = [row.counts.get(target.name, 0) for row in rows]
        if not (most := max(counts)):
            continue
        columns = [max(counts[at : at + step]) for at in range(0, len(rows), step)]
        say(f"\n{rows[0].op} {rows[0].dtype} on {target.name}, up to {most:,} {target.unit}")
        for level in reversed(range(_PLOT_HEIGHT)):
            marks = ("#" if count * _PLOT_HEIGHT > level * most else " " for count in columns)
            say(f"|{''.join(marks)}".rstrip())
        say(f"+{'-' * len(columns)} {bench.sweep} from {rows[0].value} to {rows[-1].value}")


def _next_steps(
    bench: "Bench",
    shapes: Sequence["BenchShape"],
    measured: Sequence["Measured"],
    out: Path,
) -> None:
    """Keeps a case of each kind of failure to replay, or else the worst shape to profile."""
    from kernelrig.performance.bench_files import keep_case
    from kernelrig.results.bench_tables import failure_in_words, failures
    from kernelrig.results.replay import command_line, replay_options
    from kernelrig.targets.emulator_target import EmulatorTarget

    def command_for(command: str, run: "RunRecord", row: "BenchRow", name: str) -> str:
        folder = keep_case(shapes[bench.rows.index(row)].case, out)
        return command_line(command, folder, *replay_options(run, name, row.op))

    for name, rows in failures(bench):
        say(f"\n{failure_in_words(name, rows)}", "red")
        say(f"  {command_for('replay', bench.run, rows[0], name)}")
    last = measured[-1].target
    if not bench.exit_status and isinstance(last, EmulatorTarget):
        name = last.name
        row = min(bench.rows, key=lambda r: (r.speedups.get(name, 1e9), -r.counts.get(name, 0)))
        say(f"To see where {name} spends its instructions on {row.op} {row.shape}:")
        plain = replace(bench.run, selection={"strict": bench.run.selection.get("strict")})
        say(f"  {command_for('profile', plain, row, name)}")
