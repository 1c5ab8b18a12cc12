"""Stopping a device at its kernel's first instruction, and leaving it there for the user's gdb."""

import contextlib
import shlex
import shutil
import socket
import sys
import threading
import time
from pathlib import Path
from typing import Protocol

from kernelrig.binary.elf import RISCV, read_elf
from kernelrig.errors import InputError, RigError

LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS = 10


class Debugger(Protocol):
    def run_to(self, address: int) -> None:
        """Sets the only breakpoint, and lets the core go."""

    def wait(self) -> None:
        """Until the core has stopped there. The breakpoint is then removed."""

    def read_word(self, address: int) -> int: ...

    def hand_over(self) -> None:
        """Leaves the core stopped, with a gdb server listening."""


def check_port_is_free(port: int) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise InputError(f"--gdb {port}: cannot listen on that port: {error}") from None


def stop_at_first_eval(debugger: Debugger, elf: Path, port: int) -> None:
    """Returns at once, so that the case can be sent. A thread then prints how to attach."""
    named = {name: each.address for name, each in read_elf(elf).named.items()}
    if not {"kr_before_eval", "kr_next_eval"} <= named.keys():
        raise RigError(f"{elf} has no symbol kr_before_eval: build it with this kernelrig's runner")
    debugger.run_to(named["kr_before_eval"])

    def finish() -> None:
        # The run ends without this if the model is refused, or the kernel crashes in its prepare.
        with contextlib.suppress(RigError):
            debugger.wait()
            debugger.run_to(debugger.read_word(named["kr_next_eval"]) & ~1)
            debugger.wait()
            debugger.hand_over()
            print(f"Stopped at the kernel's entry. To attach:\n  {_command(elf, port)}", flush=True)

    threading.Thread(target=finish, daemon=True).start()


def _command(elf: Path, port: int) -> str:
    cross = "riscv64-unknown-elf-gdb" if read_elf(elf).machine == RISCV else "arm-none-eabi-gdb"
    program = "gdb-multiarch" if shutil.which("gdb-multiarch") else cross
    path = f'"{elf}"' if sys.platform == "win32" else shlex.quote(str(elf))
    return f'{program} {path} -ex "target remote {LOOPBACK}:{port}" -ex "break kr_report_fault"'


class GdbStub:
    """As much of gdb's remote protocol as `Debugger` takes, for a QEMU that was started with -S."""

    def __init__(self, port: int) -> None:
        deadline = time.monotonic() + _CONNECT_SECONDS
        while True:
            try:
                self._socket = socket.create_connection((LOOPBACK, port))
                break
            except OSError as error:
                if time.monotonic() > deadline:
                    raise RigError(f"QEMU's gdb stub did not open port {port}: {error}") from None
                time.sleep(0.02)
        self._breakpoint = ""

    def run_to(self, address: int) -> None:
        self._breakpoint = f"1,{address:x},2"
        self._ask(f"Z{self._breakpoint}")
        self._send("c")

    def wait(self) -> None:
        self._reply()
        self._ask(f"z{self._breakpoint}")

    def read_word(self, address: int) -> int:
        return int.from_bytes(bytes.fromhex(self._ask(f"m{address:x},4")), "little")

    def hand_over(self) -> None:
        """A client that leaves without detaching leaves the core as it is."""
        self._socket.close()

    def _ask(self, request: str) -> str:
        self._send(request)
        return self._reply()

    def _send(self, request: str) -> None:
        with contextlib.suppress(OSError):
            self._socket.sendall(f"${request}#{sum(request.encode()) % 256:02x}".encode())

    def _reply(self) -> str:
        packet = b""
        while packet[-3:-2] != b"#":
            with contextlib.suppress(OSError):
                if byte := self._socket.recv(1):
                    packet += byte
                    continue
            self._socket.close()
            raise RigError("QEMU's gdb stub closed")
        return packet[packet.index(b"$") + 1 : -3].decode()
