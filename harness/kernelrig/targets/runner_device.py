"""A runner firmware on any stream: what a lost link, a reset, a fault and a hang each mean."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from kernelrig.cases.case import Case
from kernelrig.errors import RigError
from kernelrig.link.backlog import DEPTH, Backlog, Turn
from kernelrig.link.channel import Channel
from kernelrig.link.faults import FaultError
from kernelrig.link.job import UnfinishedDiagnosisError
from kernelrig.link.outcome import Engine, Outcome
from kernelrig.link.session import DeviceResetError, HangError, Session
from kernelrig.link.stream import ByteStream, DeviceEndedError, LinkLostError, SilenceError

EMULATOR_BOOT = 30.0
BOARD_BOOT = 3.0
_ATTEMPTS = 4


class RunnerDevice:
    def __init__(
        self,
        connect: Callable[[], ByteStream],
        timeout: float,
        provenance: Mapping[str, object],
        elf: Path | None = None,
        boot_timeout: float = EMULATOR_BOOT,
        held: contextlib.ExitStack | None = None,
        restart: Callable[[], None] | None = None,
        queues: bool = False,
    ) -> None:
        """`connect` opens the stream and restarts the device. If it leaves the device as it is,
        give `restart`, which does what can be done for one that has crashed or gone silent.

        What `held` holds passes to a device that has started, which frees it when it is closed.
        With `queues`, requests wait in the stream until the runner reads them, as in no UART.
        """
        self.provenance = provenance
        self._connect = connect
        self._restart = restart
        self._timeout = timeout
        self._boot_timeout = boot_timeout
        self._elf = elf
        self._link: tuple[Channel, Session] | None = None
        self._needs_restart = False
        self._backlog = Backlog()
        self._turn: Turn | None = None
        self.depth = DEPTH if queues else 0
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
        if self._link and self._turn:
            channel, session = self._link
            self._turn.log.add(channel.splitter.log.take().encode())
            self._turn.retries += session.retries
            session.retries = 0

    def _drop(self, restart: bool, with_last_words: bool = True) -> None:
        """After a restart, no later case can suffer from what this one did to the device."""
        self._needs_restart |= restart
        if self._link:
            channel = self._link[0]
            if with_last_words:
                channel.splitter.flush()
            self._collect()
            self._link = None
            self._backlog.recall()
            channel.stream.close()

    def close(self) -> None:
        with self._held:
            self._drop(restart=False)

    def expect(self, cases: Iterable[Case]) -> None:
        if self.depth:
            self._backlog.add(cases)
            if self._link and not self._turn:
                self._backlog.send(self._link[1])

    def run(self, case: Case, meanwhile: Callable[[], object] | None = None) -> Outcome:
        if self._backlog.is_next_to_send(case):
            self._backlog.send(self.session())
        turn = self._backlog.take(case)
        while turn.sequence is not None:
            self._hear_next()
        alone = turn.outcome is None
        if alone and not turn.error:
            self._run_alone(turn, meanwhile)
        if turn.error:
            raise turn.error
        assert turn.outcome
        if turn.outcome.fills_differ and turn.outcome.outputs and not turn.outcome.damage:
            self._explain(turn, turn.outcome, is_stored=alone)
        log, retries = turn.log.take(), turn.retries
        return replace(turn.outcome, log=log, retries=retries) if log or retries else turn.outcome

    @contextlib.contextmanager
    def _serving(self, turn: Turn) -> Iterator[None]:
        """What the device prints or suffers meanwhile is this case's."""
        self._turn = turn
        try:
            yield
        except RigError as error:
            turn.error = error
            self._drop(restart=True)
        else:
            if turn.outcome and (turn.outcome.damage or turn.outcome.ending == "crash"):
                # A runner goes on after damage, and nothing that it then says can be trusted.
                went_on = turn.outcome.damage and self._backlog.awaited
                self._drop(restart=True, with_last_words=not went_on)
            self._collect()
        finally:
            self._turn = None

    def _hear_next(self) -> None:
        turn = self._backlog.awaited.popleft()
        sequence, turn.sequence = turn.sequence, None
        assert sequence is not None
        with self._serving(turn):
            self._attempt(turn, lambda session: turn.job.collect(session, sequence, self._timeout))

    def _hear_all(self) -> None:
        """A result that has come stands, so it is kept for its turn and not asked for again."""
        while self._backlog.awaited:
            self._hear_next()

    def _run_alone(self, turn: Turn, meanwhile: Callable[[], object] | None) -> None:
        chores = [meanwhile] if meanwhile else []

        def on_sent() -> None:
            if chores:
                chores.pop()()

        self._hear_all()
        with self._serving(turn):
            while turn.outcome is None:
                self._attempt(turn, lambda session: turn.job.run(session, self._timeout, on_sent))

    def _explain(self, turn: Turn, outcome: Outcome, is_stored: bool) -> None:
        self._hear_all()
        with self._serving(turn):
            try:
                session = self.session()
                turn.outcome = turn.job.with_second_outputs(
                    session, outcome, self._timeout, is_stored
                )
            except (RigError, UnfinishedDiagnosisError):
                self._drop(restart=True)

    def _attempt(self, turn: Turn, step: Callable[[Session], Outcome | None]) -> None:
        """Leaves the turn without an outcome only when no intact reply has said how it went."""
        session = self.session()
        try:
            turn.outcome = step(session)
        except UnfinishedDiagnosisError as error:
            self._drop(restart=True)
            turn.outcome = error.outcome
        except FaultError as error:
            if not error.fault.in_engine:
                raise
            turn.outcome = Outcome("crash", error.fault.describe(self._locate))
        except HangError as error:
            turn.outcome = self._after_silence(turn, session, error)
            turn.retries += turn.outcome is None
        except (DeviceEndedError, DeviceResetError, LinkLostError) as error:
            turn.outcome = self._after_loss(turn, session, error)
            turn.retries += turn.outcome is None

    def _after_silence(self, turn: Turn, session: Session, error: HangError) -> Outcome | None:
        self._come_back(error)
        turn.silences += 1
        # Unless the runner said that it had begun, the link alone may have been out.
        hung = session.stage == "started" or turn.silences == 2
        return Outcome("hang", str(error)) if hung else None

    def _after_loss(self, turn: Turn, session: Session, error: RigError) -> Outcome | None:
        if isinstance(error, DeviceEndedError) and session.stage != "idle":
            return Outcome("crash", str(error))
        self._drop(restart=isinstance(error, SilenceError))
        turn.resets += session.stage != "idle" and self._has_restarted(error)
        if turn.resets == 2:
            return Outcome("crash", "the device restarted during the case, twice")
        turn.losses += 1
        if turn.losses == _ATTEMPTS:
            raise RigError(f"{error} ({turn.losses} times in one case)") from None
        return None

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
