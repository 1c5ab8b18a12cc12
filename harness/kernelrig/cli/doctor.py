"""kernelrig doctor"""

import itertools
from typing import Annotated

from typer import Option

from kernelrig.cli.terminal import say
from kernelrig.errors import RigError

_COLOURS = {"ok": None, "note": "yellow", "FAIL": "red"}


def command(
    target: Annotated[
        str | None,
        Option("--target", "-t", metavar="TARGET", help="Also start this one and test its link."),
    ] = None,
) -> None:
    """Check this machine's tools, probes and ports, and a target's link."""
    from kernelrig.targets.health import check_boards, check_machine
    from kernelrig.targets.load import load_target

    of_target = check_boards(load_target(target)) if target else ()
    failed = []
    for check in itertools.chain(check_machine(), of_target):
        say(f"{check.state:4}  {check.subject:20}  {check.text}", _COLOURS[check.state])
        if check.state == "FAIL":
            failed.append(check.subject)
    if failed:
        raise RigError(f"these checks failed: {', '.join(failed)}")
