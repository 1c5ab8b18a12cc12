"""A child process as a stream. Threads serve its pipes, since Windows cannot poll them."""

import contextlib
import os
import queue
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import IO

from kernelrig.errors import RigError
from kernelrig.link.frames import Log
from kernelrig.link.stream import DeviceEndedError, LinkLostError

OWN_FAULT = 75
"""The exit status with which one of our workers says that it, not the kernel, failed."""
_FROM_OUTSIDE = ("SIGKILL", "SIGTERM", "SIGINT", "SIGHUP")
_EXIT_WAIT = 5


class Process:
    baud: int | None = None

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        on_error_line: Callable[[bytes], bool] = lambda line: False,
    ) -> None:
        """`on_error_line` sees each line of standard error, and returns True to keep it back."""
        self.name = name
        pipe = subprocess.PIPE
        try:
            self._child = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, env=os.environ | dict(env or {})
            )
        except OSError as error:
            raise RigError(f"cannot start {command[0]}: {error.strerror}") from None
        self._errors = Log()
        self._on_error_line = on_error_line
        self._closed = False
        self._inbox: queue.Queue[bytes] = queue.Queue(maxsize=256)
        self._outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        _in_thread(self._pump_in, self._child.stdin)
        _in_thread(self._pump_out, self._child.stdout)
        self._error_pump = _in_thread(self._pump_errors, self._child.stderr)

    def _pump_in(self, pipe: IO[bytes]) -> None:
        # A broken pipe shows as the end of the child's output.
        with contextlib.suppress(OSError), pipe:
            while data := self._outbox.get():
                pipe.write(data)
                pipe.flush()

    def _pump_out(self, pipe: IO[bytes]) -> None:
        with pipe:
            while not self._closed:
                data = os.read(pipe.fileno(), 1 << 16)
                self._inbox.put(data)
                if not data:
                    return

    def _pump_errors(self, pipe: IO[bytes]) -> None:
        with pipe:
            while line := pipe.readline(4096):
                if not self._on_error_line(line):
                    self._errors.add(line)

    def write(self, data: bytes) -> None:
        self._outbox.put(data)

    def read(self, timeout: float) -> bytes:
        try:
            # In short waits, because Ctrl-C does not interrupt one on Windows.
            data = self._inbox.get(timeout=min(max(timeout, 0), 0.25))
        except queue.Empty:
            return b""
        if not data:
            raise self.ending()
        return data

    def ending(self) -> RigError:
        """Why the stream broke."""
        try:
            status = self._child.wait(_EXIT_WAIT)
        except subprocess.TimeoutExpired:
            return LinkLostError(f"{self.name} closed its output")
        self._error_pump.join(_EXIT_WAIT)
        name = {-s.value: s.name for s in signal.Signals}.get(status)
        message = f"{self.name} " + (f"was ended by {name}" if name else f"exited with {status}")
        if errors := self._errors.take().strip():
            message += f": {errors}"
        if status == OWN_FAULT:
            return RigError(errors or message)
        return LinkLostError(message) if name in _FROM_OUTSIDE else DeviceEndedError(message)

    def close(self) -> None:
        self._closed = True
        self._outbox.put(b"")
        # QEMU ignores a request to terminate while the guest waits for input.
        self._child.kill()
        self._child.wait()
        with contextlib.suppress(queue.Empty):
            while True:
                self._inbox.get_nowait()


def _in_thread(pump: Callable[[IO[bytes]], None], pipe: IO[bytes] | None) -> threading.Thread:
    thread = threading.Thread(target=pump, args=(pipe,), daemon=True)
    thread.start()
    return thread
