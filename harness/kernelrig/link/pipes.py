"""A child's standard input and output, on which no call waits for ever."""

import contextlib
import os
import queue
import selectors
import sys
import threading
from typing import IO

_READ_SIZE = 1 << 16


class PolledPipes:
    """Served by the calling thread, which saves two hand-offs in each round trip."""

    def __init__(self, to_child: IO[bytes], from_child: IO[bytes]) -> None:
        self._to_child, self._from_child = to_child, from_child
        self._unsent = memoryview(b"")
        os.set_blocking(to_child.fileno(), False)
        self._selector = selectors.DefaultSelector()
        self._selector.register(from_child, selectors.EVENT_READ)

    def write(self, data: bytes) -> None:
        self._unsent = memoryview(bytes(self._unsent) + data)
        self._push()

    def _push(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._to_child.fileno(), self._unsent) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            # That shows as the end of the child's output.
            self._unsent = memoryview(b"")

    def read(self, timeout: float) -> bytes | None:
        """None at the end of the output."""
        if self._unsent:
            self._selector.register(self._to_child, selectors.EVENT_WRITE)
        ready = self._selector.select(timeout)
        if self._unsent:
            self._selector.unregister(self._to_child)
            self._push()
        if any(key.fileobj is self._from_child for key, _ in ready):
            return os.read(self._from_child.fileno(), _READ_SIZE) or None
        return b""

    def close(self) -> None:
        self._selector.close()
        self._to_child.close()
        self._from_child.close()


class ThreadedPipes:
    """For Windows, which cannot poll a pipe."""

    def __init__(self, to_child: IO[bytes], from_child: IO[bytes]) -> None:
        self._closed = False
        self._inbox: queue.Queue[bytes] = queue.Queue(maxsize=256)
        self._outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._send, args=(to_child,), daemon=True).start()
        threading.Thread(target=self._receive, args=(from_child,), daemon=True).start()

    def _send(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:
            while data := self._outbox.get():
                pipe.write(data)
                pipe.flush()

    def _receive(self, pipe: IO[bytes]) -> None:
        with pipe:
            while not self._closed:
                data = os.read(pipe.fileno(), _READ_SIZE)
                self._inbox.put(data)
                if not data:
                    return

    def write(self, data: bytes) -> None:
        self._outbox.put(data)

    def read(self, timeout: float) -> bytes | None:
        try:
            return self._inbox.get(timeout=timeout) or None
        except queue.Empty:
            return b""

    def close(self) -> None:
        self._closed = True
        self._outbox.put(b"")
        with contextlib.suppress(queue.Empty):
            while True:
                self._inbox.get_nowait()


def open_pipes(to_child: IO[bytes], from_child: IO[bytes]) -> PolledPipes | ThreadedPipes:
    return (ThreadedPipes if sys.platform == "win32" else PolledPipes)(to_child, from_child)
