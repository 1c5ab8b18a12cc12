"""Keeps two runs from sharing one board. The system frees a lock when its process dies."""

import hashlib
import os
import sys
from contextlib import ExitStack
from typing import Annotated

import filelock
import platformdirs
from pydantic import Field

from kernelrig.documents import Section
from kernelrig.errors import RigError


class Exclusive(Section):
    """The keys of a target that only one run can use at a time."""

    wait: Annotated[float, Field(ge=0, le=86_400)] = 600
    """Seconds for which to queue behind another run."""

    def claim(self, *names: str) -> ExitStack:
        """Holds each name, such as a port or a probe, until the result is closed."""
        with ExitStack() as held:
            # Always in one order, so that two runs cannot each hold what the other waits for.
            for alias in sorted({each for name in names for each in aliases(name)}):
                held.callback(_acquire(alias, self.wait).release)
            return held.pop_all()


def aliases(name: str) -> set[str]:
    """com3 is COM3, and /dev/serial/by-id/... is a link, though only while its board is there."""
    return {name, os.path.realpath(name)} if name.startswith("/") else {name.casefold()}


def _acquire(name: str, wait: float) -> filelock.BaseFileLock:
    # Not in the build cache, which two jobs may each have their own of.
    folder = platformdirs.user_state_path("kernelrig") / "locks"
    path = folder / hashlib.sha256(os.fsencode(name)).hexdigest()[:24]
    lock = filelock.FileLock(path, thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            print(f"another run is using {name}: waiting up to {wait:g} s", file=sys.stderr)
            lock.acquire(timeout=wait)
    except filelock.Timeout:
        raise RigError(
            f"another kernelrig run still has {name} after {wait:g} s: let it end, or raise the "
            "target's `wait`"
        ) from None
    except OSError as error:
        raise RigError(f"cannot lock {name} in {folder}: {error.strerror}") from None
    return lock
