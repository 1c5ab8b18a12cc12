"""A run's progress and summary on the terminal."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kernelrig.results.record import TargetRecord
    from kernelrig.results.recorder import Recorder
    from kernelrig.results.tally import Tally

_SHOWN_FAILURES = 20
_FEW_CASES = 100
_QUIET_SECONDS = 10


def say(text: str = "", style: str | None = None) -> None:
    import typer

    from kernelrig.results.text import printable

    typer.secho(printable(text), fg=style)


def table(header: Sequence[str], rows: Sequence[Sequence[object]], text_columns: int = 1) -> None:
    """Numbers go right. Nothing is wrapped or cut, so that a log can be searched."""
    from kernelrig.results.text import one_line

    lines = [[one_line(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = enumerate(zip(line, widths, strict=True))
        say(
            "  ".join(
                c.ljust(w) if i < text_columns else c.rjust(w) for i, (c, w) in cells
            ).rstrip()
        )


@contextlib.contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[str], None]]:
    """Gives a function to call after each case. Without a terminal, prints a line now and then."""
    if sys.stderr.isatty():
        from rich import progress as bar
        from rich.console import Console

        from kernelrig.results.text import printable

        text = bar.TextColumn("{task.description}", markup=False)
        columns = bar.BarColumn(), bar.MofNCompleteColumn(), bar.TimeElapsedColumn(), text
        with bar.Progress(*columns, console=Console(stderr=True), transient=True) as shown:
            task = shown.add_task(f"{label}: building and starting", total=total)
            yield lambda op: shown.update(task, advance=1, description=f"{label}: {printable(op)}")
        return
    done, due = 0, time.monotonic() + _QUIET_SECONDS

    def advance(op: str) -> None:
        nonlocal done, due
        done += 1
        if time.monotonic() > due:
            due = time.monotonic() + _QUIET_SECONDS
            print(f"{label}: {done}{f' of {total}' if total else ''} cases", file=sys.stderr)

    print(f"{label}: starting", file=sys.stderr)
    yield advance


def summarise(
    recorder: "Recorder",
    replay: Mapping[str, Sequence[str]],
    tabulate: Callable[[str], None] | None,
) -> None:
    """`replay` has that command's options for each target. `tabulate` replaces its table."""
    for target in recorder.targets.values():
        say()
        _target(target, recorder.tallies[target.name], tabulate)
        if recorder.findings(target.name):
            _findings(recorder, target.name, replay[target.name])
        else:
            _failures(recorder, recorder.tallies[target.name], replay[target.name])
        for note in target.notes:
            say(f"\n{note}", "yellow")
        for problem in target.problems:
            say(f"error: {target.name}: {problem}", "red")
    for warning in recorder.run.warnings:
        say(f"warning: {warning}", "yellow")
    for entry in recorder.run.stale:
        say(f"stale known failure: all cases of {entry} passed", "yellow")
    word, colour = {0: ("PASSED", "green"), 1: ("FAILED", "red")}.get(
        recorder.exit_status, ("INCOMPLETE", "red")
    )
    say(f"\n{word}" + (f"; results in {recorder.folder.path}" if recorder.folder else ""), colour)


def _target(target: "TargetRecord", tally: "Tally", tabulate: Callable[[str], None] | None) -> None:
    if target.engine is None:
        say(f"{target.name}: did not run")
        return
    details = [target.version, *map(target.provenance.get, ("compiler", "emulator"))]
    details = [f"engine {target.engine}", *filter(None, details), *target.arithmetic]
    say(f"{target.name}: {', '.join(map(str, details))}")
    if tabulate:
        tabulate(target.name)
    else:
        _operators(tally)
    if tally.retries:
        say(f"The link needed {tally.retries} retries.")
    if target.stock:
        _whose_kernels(target, set(tally.compared_ops))


def _whose_kernels(target: "TargetRecord", tested: set[str]) -> None:
    own = ", ".join(target.own)
    if not tested or tested & set(target.own):
        if own:
            say(f"Your kernels: {own}. The others are kernelrig's own.")
    elif own and not tested <= set(target.stock):
        # A case that is named for no kernel is a model, which may hold any.
        say(f"None of your kernels ({own}) was tested alone. The others are kernelrig's own.")
    else:
        say("Only kernelrig's own kernels were tested: this says nothing of your TFLM build.")


def _operators(tally: "Tally") -> None:
    from kernelrig.judge.verdict import VERDICTS

    totals = tally.verdicts
    verdicts = [verdict for verdict in VERDICTS if totals[verdict]]
    absent = [op for op, counts in tally.by_op.items() if set(counts) == {"skipped"}]
    extra = ["known"] if tally.known else []
    rows = [
        [op, *(counts[v] or "-" for v in verdicts), *(tally.known[op] or "-" for _ in extra)]
        for op, counts in tally.by_op.items()
        if op not in absent
    ]
    if absent:
        skipped = sum(tally.by_op[op].total() for op in absent)
        label = absent[0] if len(absent) == 1 else f"{len(absent)} other operators"
        rows.append([label, *(skipped if v == "skipped" else "-" for v in verdicts + extra)])
    if rows:
        rows.append(
            ["total", *(totals[v] for v in verdicts), *(tally.known.total() for _ in extra)]
        )
        table(["operator", *verdicts, *extra], rows)


def _findings(recorder: "Recorder", target: str, replay: Sequence[str]) -> None:
    import yaml

    from kernelrig.diagnose.bug_report import REPORT, replay_command
    from kernelrig.results.folder import FAILURES

    assert recorder.folder
    findings, examples = recorder.findings(target), recorder.tallies[target].examples
    for finding in findings[:_SHOWN_FAILURES]:
        say(f"\n{finding.verdict}: {finding.summary}", "red")
        example = examples[finding.op, finding.verdict]
        log = example.log if example.id == finding.first else None
        _indented(f"{finding.explanation}\n{log or ''}")
        folder = recorder.folder.path / (finding.smallest or f"{FAILURES}/{finding.first}")
        if finding.smallest:
            say(f"  shrunk {finding.shrunk}; bug report: {folder / REPORT}")
        if folder.is_dir():
            say(f"  {replay_command(folder, replay)}")
        if finding.entry:
            entry = yaml.safe_load(finding.entry)[0]
            flat = yaml.safe_dump(entry, default_flow_style=True, sort_keys=False, width=2000)
            say(f"  as a known failure: - {flat.strip()}")
        elif finding.condition is None and finding.inside < _FEW_CASES:
            say(f"  To learn when it fails, run --op {finding.op} with more --cases.")
    if (more := len(findings) - _SHOWN_FAILURES) > 0:
        say(f"\nand {more} more findings")


def _indented(text: str) -> None:
    for line in text.strip().splitlines()[:12]:
        say(f"  {line}")


def _failures(recorder: "Recorder", tally: "Tally", replay: Sequence[str]) -> None:
    from kernelrig.diagnose.bug_report import replay_command
    from kernelrig.results.folder import FAILURES

    for result in list(tally.examples.values())[:_SHOWN_FAILURES]:
        say(f"\n{result.verdict}: {result.id} ({result.dtype})", "red")
        _indented(f"{result.explanation}\n{result.log or ''}")
        if recorder.folder:
            say(f"  {replay_command(recorder.folder.path / FAILURES / result.id, replay)}")
    if (more := tally.failed.total() - min(len(tally.examples), _SHOWN_FAILURES)) > 0:
        say(f"\nand {more} more failed")
