"""kernelrig replay"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kernelrig.cli import options
from kernelrig.cli.drive import check_apart, drive, replay_options


def command(
    case_dir: Annotated[Path, Argument(metavar="CASE_DIR", help="A case folder.")],
    target: options.Targets = None,
    suite: Annotated[
        str, Option(metavar="FILE", help="A suite whose plugins define the case's operator.")
    ] = "smoke",
    known: options.Known = None,
    strict: options.Strict = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the results here.")] = None,
) -> None:
    """Run one stored case again."""
    from dataclasses import replace

    from kernelrig.cases.folder import read_case
    from kernelrig.cases.suite import load_suite
    from kernelrig.judge.known import load_known
    from kernelrig.results.record import RunRecord
    from kernelrig.results.recorder import Recorder
    from kernelrig.run import Rig, run_cases, uncompared

    chosen = load_suite(suite)
    case = read_case(case_dir, chosen.operators)
    targets = options.chosen_targets(target, chosen.operators)
    check_apart(case_dir, out)
    chosen = replace(chosen, ops=tuple(op for op in chosen.ops if op.name == case.op))
    record = RunRecord("replay", {"case": case.id, "strict": strict})
    recorder = Recorder(record, out, load_known(known or (), chosen), strict)

    def work(rig: Rig, advance: Callable[[str], None]) -> Iterable[str]:
        for _ in run_cases(rig, [case], recorder):
            advance(case.op)
        return uncompared(rig, recorder.tallies[rig.target.name], [case.op])

    drive(targets, replay_options(targets, target, suite, chosen.operators), recorder, work, 1)
