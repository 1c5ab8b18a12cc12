"""Run folders written by hand from docs/results.md, and the data that a page embeds."""

import contextlib
import hashlib
import itertools
import json
import re
import sqlite3
import uuid

_minutes = itertools.count()


def case(name, verdict="exact", target="board", op="ADD", **fields):
    """Its digest follows from its name unless it is given."""
    digest = None if verdict == "skipped" else hashlib.sha256(str(name).encode()).hexdigest()
    basics = {"id": f"{op}-{name}", "target": target, "op": op, "dtype": "int8", "params": {}}
    fails = verdict not in ("exact", "close", "skipped", "error") and "known" not in fields
    return basics | {"verdict": verdict, "failed": fails, "digest": digest} | fields


def write_run(folder, cases, commit=None, targets=None, findings=(), version=None, **selection):
    """Each is a minute later than the one before."""
    hours, minutes = divmod(next(_minutes), 60)
    names = dict.fromkeys(each["target"] for each in cases)
    run = {
        "command": "model" if "model" in selection else "run",
        "selection": selection,
        "commit": commit,
        "id": uuid.uuid4().hex,
        "started": f"2030-01-01T{hours:02}:{minutes:02}:00.000+00:00",
        "complete": True,
        **({"kernelrig": version} if version else {}),
    }
    targets = targets or [{"name": name, "kind": "qemu", "engine": "tflm"} for name in names]
    folder.mkdir(parents=True)
    content = {"format": 1, "run": run, "targets": targets, "findings": findings, "cases": cases}
    (folder / "results.json").write_text(json.dumps(content))
    return folder


def page_data(path):
    text = path.read_text("utf-8")
    return json.loads(re.search(r'id="data">(.*?)</script>', text)[1])


def query(history, statement):
    with contextlib.closing(sqlite3.connect(history)) as database, database:
        return database.execute(statement).fetchall()


def finding(first, condition, **fields):
    """Of the case ADD-`first`."""
    counts = {"failed_inside": 2, "inside": 2, "failed_outside": 0, "outside": 2}
    basics = {"target": "board", "op": "ADD", "dtype": "int8", "verdict": "crash", "summary": ""}
    return basics | counts | {"first": f"ADD-{first}", "condition": condition} | fields
