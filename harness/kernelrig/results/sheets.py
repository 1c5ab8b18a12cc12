"""A cell's compared results packed into one array, so that a long history is read quickly.

A sheet only repeats rows of the table `results`. Cells with the same results share one.
"""

import hashlib
import sqlite3

import numpy as np

RANKS = {"passed": 0, "known": 1, "failed": 2}
"""The worst is the highest."""
ROW = np.dtype([("key", "<u8"), ("case", "<u4"), ("rank", "u1"), ("cost", "<f8")])
"""`key` stands for the digest, and `case` is the row in `cases`. A cost of 0 is none."""


def key_of(digest: str) -> int:
    return int.from_bytes(hashlib.blake2b(digest.encode(), digest_size=8).digest())


def make_sheet(database: sqlite3.Connection, cell: int) -> bytes:
    query = (
        "SELECT iif(digest = '', name, digest), case_id, state, count"
        " FROM results JOIN cases ON cases.id = case_id WHERE cell = ? AND state != 'uncompared'"
        " ORDER BY position"
    )
    rows = [
        (key_of(digest), case, RANKS[state], count or 0)
        for digest, case, state, count in database.execute(query, [cell])
    ]
    return np.array(rows, ROW).tobytes()


def store_sheets(database: sqlite3.Connection) -> None:
    """For each cell that has none, which includes those that version 0.1.0 merged."""
    lacking = "SELECT id FROM cells WHERE id NOT IN (SELECT cell FROM cell_sheets)"
    for (cell,) in database.execute(lacking).fetchall():
        content = make_sheet(database, cell)
        digest = hashlib.sha256(content).digest()
        database.execute("INSERT OR IGNORE INTO sheets VALUES (NULL, ?, ?)", (digest, content))
        database.execute(
            "INSERT INTO cell_sheets SELECT ?, id FROM sheets WHERE hash = ?", (cell, digest)
        )
