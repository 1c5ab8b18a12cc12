"""kernelrig compare"""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from kernelrig.cli.terminal import say
from kernelrig.errors import InputError


def command(
    base: Annotated[
        Path, Argument(metavar="BASE_RUN_DIR", help="The baseline, or a folder of its shards.")
    ],
    new: Annotated[Path, Argument(metavar="NEW_RUN_DIR", help="The run to judge, likewise.")],
    threshold: Annotated[
        str,
        Option(metavar="PERCENT", help="How much an operator's cost, or one shape's, may grow."),
    ] = "5",
    allow_missing: Annotated[
        bool, Option("--allow-missing", help="Pass although some cases are no longer run.")
    ] = False,
    markdown: Annotated[
        Path | None, Option(metavar="FILE", help="Also write a summary for a pull request.")
    ] = None,
) -> None:
    """Say what a run broke, fixed, dropped or slowed since a baseline."""
    from kernelrig.history.comparison import compare
    from kernelrig.results.ownership import check_markdown, write_markdown

    if markdown:
        check_markdown(markdown, "--markdown")
    comparison = compare(base, new, _percent(threshold), allow_missing)
    say(comparison.text())
    if markdown:
        markdown.parent.mkdir(parents=True, exist_ok=True)
        write_markdown(markdown, comparison.markdown() + "\n")
    raise Exit(comparison.exit_status)


def _percent(text: str) -> float:
    try:
        percent = float(text.strip().removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not percent >= 0:
        raise InputError(f"--threshold takes a percentage of 0 or more, such as 5, not {text!r}")
    return percent
