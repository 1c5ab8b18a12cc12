"""A worker in a process of its own."""

import contextlib
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterator
from multiprocessing.connection import Connection

from kernelrig.errors import RigError
from kernelrig.link import orphans
from kernelrig.targets.target import BaseTarget
from kernelrig.workers.worker import Batch, Briefing, Message, Replied, Stopped, Worker

# A fork spares each worker its imports, but is safe only on Linux.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
_SEND_SECONDS = 0.05
_CLOSE_SECONDS = 100
"""A farm's place may take most of this to release."""


class WorkerProcess:
    """It has the methods of a Worker, and works whether or not `messages` is called."""

    def __init__(self, target: BaseTarget, briefing: Briefing) -> None:
        context = multiprocessing.get_context(START_METHOD)
        self.connection, theirs = context.Pipe()
        self._process = context.Process(  # type: ignore[attr-defined]
            target=_serve, args=(theirs, target, briefing), daemon=True
        )
        with theirs:
            self._process.start()

    def give(self, batch: Batch | None) -> None:
        # A process that has died shows as the end of its messages.
        with contextlib.suppress(OSError):
            self.connection.send(batch)

    def messages(self) -> Iterator[Message]:
        """Some of those that have come. It never waits."""
        try:
            messages = self.connection.recv() if self.connection.poll() else ()
        except (EOFError, OSError):
            self._process.join(1)
            status = self._process.exitcode
            messages = [Stopped(RigError(f"a worker's process ended early, with status {status}"))]
        return iter(messages)

    def close(self) -> None:
        """The process then stops its device. On Windows its guard does (see link/orphans.py)."""
        self._process.terminate()
        # A signal that comes just before the process waits for a batch does not wake it.
        self.give(None)
        self._process.join(_CLOSE_SECONDS)
        self._process.kill()
        self.connection.close()


def _serve(connection: Connection, target: BaseTarget, briefing: Briefing) -> None:
    orphans.disown()
    gc.freeze()
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    # A terminal signals every process of the run, and the front decides what that means.
    for name in ("SIGINT", "SIGHUP"):
        signal.signal(getattr(signal, name, signal.SIGINT), lambda *_: None)
    signal.signal(signal.SIGTERM, _end)
    outbox = _Outbox(connection)
    with contextlib.closing(Worker(target, briefing)) as worker, contextlib.suppress(EOFError):
        while True:
            for message in worker.messages():
                outbox.put(message)
            if (batch := connection.recv()) is None:
                return
            worker.give(batch)


def _end(*_: object) -> None:
    """Once only, so that a second signal does not cut the closing of the device short."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    sys.exit(1)


class _Outbox:
    """Sends replies in groups, from a thread, so that none waits for a case that hangs."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._messages: deque[Message] = deque()
        self._is_urgent = threading.Event()
        threading.Thread(target=self._send, daemon=True).start()

    def put(self, message: Message) -> None:
        self._messages.append(message)
        if not isinstance(message, Replied):
            self._is_urgent.set()

    def _send(self) -> None:
        front = multiprocessing.parent_process()
        try:
            while front and front.is_alive():
                self._is_urgent.wait(_SEND_SECONDS)
                self._is_urgent.clear()
                if group := [self._messages.popleft() for _ in range(len(self._messages))]:
                    self._connection.send(group)
        finally:
            # The front was killed. The guard ends the emulator, and the system frees the locks.
            os._exit(1)
