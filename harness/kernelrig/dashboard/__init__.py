"""The dashboard as one file: its data as JSON, and the style and scripts that show it."""

import base64
import hashlib
import json
import sqlite3
import string
from pathlib import Path

from kernelrig.dashboard.content import content
from kernelrig.history.database import transaction
from kernelrig.history.reading import History
from kernelrig.results.text import printable

_HERE = Path(__file__).parent


def page(
    database: sqlite3.Connection, beside_failures: bool = False, beside_coverage: bool = False
) -> bytes:
    with transaction(database, writes=False):
        data, trends = content(History(database))
    # In order of name. Only main.js acts at once, and it waits for the document.
    script = "".join(path.read_text("utf-8") for path in sorted(_HERE.glob("*.js")))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    text = string.Template((_HERE / "page.html").read_text("utf-8")).substitute(
        digest=digest,
        style=(_HERE / "page.css").read_text("utf-8"),
        script=script,
        data=_embedded(
            _spelt_out(
                data | {"besideFailures": beside_failures, "besideCoverage": beside_coverage}
            )
        ),
        trends=_embedded(trends),
    )
    return text.encode()


def _embedded(value: object) -> str:
    """Without a `<`, nothing can end the element that holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def _spelt_out(value: object) -> object:
    if isinstance(value, dict):
        return {key: _spelt_out(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_spelt_out, value))
    return printable(value) if isinstance(value, str) else value
