"""kernelrig run"""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from kernelrig.cli import options, times
from kernelrig.cli.terminal import progress, say
from kernelrig.errors import InputError

if TYPE_CHECKING:
    from kernelrig.run import Run

_SUITE_HELP = (
    "smoke, full, large, invalid or a YAML file.  "
    "[default: every kind of case for your own kernels; if there are none, smoke]"
)
_SHRINK_HELP = (
    "For experiments on a target's failures; 0 for none.  [default: 20s, or 2m with `generate`]"
)
_COVERAGE_HELP = "Write coverage.info. With --for, also search for cases that reach more code."


def command(
    context: Context,
    target: options.Targets = None,
    op: options.Ops = None,
    suite: Annotated[str | None, Option(metavar="NAME|FILE", help=_SUITE_HELP)] = None,
    cases: options.Cases = None,
    seed: options.Seed = None,
    dtype: options.Dtypes = None,
    where: options.Where = None,
    settings: options.Settings = None,
    vectors: Annotated[
        Path | None, Option(metavar="DIR", help="Run the case folders under DIR instead.")
    ] = None,
    like: Annotated[
        Path | None, Option(metavar="MODEL", help="Draw cases like this model's layers instead.")
    ] = None,
    duration: Annotated[
        str | None, Option("--for", metavar="TIME", help="Draw new cases for 90s, 10m or 2h.")
    ] = None,
    shard: Annotated[str, Option(metavar="I/N", help="Only every Nth case, from the Ith.")] = "1/1",
    jobs: options.Jobs = None,
    baseline: options.BaselineName = None,
    known: options.Known = None,
    arithmetic: options.ArithmeticNames = None,
    strict: options.Strict = False,
    sanitize: options.Sanitize = None,
    coverage: Annotated[bool, Option("--coverage", help=_COVERAGE_HELP)] = False,
    with_source: options.WithSource = False,
    shrink: Annotated[str | None, Option(metavar="TIME", help=_SHRINK_HELP)] = None,
    verbose: Annotated[
        bool, Option("--verbose", "-v", help="Show every operator, and every finding in full.")
    ] = False,
    commit: options.Commit = None,
    history: options.HistoryFile = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out.")] = False,
    out: options.Out = options.DEFAULT_OUT,
) -> None:
    """Run cases on targets and compare every bit."""
    chosen = options.chosen_suite(suite or "smoke", op, cases, seed)
    selection = options.chosen_selection(dtype, where, settings)
    if not (vectors or like):
        # Before the imports, which take longer than it does to name a typo.
        options.check_selection(chosen, selection)

    from kernelrig.cases.focus import Focus
    from kernelrig.cases.select import Shard, endless_recipes, only_of, recipes_of, whole_of
    from kernelrig.cases.stored import stored_recipes, with_distinct_ids
    from kernelrig.cli.output.run import shown_run
    from kernelrig.judge.known import load_known
    from kernelrig.outcome import Inspection
    from kernelrig.results.record import RunRecord
    from kernelrig.run import Plan, Workload, usual_shrink_seconds

    part = Shard(*_shard(shard))
    seconds = None if duration is None else times.seconds(duration, "--for")
    asked = None if shrink is None else times.seconds(shrink, "--shrink", may_be_zero=True)
    named = [each.name for each in chosen.ops] if op else []
    if cases and duration:
        raise InputError("--cases and --for each say when to stop: give one")
    if vectors:
        options.refuse(
            context, "with --vectors, which runs stored cases", "cases", "seed", "duration", "like"
        )
    if not coverage:
        options.refuse(context, "without --coverage", "with_source")
    if coverage and resume:
        raise InputError("a journal keeps no coverage, so --coverage cannot --resume: start again")
    if source := vectors or like:
        options.refuse(context, f"with the cases of {source}, which are given", "settings")
        options.check_apart(source, out)

    workload = partial(Workload, seconds=seconds, named_ops=named, shard=part)
    if vectors:
        stored = stored_recipes(vectors, chosen.operators, named, selection)
        work = workload(lambda _: part.share(with_distinct_ids(stored)), len(stored))
        work = replace(work, of_all_shards=lambda op, _: only_of(op, stored, chosen.operators))
    elif like:
        from kernelrig.model_check.layers.like import left_out, recipes_like, selected_layers

        layers = selected_layers(like, chosen.operators, named, selection)
        if not named and (others := left_out(like, chosen.operators)):
            say(f"warning: {others}. `kernelrig model` checks them in place.", "yellow")
        each = None if duration else chosen.cases
        recipes = partial(recipes_like, like, layers, chosen.seed, each)
        work = workload(lambda _: part.share(recipes()), each and each * len(layers), is_heavy=True)
        firsts = list(recipes_like(like, layers, chosen.seed, 1))
        work = replace(work, of_all_shards=lambda op, _: only_of(op, firsts, chosen.operators))
    else:
        count = None if duration else chosen.most_cases
        if duration:
            work = workload(
                lambda reach: part.share(endless_recipes(chosen, selection, reach)), count
            )
        else:
            work = workload(
                partial(recipes_of, chosen, selection, part), count, is_heavy=chosen.is_only_large
            )
        work = replace(work, of_all_shards=partial(whole_of, chosen, selection))

    targets = options.chosen_targets(target, chosen.operators, arithmetic)
    shrink_seconds = usual_shrink_seconds(targets.values()) if asked is None else asked
    if suite is None and cases is None and not source:
        focus = Focus(chosen, selection, bool(named), bool(duration), part)
        work = replace(work, recipes=partial(focus.recipes, work.recipes))
        work = replace(work, is_default=True, describe=focus.in_words)
        if any(each.has_own_code for each in targets.values()):
            work = replace(work, count=None)
    described = {
        "suite": "default" if work.is_default else chosen.name,
        "ops": named,
        "cases": chosen.cases,
        "seed": chosen.seed,
        "dtypes": list(selection.dtypes),
        "where": where,
        "set": selection.settings,
        "vectors": vectors and str(vectors),
        "like": like and like.name,
        "for": duration,
        "shard": str(part),
        "known": known,
        "baseline": baseline,
        "arithmetic": arithmetic,
        "strict": strict,
        "sanitize": sanitize,
        "targets": [each.name for each in targets.values()],
    }
    record = RunRecord("run", {k: v for k, v in described.items() if v or v == 0}, commit)
    excuses = load_known(known or (), chosen)
    plan = Plan(
        record, targets, chosen, excuses, strict, out, history, resume, shrink_seconds, jobs
    )
    plan = replace(plan, inspection=Inspection(sanitize, coverage), with_source=with_source)
    plan = replace(plan, selection=selection, is_guided=bool(coverage and duration and not like))
    plan = replace(plan, baseline=options.chosen_baseline(baseline, chosen.operators, arithmetic))
    with shown_run(plan, verbose=verbose) as run, progress(work.share) as advance:
        run.run_everywhere(work, advance)
        if not source:
            _note_what_was_not_drawn(run, is_narrowed=where is not None)


def _note_what_was_not_drawn(run: "Run", is_narrowed: bool) -> None:
    from kernelrig.cases.select import share_outside

    suite, recorder = run.plan.suite, run.recorder
    for target in run.plan.targets.values():
        tally = recorder.tallies[target.name]
        for op, condition in target.conditions.items():
            if suite.valid and op in tally.compared_ops:
                left_out = share_outside(suite, op, condition)
                share = "over 99%" if left_out > 0.99 else f"about {left_out:.0%}"
                recorder.note(
                    target.name,
                    f"{op} was tested only where the target `supports` it: {condition.text}. That "
                    f"leaves out {share} of its usual cases.",
                )
        if is_narrowed and recorder.targets[target.name].engine and not tally.by_op:
            recorder.note(
                target.name,
                "No case meets --where. To take a choice beyond its usual range, fix it, as in "
                "--set out_channels=300, or use --suite large.",
            )


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f"--shard takes I/N with I from 1 to N, such as 2/4, not {text!r}")
    return int(found[1]), int(found[2])
