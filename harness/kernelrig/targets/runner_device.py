"""A runner firmware on any stream: what a lost link, a reset, a fault and a hang each mean."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from kernelrig.cases.case import Case
from kernelrig.errors import RigError
from kernelrig.link.channel import Channel
from kernelrig.link.faults import FaultError
from kernelrig.link.frames import Log
from kernelrig.link.job import Job, UnfinishedDiagnosisError
from kernelrig.link.outcome import Engine, Outcome
from kernelrig.link.session import DeviceResetError, HangError, Session
from kernelrig.link.stream import DeviceEndedError, LinkLostError, SilenceError, Stream

EMULATOR_BOOT = 30.0
BOARD_BOOT = 3.0
_ATTEMPTS = 4


class RunnerDevice:
    def __init__(
        self,
        connect: Callable[[], Stream],
        timeout: float,
        provenance: Mapping[str, object],
        elf: Path | None = None,
        boot_timeout: float = EMULATOR_BOOT,
        held: contextlib.ExitStack | None = None,
        restart: Callable[[], None] | None = None,
    ) -> None:
        """`connect` opens the stream and restarts the device. If it leaves the device as it is,
        give `restart`, which does what can be done for one that has crashed or gone silent.

        What `held` holds passes to a device that has started, which frees it when it is closed.
        """
        self.provenance = provenance
        self._connect = connect
        self._restart = restart
        self._timeout = timeout
        self._boot_timeout = boot_timeout
        self._elf = elf
        self._link: tuple[Channel, Session] | None = None
        self._needs_restart = False
        self._log = Log()
        self._retries = 0
        self.engine: Engine = self._open().engine
        self._held = held.pop_all() if held else contextlib.ExitStack()

    def _open(self) -> Session:
        if self._needs_restart and self._restart:
            self._restart()
        self._needs_restart = False
        attempts = 0
        while True:
            channel = Channel(self._connect())
            try:
                self._link = channel, Session(channel, self._boot_timeout)
                return self._link[1]
            except BaseException as error:
                channel.stream.close()
                # A greeting restarts a spoilt runner, and that takes a USB port away.
                broke = isinstance(error, LinkLostError | DeviceResetError)
                attempts += 1
                if not broke or isinstance(error, SilenceError) or attempts == _ATTEMPTS:
                    raise

    def session(self) -> Session:
        """The session in use, or else a new one."""
        if self._link:
            return self._link[1]
        session = self._open()
        if session.engine != self.engine:
            self._drop(restart=False)
            raise RigError("the device came back with another firmware: start the run again")
        return session

    def _collect(self) -> None:
        if self._link:
            channel, session = self._link
            self._log.add(channel.splitter.log.take().encode())
            self._retries += session.retries
            session.retries = 0

    def _drop(self, restart: bool) -> None:
        """After a restart, no later case can suffer from what this one did to the device."""
        self._needs_restart |= restart
        if self._link:
            channel = self._link[0]
            channel.splitter.flush()
            self._collect()
            self._link = None
            channel.stream.close()

    def close(self) -> None:
        with self._held:
            self._drop(restart=False)

    def run(self, case: Case, meanwhile: Callable[[], object] | None = None) -> Outcome:
        self._log, self._retries = Log(), 0
        try:
            outcome = self._run(Job(case, meanwhile))
        except RigError:
            self._drop(restart=True)
            raise
        if outcome.damage or outcome.ending == "crash":
            self._drop(restart=True)
        self._collect()
        log = self._log.take()
        return replace(outcome, log=log, retries=self._retries) if log or self._retries else outcome

    def _run(self, job: Job) -> Outcome:
        """Tries again only when no intact reply has said how the case went."""
        attempts = resets = silences = 0
        while True:
            session = self.session()
            try:
                return job.run(session, self._timeout)
            except UnfinishedDiagnosisError as error:
                self._drop(restart=True)
                return error.outcome
            except FaultError as error:
                if not error.fault.in_engine:
                    raise
                return Outcome("crash", error.fault.describe(self._locate))
            except HangError as error:
                self._come_back(error)
                silences += 1
                # Unless the runner said that it had begun, the link alone may have been out.
                if session.stage == "started" or silences == 2:
                    return Outcome("hang", str(error))
            except (DeviceEndedError, DeviceResetError, LinkLostError) as error:
                if isinstance(error, DeviceEndedError) and session.stage != "idle":
                    return Outcome("crash", str(error))
                self._drop(restart=isinstance(error, SilenceError))
                resets += session.stage != "idle" and self._has_restarted(error)
                if resets == 2:
                    return Outcome("crash", "the device restarted during the case, twice")
                attempts += 1
                if attempts == _ATTEMPTS:
                    raise RigError(f"{error} ({attempts} times in one case)") from None
            self._retries += 1

    def _has_restarted(self, error: RigError) -> bool:
        """By itself. Where the chip is its own USB port, the only sign is that the port went."""
        if isinstance(error, DeviceResetError):
            return True
        left_alone = self._restart is not None and not self._needs_restart
        return left_alone and self.session().hello.first_since_boot

    def _come_back(self, error: HangError) -> None:
        """Silence is the kernel's doing only if the device can then be reached again."""
        self._drop(restart=True)
        try:
            self.session()
        except RigError as cause:
            raise RigError(
                f"{error}, and the device did not come back, so either the kernel hangs and the "
                f"target cannot reset the board, or the link broke: {cause}"
            ) from None

    def _locate(self, address: int) -> str | None:
        from kernelrig.toolchain.symbols import locate

        return locate(self._elf, address) if self._elf else None
