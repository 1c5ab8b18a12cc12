"""An emulator's process, reached through a pty or a socket that it opens."""

from collections.abc import Callable
from pathlib import Path

from kernelrig.link.process import Process
from kernelrig.link.serial_port import wait_for_port
from kernelrig.link.stream import LinkLostError


class EmulatorPort:
    def __init__(
        self,
        process: Process,
        find: Callable[[], str],
        baud: int,
        wait: float,
        leftover: Path | None = None,
    ) -> None:
        """Takes `process` over. `find` is as for wait_for_port.

        `leftover` is a link to its pty that the emulator makes. Once that is killed, the link
        would lead to whichever terminal gets the pty's number next.
        """
        self._process = process
        self._leftover = leftover

        def find_while_running() -> str:
            process.read(0)
            return find()

        try:
            self._port = wait_for_port(find_while_running, baud, wait)
        except BaseException:
            self._end_process()
            raise
        self.name = self._port.name
        self.baud = self._port.baud
        self.is_lossy = self.is_slow = True

    def write(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except LinkLostError:
            raise self._process.ending() from None

    def read(self, timeout: float) -> bytes:
        try:
            data = self._port.read(timeout)
        except LinkLostError:
            raise self._process.ending() from None
        if not data:
            # Shows that it has ended, and keeps it from blocking on its own output.
            self._process.read(0)
        return data

    def close(self) -> None:
        self._end_process()
        self._port.close()

    def _end_process(self) -> None:
        self._process.close()
        if self._leftover and self._leftover.is_symlink():
            self._leftover.unlink(missing_ok=True)
