"""Stopping a board at a breakpoint, and handing it to gdb."""

import time
from typing import Any

from kernelrig.errors import RigError


class ProbeDebugger:
    """The `Debugger` of targets/debugging.py, over pyOCD."""

    def __init__(self, session: Any, port: int) -> None:
        session.options.set("gdbserver_port", port)
        session.options.set("serve_local_only", True)
        # Otherwise it would listen on a second port, for semihosting.
        session.options.set("stdio_mode", "off")
        self._session, self._target = session, session.target
        self._server: Any = None
        self._address, self._is_closed = 0, False

    def run_to(self, address: int) -> None:
        self._address = address
        self._target.halt()
        if not self._target.set_breakpoint(address):
            raise RigError(f"pyOCD cannot set a breakpoint at 0x{address:08x}")
        self._target.resume()

    def wait(self) -> None:
        while not self._is_closed:
            if self._target.is_halted():
                self._target.remove_breakpoint(self._address)
                return
            time.sleep(0.02)
        raise RigError("the run has ended")

    def read_word(self, address: int) -> int:
        return int(self._target.read32(address))

    def hand_over(self) -> None:
        from pyocd.gdbserver import GDBServer

        self._server = GDBServer(self._session, core=0)
        self._server.start()

    def close(self) -> None:
        self._is_closed = True
        if self._server:
            self._server.stop()
