"""Keeping cases' choices in a history, so that the shapes that became slower can be named."""

import json
import sqlite3
from collections import defaultdict

from kernelrig.results.record import Result


def keep_choices(database: sqlite3.Connection, results: list[Result], last_case: float) -> None:
    """Of those whose row in `cases` is at most `last_case`. It empties `results`.

    Most are there from an earlier run, and asking costs less than writing them again.
    """
    query = (
        "SELECT key, cases.id FROM json_each(?) JOIN cases"
        " ON (digest, name) = (json_extract(value, '$[0]'), json_extract(value, '$[1]'))"
        " WHERE cases.id <= ? AND cases.id NOT IN (SELECT case_id FROM choices)"
    )
    cases = json.dumps([(each.digest or "", each.id) for each in results])
    by_names: dict[tuple[str, ...], list[tuple[int, str]]] = defaultdict(list)
    for index, case in database.execute(query, [cases, last_case]).fetchall():
        params = results[index].params
        by_names[*params,].append((case, json.dumps([*params.values()])))
    for names, rows in by_names.items():
        text = json.dumps(names)
        database.execute("INSERT OR IGNORE INTO choice_names VALUES (NULL, ?)", [text])
        (row,) = database.execute("SELECT id FROM choice_names WHERE names = ?", [text]).fetchone()
        database.executemany(f"INSERT OR IGNORE INTO choices VALUES (?, {row}, ?)", rows)
    results.clear()
