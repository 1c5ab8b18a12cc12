"""A finding as entries for a known-failures file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from kernelrig.cases.typos import check_condition
from kernelrig.choices.condition import parse_condition
from kernelrig.conditions.clauses import Clause
from kernelrig.diagnose.findings.counts import Counts
from kernelrig.diagnose.findings.member import Member
from kernelrig.errors import InputError


def known_entries(
    members: Iterable[tuple[Member, Counts]], engine: str, witness: Path | None
) -> str | None:
    """Only for a condition that was confirmed, since any other would excuse more than the bug."""
    entries: dict[str, dict[str, Any]] = {}
    for member, counts in members:
        if member.cause.is_stated_as_confirmed and (where := _where(member, counts)):
            new = {"engine": engine, "op": [], "where": where, "verdicts": [], "place": []}
            entry = entries.setdefault(where, new)
            more: dict[str, list[str]] = {
                "op": [member.lab.op],
                "verdicts": [*counts.verdicts, *(way.verdict for way in counts.ways)],
                "place": [str(way.places[-1]) for way in counts.ways if way.event],
            }
            entry |= {key: [*dict.fromkeys((*entry[key], *items))] for key, items in more.items()}
            entry |= {"witness": witness and witness.as_posix()}
            entry.setdefault("reason", f"Not yet explained. First seen in {counts.first.id}.")
    listed = [
        {
            key: value[0] if key == "op" and not value[1:] else value
            for key, value in e.items()
            if value
        }
        for e in entries.values()
    ]
    text = yaml.safe_dump(listed, default_flow_style=None, sort_keys=False, width=2000)
    return text if listed else None


def _where(member: Member, counts: Counts) -> str | None:
    """It is no wider than the types that failed and the cases that were selected."""
    lab, cause, selection = member.lab, member.cause, member.lab.selection
    assert cause.where
    types = " or ".join(f"dtype == {dtype!r}" for dtype in counts.dtypes)
    is_typed = all(
        any(each.is_on_type and each.relation == "==" for each in r) for r in cause.rules
    )
    parts = [] if is_typed or lab.names.dtypes <= {*counts.dtypes} else [types]
    parts += [selection.where.text] if selection.where else []
    parts += [Clause((name,), "==", value).text for name, value in selection.settings.items()]
    parts.append(cause.where)
    if not lab.valid and "flaw" not in parse_condition(cause.where).names:
        parts.append("flaw != ''")
    clauses = (each for part in parts for each in parse_condition(part).conjuncts if each != "true")
    where = " and ".join(dict.fromkeys(clauses)) or "true"
    try:
        check_condition(parse_condition(where), lab.setting.operators, [(lab.op, lab.valid)])
    except InputError:
        return None
    return where
