"""A child process as a stream."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO

from kernelrig.errors import RigError
from kernelrig.link import clock, orphans
from kernelrig.link.frames import Log
from kernelrig.link.pipes import open_pipes
from kernelrig.link.stream import DeviceEndedError, LinkLostError

OWN_FAULT = 75
"""The exit status with which one of our own programs says that it, not the kernel, failed."""
_FAULTS = ("SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP", "SIGSYS")
"""The signals that a program's own code can bring on it."""
_BY_A_SHELL = 128
_EXIT_WAIT = 5
_SIGNALS = {-each.value: each.name for each in signal.Signals}


def how_it_ended(status: int) -> str:
    return f"was ended by {_SIGNALS[status]}" if status in _SIGNALS else f"exited with {status}"


class Process:
    baud: int | None = None
    """Given if the process stands for a serial line."""
    from_outside = frozenset(
        status
        for each in signal.Signals
        if each.name not in _FAULTS
        for status in (-each.value, _BY_A_SHELL + each.value)
    )
    """The exit statuses that no code under test can have caused."""

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        on_error_line: Callable[[bytes], bool] = lambda line: False,
        *,
        folder: Path | None = None,
    ) -> None:
        """`on_error_line` sees each line of standard error, and returns True to keep it back.

        Closing also ends whatever the process started, as a wrapper script does.
        """
        self.name = name
        try:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=folder,
                env=os.environ | dict(env or {}),
                start_new_session=True,
            )
        except OSError as error:
            raise RigError(f"cannot start {command[0]}: {error.strerror}") from None
        orphans.watch(self._child.pid)
        assert self._child.stdin and self._child.stdout
        self._pipes = open_pipes(self._child.stdin, self._child.stdout)
        self._errors = Log()
        self._on_error_line = on_error_line
        self._error_pump = threading.Thread(
            target=self._pump_errors, args=(self._child.stderr,), daemon=True
        )
        self._error_pump.start()

    def wait_its_turn(self) -> None:
        """On Linux, a thread of the child that wakes then takes the core from no other."""
        if hasattr(os, "SCHED_BATCH"):
            # A sandbox may refuse it, and that costs only time.
            with contextlib.suppress(OSError):
                os.sched_setscheduler(self._child.pid, os.SCHED_BATCH, os.sched_param(0))

    def _pump_errors(self, pipe: IO[bytes]) -> None:
        with pipe:
            while line := pipe.readline(4096):
                if not self._on_error_line(line):
                    self._errors.add(line)

    @property
    def is_lossy(self) -> bool:
        return self.baud is not None

    @property
    def is_slow(self) -> bool:
        return self.is_lossy

    def write(self, data: bytes) -> None:
        self._pipes.write(data)

    def read(self, timeout: float) -> bytes:
        data = self._pipes.read(min(max(timeout, 0), clock.TICK))
        if data is None:
            raise self.ending()
        return data

    def ending(self) -> RigError:
        """Why the stream broke."""
        try:
            status = self._child.wait(_EXIT_WAIT)
        except subprocess.TimeoutExpired:
            return LinkLostError(f"{self.name} closed its output")
        self._error_pump.join(_EXIT_WAIT)
        how = f"{self.name} {how_it_ended(status)}"
        ended = DeviceEndedError(how, errors := self._errors.take().strip())
        if status == OWN_FAULT:
            return RigError(errors or how)
        if _SIGNALS.get(status) == "SIGXFSZ":
            return RigError(f"{ended}: a file in {tempfile.gettempdir()} is over the size limit")
        return LinkLostError(str(ended)) if status in self.from_outside else ended

    def close(self) -> None:
        # QEMU ignores a request to terminate while the guest waits for input.
        kill(self._child)
        self._pipes.close()


def kill(child: "subprocess.Popen[bytes]") -> None:
    """Ends a child that was started as a new session, with all that it started."""
    if child.returncode is None or sys.platform != "win32":
        orphans.kill_tree(child.pid)
    orphans.forget(child.pid)
    child.wait()
