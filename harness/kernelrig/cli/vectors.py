"""kernelrig vectors"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from kernelrig.cli import options
from kernelrig.cli.terminal import say
from kernelrig.errors import InputError


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="Gets one folder for each case.")],
    op: options.Ops = None,
    suite: options.SuiteName = "smoke",
    cases: options.Cases = None,
    seed: options.Seed = None,
    dtype: options.Dtypes = None,
    where: options.Where = None,
    settings: options.Settings = None,
) -> None:
    """Write cases with their goldens as folders."""
    from kernelrig.cases.folder import write_case
    from kernelrig.cases.select import draw_cases
    from kernelrig.results.ownership import check_cases
    from kernelrig.results.text import plural

    chosen = options.chosen_suite(suite, op, cases, seed)
    selection = options.chosen_selection(dtype, where, settings)
    options.check_selection(chosen, selection)
    if any(folder.glob("*")):
        places = (folder / case.id for case in draw_cases(chosen, selection))
        check_cases(places, chosen.operators, "folder")
    count = 0
    for case in draw_cases(chosen, selection):
        write_case(case, folder / case.id)
        count += 1
    if not count:
        raise InputError("no case meets --dtype, --where and --set")
    say(f"wrote {plural(count, 'case')} to {folder}")
