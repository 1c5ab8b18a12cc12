"""kernelrig run"""

import math
import re
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from kernelrig.cases.maker import Maker, Source
from kernelrig.cli import options, times
from kernelrig.cli.drive import Commit, History, check_apart, drive, replay_options
from kernelrig.errors import InputError

_WORTH_A_PROCESS = 500
"""Cases."""


def command(
    context: Context,
    target: options.Targets = None,
    op: options.Ops = None,
    suite: options.SuiteName = "smoke",
    cases: options.Cases = None,
    seed: options.Seed = None,
    dtype: options.Dtypes = None,
    where: options.Where = None,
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
    known: options.Known = None,
    strict: options.Strict = False,
    shrink: Annotated[
        str, Option(metavar="TIME", help="For shrinking each target's failures; 0 for none.")
    ] = "20s",
    commit: Commit = None,
    history: History = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out.")] = False,
    out: Annotated[Path, Option(metavar="DIR", help="Where results go.")] = Path("kernelrig-out"),
) -> None:
    """Run cases on targets and compare every bit."""
    maker = Maker("kernelrig.cases.stored" if vectors else "kernelrig.cases.draw")
    context.call_on_close(maker.close)
    from kernelrig.cases.draw import draw_cases, draw_without_end, shard_of
    from kernelrig.cases.stored import stored_cases
    from kernelrig.cases.typos import check_condition
    from kernelrig.ops.registry import shipped_operators

    chosen = options.chosen_suite(suite, op, cases, seed)
    selection = options.chosen_selection(dtype, where)
    first, stride = _shard(shard)
    seconds = None if duration is None else times.seconds(duration, "--for")
    shrink_seconds = times.seconds(shrink, "--shrink", may_be_zero=True)
    named = [each.name for each in chosen.ops] if op else []
    if cases and duration:
        raise InputError("--cases and --for each say when to stop: give one")

    source: Source
    total: int | None
    if vectors:
        if cases or duration or like or seed is not None:
            raise InputError(
                "--vectors runs stored cases: leave out --cases, --seed, --for and --like"
            )
        check_apart(vectors, out)
        source, total = stored_cases(vectors, chosen.operators, named, selection)
    elif like:
        from kernelrig.diagnose.model.like import cases_like, templates

        check_apart(like, out)
        layers = templates(like, chosen.operators, named, selection)
        source = partial(cases_like, layers, chosen.seed, None if duration else chosen.cases)
        total = None if duration else chosen.cases * len(layers)
    else:
        check_condition(selection.where, chosen.operators, chosen.kinds)
        source = partial(draw_without_end if duration else draw_cases, chosen, selection)
        total = None if duration or chosen.pairs else chosen.cases * len(chosen.ops)
    source = partial(shard_of, source, first, stride)

    # A user's operator runs here, where its prints and breakpoints work.
    is_ours = not like and len(chosen.operators) == len(shipped_operators())
    if is_ours and (total is None or total >= _WORTH_A_PROCESS):
        source = maker.take_over(source)
    else:
        maker.close()

    from kernelrig.diagnose.findings import Diagnosis
    from kernelrig.judge.known import load_known
    from kernelrig.results.record import RunRecord
    from kernelrig.results.recorder import Recorder
    from kernelrig.run import Rig, run_cases, uncompared

    targets = options.chosen_targets(target, chosen.operators)
    described = {
        "suite": chosen.name,
        "ops": named,
        "cases": chosen.cases,
        "seed": chosen.seed,
        "dtypes": list(selection.dtypes),
        "where": where,
        "vectors": vectors and str(vectors),
        "like": like and like.name,
        "for": duration,
        "shard": f"{first}/{stride}",
        "known": known,
        "strict": strict,
        "targets": [each.name for each in targets],
    }
    record = RunRecord("run", {k: v for k, v in described.items() if v or v == 0}, commit)
    excuses = load_known(known or (), chosen)
    recorder = Recorder(record, out, excuses, strict, resume, history)
    diagnosis = Diagnosis(recorder, chosen.operators, excuses, shrink_seconds)

    def work(rig: Rig, advance: Callable[[str], None]) -> Iterable[str]:
        deadline = time.monotonic() + (seconds or math.inf)
        for case, _ in run_cases(rig, source(), recorder):
            advance(case.op)
            if time.monotonic() > deadline:
                break
        diagnosis.shrink(rig)
        tally = recorder.tallies[rig.target.name]
        demanded = named or list(rig.target.require)
        # Another shard may hold all of an operator's cases.
        return uncompared(rig, tally, [n for n in demanded if stride == 1 or n in tally.by_op])

    share = total and len(range(first - 1, total, stride))
    replay = replay_options(targets, target, suite, chosen.operators)
    drive(targets, replay, recorder, work, share, diagnosis)


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f"--shard takes I/N with I from 1 to N, such as 2/4, not {text!r}")
    return int(found[1]), int(found[2])
