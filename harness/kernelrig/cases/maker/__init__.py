"""Drawing or reading cases in a second process, which is half the host's work on a small case.

This module imports little, so that both processes can load their libraries at the same time.
"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from kernelrig.errors import RigError

if TYPE_CHECKING:
    from kernelrig.cases.case import Case

Source = Callable[[], Iterable["Case"]]
PROMPT = 0.1
"""Seconds after which a batch of cases goes on as it is. A rare --where gives few in a minute."""


class Maker:
    def __init__(self, module: str) -> None:
        """Starts the process, which loads the module that the source will come from."""
        self._module = module
        self._child = _start(module)

    def take_over(self, source: Source) -> Source:
        """`source` must be fit to pickle, and use no plugin. Its first pass begins now."""
        self._send(source)
        passes = 0

        def cases() -> Iterator["Case"]:
            nonlocal passes
            if passes:
                self.close()
                self._child = _start(self._module)
                self._send(source)
            passes += 1
            return self._receive()

        return cases

    def _send(self, source: Source) -> None:
        from kernelrig.cases.maker.messages import encode

        assert self._child.stdin
        # A process that has died shows as the end of its output.
        with contextlib.suppress(OSError), self._child.stdin as pipe:
            pipe.write(encode(source))

    def _receive(self) -> Iterator["Case"]:
        """Only the maker's word ends the cases: its silence must not pass for a finished run."""
        import pickle

        assert self._child.stdout
        while True:
            try:
                message = pickle.load(self._child.stdout)
            except (EOFError, pickle.UnpicklingError):
                self.close()
                raise RigError(
                    f"the process that makes the cases ended early, with {self._child.returncode}"
                ) from None
            if message is None:
                return
            if isinstance(message, Exception):
                raise message
            yield from message

    def close(self) -> None:
        with self._child:
            self._child.kill()


def _start(module: str) -> "subprocess.Popen[bytes]":
    # With the same path it finds the same kernelrig, and in a group of its own no Ctrl-C.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        process_group=0,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
