"""kernelrig list"""

from typing import Annotated

from typer import Argument

from kernelrig.cli import options
from kernelrig.cli.summary import say, table
from kernelrig.errors import spelling


def command(
    what: Annotated[str, Argument(metavar="ops|targets")],
    op: Annotated[str | None, Argument(metavar="[OPERATOR]", help="List its choices.")] = None,
    suite: options.SuiteName = "smoke",
) -> None:
    """List the operators, one operator's choices, or the shipped targets."""
    if spelling(what, ("ops", "targets"), "list") == "targets":
        _targets()
    elif op:
        _choices(op, suite)
    else:
        for each in options.chosen_suite(suite, None, None, None).ops:
            say(each.name)


def _targets() -> None:
    from kernelrig import shipped
    from kernelrig.documents import read_yaml

    names = shipped.names(shipped.TARGETS)
    rows = [(name, read_yaml(shipped.TARGETS / f"{name}.yaml")["description"]) for name in names]
    table(("target", "description"), rows, text_columns=2)


def _choices(op: str, suite: str) -> None:
    from kernelrig.cases.select import draw_cases
    from kernelrig.choices import Value

    seen: dict[str, set[Value]] = {}
    for case in draw_cases(options.chosen_suite(suite, [op], 500, 0)):
        for name, value in case.params.items():
            seen.setdefault(name, set()).add(value)
    rows = []
    for name, values in sorted(seen.items()):
        numbers = sorted(value for value in values if not isinstance(value, str))
        words = sorted(repr(value) for value in values if isinstance(value, str))
        shown = [f"{numbers[0]} to {numbers[-1]}"] if len(numbers) > 6 else map(str, numbers)
        rows.append((name, ", ".join((*shown, *words))))
    table(("choice", "values in 500 cases"), rows, text_columns=2)
