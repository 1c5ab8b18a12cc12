"""A finding as an entry for a known-failures file."""

import re

import yaml

from kernelrig.cases.typos import check_condition
from kernelrig.choices.condition import parse_condition
from kernelrig.diagnose.groups import Group
from kernelrig.errors import InputError
from kernelrig.ops.registry import Operators


def known_entry(
    failures: Group, engine: str, selected: str | None, operators: Operators
) -> str | None:
    """`selected` is the run's --where, outside which nothing is known.

    There is none without a condition, since it would excuse more than the bug, nor on a user's
    own params, which such a file cannot name.
    """
    first, condition = failures.first, failures.condition
    if condition is None or first.op not in operators or "dtype" not in first.params:
        return None
    if failures.family == "neighbours":
        # It would excuse the very cases that are there to find such a bug.
        return None
    is_valid = "flaw" not in first.params
    parts = [f"dtype == {first.dtype!r}", selected, condition]
    if not is_valid and "flaw" not in parse_condition(condition).names:
        parts.append("flaw != ''")
    stated = (" ".join(part.split()) for part in parts if part and part != "true")
    where = " and ".join(dict.fromkeys(clause for part in stated for clause in _clauses(part)))
    try:
        check_condition(parse_condition(where), operators, [(first.op, is_valid)])
    except InputError:
        return None
    entry = {
        "engine": engine,
        "op": first.op,
        "where": where,
        "verdicts": list(failures.verdicts),
        "reason": f"Not yet explained. First seen in {first.id}.",
    }
    return yaml.safe_dump([entry], default_flow_style=None, sort_keys=False, width=2000)


def _clauses(text: str) -> list[str]:
    """Parts that must all hold."""
    if "or" in re.split(r"\W", text.casefold()):
        return [f"({text})"]
    return [text] if "(" in text else text.split(" and ")
