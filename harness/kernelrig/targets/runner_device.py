"""A runner firmware on any stream: what a lost link, a reset, a fault and a hang each mean."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from kernelrig.cases.case import Case
from kernelrig.errors import RigError
from kernelrig.link.faults import FaultError
from kernelrig.link.job import UnfinishedDiagnosisError, run_case
from kernelrig.link.outcome import Engine, Outcome
from kernelrig.link.session import DeviceResetError, HangError, Session
from kernelrig.link.stream import DeviceEndedError, LinkLostError, Stream

EMULATOR_BOOT = 30.0
BOARD_BOOT = 3.0
_ATTEMPTS = 3


class RunnerDevice:
    def __init__(
        self,
        connect: Callable[[], Stream],
        timeout: float,
        provenance: Mapping[str, object],
        elf: Path | None = None,
        boot_timeout: float = EMULATOR_BOOT,
        held: contextlib.ExitStack | None = None,
    ) -> None:
        """`connect` opens the stream, and restarts the device if it has the means.

        What `held` holds passes to a device that has started, which frees it when it is closed.
        """
        self.provenance = provenance
        self._connect = connect
        self._timeout = timeout
        self._boot_timeout = boot_timeout
        self._elf = elf
        self._session: Session | None = None
        self._log = ""
        self._retries = 0
        self.engine: Engine = self._open().engine
        self._held = held.pop_all() if held else contextlib.ExitStack()

    def _open(self) -> Session:
        stream = self._connect()
        try:
            self._session = Session(stream, self._boot_timeout)
        except BaseException:
            stream.close()
            raise
        return self._session

    def _ready(self) -> Session:
        session = self._session or self._open()
        if session.engine != self.engine:
            raise RigError(f"{session.stream.name} came back with another firmware")
        return session

    def _collect(self) -> None:
        if self._session:
            self._log += self._session.splitter.log.take()
            self._retries += self._session.retries
            self._session.retries = 0

    def _drop(self) -> None:
        """After this, no later case can suffer from what this one did to the device."""
        if self._session:
            self._session.splitter.flush()
            if self._session.can_reset and self._session.stream.baud:
                with contextlib.suppress(RigError):
                    self._session.reset()
        self._collect()
        self._disconnect()

    def close(self) -> None:
        with self._held:
            self._disconnect()

    def _disconnect(self) -> None:
        session, self._session = self._session, None
        if session:
            session.stream.close()

    def run(self, case: Case) -> Outcome:
        self._log, self._retries = "", 0
        outcome = self._run(case)
        if outcome.damage or outcome.ending == "crash":
            self._drop()
        self._collect()
        return replace(outcome, log=self._log, retries=self._retries)

    def _run(self, case: Case) -> Outcome:
        resets = attempts = 0
        while True:
            session = self._ready()
            try:
                return run_case(session, case, self._timeout)
            except UnfinishedDiagnosisError as error:
                self._drop()
                return error.outcome
            except FaultError as error:
                if not error.fault.in_engine:
                    raise
                return Outcome("crash", error.fault.describe(self._locate))
            except HangError as error:
                self._drop()
                return self._hang(error)
            except DeviceEndedError as error:
                if not session.running:
                    raise
                return Outcome("crash", str(error))
            except (DeviceResetError, LinkLostError) as error:
                resets += session.running and isinstance(error, DeviceResetError)
                if resets == 2:
                    return Outcome("crash", "the device restarted during the case, twice")
                attempts += 1
                if attempts == _ATTEMPTS:
                    raise
                self._retries += 1
                self._drop()

    def _hang(self, error: HangError) -> Outcome:
        """Silence is the kernel's doing only if the device can then be reached again."""
        try:
            self._ready()
        except RigError as cause:
            raise RigError(
                f"{error}, and the device did not come back, so either the kernel hangs or the "
                f"link broke: {cause}"
            ) from None
        return Outcome("hang", str(error))

    def _locate(self, address: int) -> str | None:
        from kernelrig.toolchain.symbols import locate

        return locate(self._elf, address) if self._elf else None
