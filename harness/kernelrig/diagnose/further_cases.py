"""More cases of an operator and type, for a failure of which the run has too few to say when."""

import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from kernelrig.cases.recipes import Recipe
from kernelrig.cases.select import Reach, recipes_of
from kernelrig.cases.selection import Selection
from kernelrig.cases.suite import Suite
from kernelrig.choices.condition import parse_condition
from kernelrig.diagnose.groups import Group
from kernelrig.diagnose.trials import last_start
from kernelrig.errors import InputError
from kernelrig.ops.registry import Operators
from kernelrig.results.record import Result, RunRecord
from kernelrig.workers.crew import Crew

MAX_CASES = 300
_ROUND = 60


def further_recipes(
    failures: Group, run: RunRecord, operators: Operators, reach: Reach
) -> Iterator[Recipe]:
    """Of the cases that the run would have drawn from another seed. None, if it drew none."""
    first, selected = failures.first, run.selection
    if "vectors" in selected or "like" in selected or first.op not in operators:
        return iter(())
    seed, is_valid = selected.get("seed", 0) + 1, "flaw" not in first.params
    suite = Suite(first.op, (operators[first.op],), MAX_CASES, seed, is_valid, operators)
    where = parse_condition(selected["where"]) if selected.get("where") else None
    return recipes_of(suite, Selection((first.dtype,), where, selected.get("set", {})), reach=reach)


def run_further_cases(
    crew: Crew,
    failures: Group,
    recipes: Iterator[Recipe],
    seconds: float,
    excuse: Callable[[Result], str | None],
) -> None:
    """Adds them to the group's evidence, and to no count, until its condition is beyond doubt."""
    deadline = last_start(crew, failures.first.verdict, seconds)
    # Each hang takes long, so they are not handed out ahead of time.
    size = 1 if failures.first.verdict == "hang" else _ROUND
    try:
        while time.monotonic() < deadline and (group := list(itertools.islice(recipes, size))):
            for trial in crew.trials(
                itertools.takewhile(lambda _: time.monotonic() < deadline, group)
            ):
                result = trial.result
                could_be_known = excuse(replace(result, verdict=failures.first.verdict))
                if result.compared and not could_be_known and not excuse(result):
                    failures.add_further(result.params, result.verdict)
            if failures.explain().is_settled:
                break
    except InputError:
        # A case that cannot be drawn was no part of the run, and must not end it.
        return
