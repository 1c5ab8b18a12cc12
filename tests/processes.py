"""Watching runs and emulators that are processes of their own. It reads Linux's /proc."""

import contextlib
import time
from pathlib import Path


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def _state_and_parent(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[:2]
        return state, int(parent)
    return "Z", 0


def has_ended(pid):
    return _state_and_parent(pid)[0] == "Z"


def command_of(pid):
    return Path(f"/proc/{pid}/cmdline").read_text()


def children(pid):
    everyone = (int(path.name) for path in Path("/proc").glob("[0-9]*"))
    return [each for each in everyone if _state_and_parent(each)[1] == pid]


def descendants(pid):
    return [each for child in children(pid) for each in (child, *descendants(child))]


def journalled(out):
    """The lines of the cases that a run has finished so far."""
    with contextlib.suppress(FileNotFoundError):
        lines = (out / "journal.jsonl").read_bytes().split(b"\n")[:-1]
        return [line for line in lines if b'"verdict"' in line]
    return []
