"""What every command that runs cases does around them."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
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


def as_typed(targets: Sequence["BaseTarget"], typed: list[str] | None) -> dict[str, str]:
    """Each target as -t named it."""
    names = dict.fromkeys(typed or [DEFAULT_TARGET])
    return {target.name: name for target, name in zip(targets, names, strict=True)}


def drive(
    targets: Sequence["BaseTarget"],
    typed: list[str] | None,
    recorder: "Recorder",
    work: Work,
    total: int | None,
    diagnosis: "Diagnosis | None" = None,
    tabulate: Callable[[str], None] | None = None,
) -> None:
    """Runs `work` on each target, keeps the results whatever happens, and exits."""
    from kernelrig.run import with_rig

    names = as_typed(targets, typed)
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
                    diagnosis.conclude(name, names[name])
    finally:
        recorder.finish(complete)
    summarise(recorder, names, tabulate)
    raise typer.Exit(recorder.exit_status if complete else INTERRUPTED)


def check_apart(source: Path, out: Path | None) -> None:
    from kernelrig.results.folder import FAILURES

    if out is None:
        return
    failures, folder = (out / FAILURES).resolve(), source.resolve()
    if folder.is_relative_to(failures) or failures.is_relative_to(folder):
        raise InputError(f"the run would replace cases in {source}: give another --out")
