"""Makes sure that no emulator outlives kernelrig, even when kernelrig is killed.

A killed process runs no clean-up, and an emulator whose kernel loops never notices that its input
has closed. So this file also runs as a small guard process. It is told the id of each child, and
kills those that are left when its own input closes, which the system sees to.
"""

import contextlib
import functools
import os
import signal
import subprocess
import sys
import threading

_STARTING = threading.Lock()
"""Two threads that start emulators at once must not each start a guard."""


def kill_tree(pid: int) -> None:
    """Kills a process that leads its own session, and those that it started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


@functools.cache
def _guard() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-I", "-S", __file__],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _tell(number: int) -> None:
    with _STARTING:
        pipe = _guard().stdin
    assert pipe
    # A run does not need its guard, if someone has ended that.
    with contextlib.suppress(OSError):
        pipe.write(b"%d\n" % number)


def watch(pid: int) -> None:
    _tell(pid)


def forget(pid: int) -> None:
    _tell(-pid)


def disown() -> None:
    """For a forked process, which needs a guard of its own and must not keep its parent's alive."""
    if _guard.cache_info().currsize and (pipe := _guard().stdin):
        pipe.close()
    _guard.cache_clear()


if __name__ == "__main__":
    children: set[int] = set()
    for told in map(int, sys.stdin):
        children = children | {told} if told > 0 else children - {-told}
    for child in children:
        kill_tree(child)
