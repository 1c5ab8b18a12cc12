"""kernelrig pairs"""

from typing import Annotated

from typer import Option

from kernelrig.cli import options
from kernelrig.cli.terminal import say, table

_PROBE_HELP = "Further random draws of each operator, in which to look for feasible pairs."


def command(
    op: options.Ops = None,
    suite: options.SuiteName = "full",
    cases: options.Cases = None,
    seed: options.Seed = None,
    probe: Annotated[int, Option(metavar="N", min=0, max=10**6, help=_PROBE_HELP)] = 200,
) -> None:
    """Count the pairs of choices that a suite reaches. With --op, list those that it misses."""
    from kernelrig.cases.pair_coverage import pair_coverage

    chosen = options.chosen_suite(suite, op, cases, seed)
    found = {each.name: pair_coverage(chosen, each, probe) for each in chosen.ops}
    counts = {name: (c.cases, c.reached, len(c.missed)) for name, c in found.items()}
    total, reached, missed = map(sum, zip(*counts.values(), strict=True))
    rows = [(name, *row) for name, row in counts.items()]
    table(("operator", "cases", "reached", "missed"), [*rows, ("total", total, reached, missed)])
    say(f"{reached} of {reached + missed} pairs known to be feasible are reached.")
    for name in found if op else ():
        for pair in found[name].missed:
            say(f"{name} misses {pair}")
