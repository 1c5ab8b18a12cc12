"""What every command that runs cases does around them."""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kernelrig.cli.options import DEFAULT_TARGET
from kernelrig.cli.summary import progress, summarise
from kernelrig.errors import InputError

if TYPE_CHECKING:
    from kernelrig.diagnose.findings import Diagnosis
    from kernelrig.results.recorder import Recorder
    from kernelrig.run import Rig
    from kernelrig.targets.target import BaseTarget

INTERRUPTED = 130

Commit = Annotated[
    str | None, typer.Option(metavar="REVISION", help="Record the revision of the code under test.")
]
History = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also add the run to this history.")
]

Work = Callable[["Rig", Callable[[str], None]], Iterable[str]]
"""Runs cases on a rig, tells the progress bar of each, and returns its complaints."""


def replay_options(
    targets: Sequence["BaseTarget"], typed: list[str] | None, suite: str, operators: Sized
) -> dict[str, list[str]]:
    """For each target: -t as it was typed, and --suite if that brings operators of its own."""
    from kernelrig.ops.registry import load_operators

    plugins = ["--suite", suite] if len(operators) > len(load_operators()) else []
    names = dict.fromkeys(typed or [DEFAULT_TARGET])
    return {each.name: ["-t", name, *plugins] for each, name in zip(targets, names, strict=True)}


def drive(
    targets: Sequence["BaseTarget"],
    replay: Mapping[str, Sequence[str]],
    recorder: "Recorder",
    work: Work,
    total: int | None,
    diagnosis: "Diagnosis | None" = None,
    tabulate: Callable[[str], None] | None = None,
) -> None:
    """Runs `work` on each target, keeps the results whatever happens, and exits."""
    from kernelrig.run import with_rig

    complete = False
    try:
        with contextlib.suppress(KeyboardInterrupt):
            for target in targets:
                if diagnosis and diagnosis.interrupted:
                    break
                with progress(target.name, total) as advance:
                    with_rig(target, recorder, lambda rig: work(rig, advance))
            else:
                complete = True
        if diagnosis:
            with contextlib.suppress(KeyboardInterrupt):
                for name in recorder.targets:
                    diagnosis.conclude(name, replay[name])
    finally:
        recorder.finish(complete)
    summarise(recorder, replay, tabulate)
    raise typer.Exit(recorder.exit_status if complete else INTERRUPTED)


def check_apart(source: Path, out: Path | None) -> None:
    from kernelrig.results.folder import FAILURES

    if out is None:
        return
    failures, folder = (out / FAILURES).resolve(), source.resolve()
    if folder.is_relative_to(failures) or failures.is_relative_to(folder):
        raise InputError(f"the run would replace cases in {source}: give another --out")
