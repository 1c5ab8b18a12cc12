"""A stream through a debug probe: RTT's rings, read only when the runner asks.

A probe that reads RAM takes the bus from the core, and would add cycles to a measured invoke. So
the host watches the bell, a register inside the core that the runner changes whenever it begins
to wait, and leaves RAM alone until then. See firmware/include/kr_rtt.h.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from kernelrig.errors import RigError
from kernelrig.link import clock
from kernelrig.link.session import DeviceResetError
from kernelrig.link.stream import DeviceEndedError, LinkLostError, SilenceError
from kernelrig.targets.probe.core_routines import DHCSR, HALTED, LOCKED_UP, WAS_RESET
from kernelrig.targets.probe.rtt_rings import Rings, is_ready

SYMBOL = "_SEGGER_RTT"

_LONGEST_PAUSE = 0.01


class RttStream:
    baud: int | None = None
    is_lossy, is_slow = False, True

    def __init__(
        self,
        name: str,
        target: Any,
        address: int,
        boot_timeout: float,
        on_reset: Callable[[], None],
        may_halt: bool,
    ) -> None:
        """`target` is pyOCD's, and has just been started with no control block at `address`.

        `on_reset` is called if the chip resets, and may raise an error that explains it. With
        `may_halt`, a core that stands still is a debugger's doing.
        """
        self.name, self._target = name, target
        self._on_reset, self._may_halt = on_reset, may_halt
        self._unsent = b""
        self._bell, self._rung, self._bell_works = 0, 0, False
        self._is_answered = False
        self._heard = clock.now()
        with self._translated():
            self._await_block(address, boot_timeout)
            self._rings = Rings(target, address)
            self._bell = self._rings.bell
            self._rung = self._read_bell()()

    def _await_block(self, address: int, timeout: float) -> None:
        deadline = clock.now() + timeout
        while True:
            self._has_rung()
            if is_ready(self._target, address):
                return
            if clock.now() > deadline:
                raise SilenceError(
                    f"the image did not set up RTT within {timeout:g} s on {self.name}: check that "
                    "the target's `setup` returns, or that your own port calls kr_rtt_init"
                )
            time.sleep(0.002)

    def write(self, data: bytes) -> None:
        """The bytes may wait in the probe's driver for a read, so it makes the first poll."""
        self._unsent += data
        self._heard = clock.now()
        with self._translated():
            # A ring from before this request must not be taken for its answer.
            before = self._read_bell()
            self._send()
            self._is_answered = self._has_rung(before)

    def read(self, timeout: float) -> bytes:
        until = clock.now() + min(timeout, clock.TICK)
        with self._translated():
            while True:
                is_over = (now := clock.now()) >= until
                # What a hanging kernel has printed is fetched just before the caller gives up.
                is_last = is_over and timeout <= clock.TICK
                is_answered, self._is_answered = self._is_answered, False
                if is_answered or self._has_rung() or is_last or not self._bell_works:
                    data = self._read_ring()
                    if self._send() or data:
                        self._heard = now
                        return data
                if is_over:
                    return b""
                if (pause := min((now - self._heard) / 20, _LONGEST_PAUSE)) > 0.0005:
                    time.sleep(pause)

    def close(self) -> None:
        """The probe's session outlives the stream."""

    def _read_ring(self) -> bytes:
        try:
            return self._rings.read()
        except DeviceEndedError:
            # A reset would explain it better.
            self._has_rung()
            raise

    def _send(self) -> int:
        count = self._rings.write(self._unsent)
        self._unsent = self._unsent[count:]
        return count

    def _has_rung(self, since: Callable[[], int] | None = None) -> bool:
        """Also raises if the core has stopped running the image. It costs one USB transfer.

        `since` is an earlier read of the bell, if rings from before it are not to count.
        """
        bell = self._read_bell()
        status = self._target.read32(DHCSR, now=False)
        if since:
            self._note(since())
        has_rung = self._note(bell())
        self._check(status())
        return has_rung

    def _read_bell(self) -> Callable[[], int]:
        """The read shares its USB transfer with what follows it."""
        return self._target.read32(self._bell, now=False) if self._bell else lambda: 0

    def _note(self, bell: int) -> bool:
        before, self._rung = self._rung, bell
        self._bell_works |= self._rung != before
        return self._rung != before

    def _check(self, status: int) -> None:
        if status & WAS_RESET:
            self._on_reset()
            raise DeviceResetError(f"the chip on {self.name} was reset")
        if status & LOCKED_UP:
            raise DeviceEndedError("the core locked up: it faulted, and could not run the handler")
        if status & HALTED and not self._may_halt:
            pc = self._target.read_core_register_raw("pc")
            raise DeviceEndedError(f"the core stopped at a breakpoint instruction at 0x{pc:08x}")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        """Each of pyOCD's drivers has errors of its own for a probe that has gone."""
        try:
            yield
        except RigError:
            raise
        except Exception as error:
            raise LinkLostError(f"lost {self.name} ({type(error).__name__}: {error})") from error
