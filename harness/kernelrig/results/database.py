"""Opening a history's file. Nothing is written to one that is not a sound history of ours."""

import contextlib
import json
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path

from kernelrig.errors import InputError, RigError

FORMAT = 1
WAIT_SECONDS = 600
_APPLICATION = int.from_bytes(b"krig")
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR")
_MAGIC = b"SQLite format 3\0"


@contextlib.contextmanager
def connected(path: Path | None) -> Iterator[sqlite3.Connection]:
    """Makes the file if there is none. Without a path, the history ends with the block."""
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        # SQLite would take a file of one byte for an empty database, and write over it.
        if path.is_dir() or (path.exists() and 0 < path.stat().st_size < len(_MAGIC)):
            raise InputError(f"{path} is not a kernelrig history: give another --history")
    try:
        # The default rollback journal keeps a history in one file, which CI can cache.
        database = sqlite3.connect(
            path.absolute() if path else "", WAIT_SECONDS, isolation_level=None
        )
        with contextlib.closing(database):
            database.execute("PRAGMA foreign_keys = ON")
            _prepare(database, path)
            yield database
    except sqlite3.OperationalError as error:
        kind = RigError if error.sqlite_errorname.startswith(_NO_ROOM) else InputError
        name = path or f"of these runs, in {tempfile.gettempdir()}"
        raise kind(f"cannot use the history {name}: {error}") from None
    except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
        raise InputError(
            f"{path} is corrupt or not a history ({error}), and was left as it is: restore it, "
            "or merge the run folders into a new one"
        ) from None


@contextlib.contextmanager
def transaction(database: sqlite3.Connection, writes: bool) -> Iterator[None]:
    """A writer takes the lock first: one that began by reading could not wait for it."""
    database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
    with database:
        yield


def add_tables(database: sqlite3.Connection) -> None:
    """Only a writer calls this, so that reading an old history leaves it as it is."""
    _execute(database, "additions.sql")


def _execute(database: sqlite3.Connection, script: str) -> None:
    # executescript would commit early.
    for statement in Path(__file__).with_name(script).read_text().split(";"):
        database.execute(statement)


def _prepare(database: sqlite3.Connection, path: Path | None) -> None:
    def first(query: str) -> object:
        return database.execute(query).fetchone()[0]

    def is_blank() -> bool:
        marks = "PRAGMA application_id", "PRAGMA user_version", "SELECT count(*) FROM sqlite_master"
        return not any(map(first, marks))

    if is_blank():
        with transaction(database, writes=True):
            # Another writer may have been quicker.
            if is_blank():
                _execute(database, "schema.sql")
                database.execute(f"PRAGMA application_id = {_APPLICATION}")
                database.execute(f"PRAGMA user_version = {FORMAT}")
    if first("PRAGMA application_id") != _APPLICATION:
        raise InputError(f"{path} is another program's database: give another --history")
    if (found := first("PRAGMA user_version")) != FORMAT:
        raise InputError(
            f"{path} has format {found} and this kernelrig reads format {FORMAT}: upgrade kernelrig"
        )
    if (state := first("PRAGMA quick_check(1)")) != "ok":
        raise sqlite3.DatabaseError(str(state).splitlines()[-1])
