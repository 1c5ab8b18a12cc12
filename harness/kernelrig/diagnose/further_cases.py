"""More cases of an operator and type, for a failure of which the run has too few to say when."""

import time
from collections.abc import Callable, Iterator

from kernelrig.cases.case import Case
from kernelrig.cases.draw import Selection, Suite, draw_cases
from kernelrig.choices.condition import parse_condition
from kernelrig.diagnose.groups import Group
from kernelrig.errors import InputError
from kernelrig.judge.verdict import UNCOMPARED, Verdict
from kernelrig.ops.registry import Operators
from kernelrig.results.record import RunRecord
from kernelrig.run import Rig

MAX_CASES = 300
_ROUND = 60


def further_cases(failures: Group, run: RunRecord, operators: Operators) -> Iterator[Case]:
    """Those that the run would have drawn from another seed. None, if it drew none."""
    first, selected = failures.first, run.selection
    if "vectors" in selected or "like" in selected or first.op not in operators:
        return iter(())
    seed, is_valid = selected.get("seed", 0) + 1, "flaw" not in first.params
    suite = Suite(first.op, (operators[first.op],), MAX_CASES, seed, is_valid, operators)
    where = parse_condition(selected["where"]) if selected.get("where") else None
    return draw_cases(suite, Selection((first.dtype,), where))


def survey(
    rig: Rig,
    failures: Group,
    cases: Iterator[Case],
    seconds: float,
    is_known: Callable[[Case, Verdict], bool],
) -> None:
    """Adds them to the group's evidence, and to no count, until its condition is beyond doubt."""
    verdict = failures.first.verdict
    deadline = time.monotonic() + seconds - rig.target.timeout * (verdict == "hang")
    try:
        for number, case in enumerate(cases, 1):
            if time.monotonic() >= deadline:
                break
            if not is_known(case, verdict):
                seen = rig.check(case)[0].verdict
                if seen not in UNCOMPARED and not is_known(case, seen):
                    failures.add_surveyed(case.params, seen)
            if number % _ROUND == 0 and failures.explain().is_settled:
                break
    except InputError:
        # A case that cannot be drawn was no part of the run, and must not end it.
        return
