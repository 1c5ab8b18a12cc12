"""A runner firmware on any stream: what a lost link, a reset, a fault and a hang each mean."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kernelrig.cases.case import Case
from kernelrig.errors import RigError
from kernelrig.link.faults import FaultError
from kernelrig.link.job import UNWATCHED, Job, UnfinishedDiagnosisError, Watch
from kernelrig.link.report import register_name
from kernelrig.link.session import DeviceResetError, HangError, Session
from kernelrig.link.stream import ByteStream, DeviceEndedError, LinkLostError, SilenceError
from kernelrig.outcome import (
    ABORTED,
    PLAIN,
    UPSETS,
    ChangedRegister,
    Engine,
    Fault,
    Inspection,
    Outcome,
    Restart,
    Silence,
)
from kernelrig.targets.accesses import located_access
from kernelrig.targets.case_queue import CaseQueue, Turn
from kernelrig.targets.connector import Connector
from kernelrig.targets.instrument import Instrument
from kernelrig.targets.second_look import on_a_second_look

EMULATOR_BOOT = 30.0
BOARD_BOOT = 3.0
_RESET_SECONDS = 1.0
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
        resets_itself: bool = False,
        inspection: Inspection = PLAIN,
        instrument: Instrument | None = None,
        remedies: Sequence[Callable[[], None]] = (),
    ) -> None:
        """`connect` opens the stream and restarts the device. If it leaves the device as it is,
        give `restart`, which does what can be done for one that has crashed or gone silent.

        What `held` holds passes to a device that has started, which frees it when it is closed.
        With `queues`, requests wait in the stream until the runner reads them, as in no UART.
        With `resets_itself`, a runner that has crashed can reset its chip and keep the stream.
        `remedies` are tried in turn on a device that has answered before, and no longer does.
        """
        self._inspection, self._instrument = inspection, instrument
        self.provenance = provenance
        self._connector = Connector(connect, boot_timeout, restart, remedies)
        self._timeout, self._elf, self._resets_itself = timeout, elf, resets_itself
        self._link: Session | None = None
        self._queue = CaseQueue(queues)
        self._turn: Turn | None = None
        session = self._link = self._connector.open()
        self.engine: Engine = session.engine
        if inspection.sanitize and not session.hello.has_sanitizer:
            self._drop(restart=False)
            raise RigError(
                "its runner is from an earlier kernelrig, and cannot do --sanitize: build and "
                "flash the runner again"
            )
        watches = inspection.watches and session.hello.has_sanitizer
        # A debugger is to stop in the code as shipped.
        arrays = session.hello.has_twin and inspection.gdb_port is None
        watch = Watch(registers=True, accesses=self._sees_accesses, upsets=UPSETS, arrays=arrays)
        self._watch = watch if watches else UNWATCHED
        self._held = held.pop_all() if held else contextlib.ExitStack()

    def close(self) -> None:
        with self._held:
            self._drop(restart=False)

    def restart(self) -> None:
        self._drop(restart=True)

    def run(self, cases: Iterable[Case]) -> Iterator[Outcome]:
        self._queue.upcoming = (self._turn_for(case, self._watch) for case in cases)
        try:
            while self._queue.fill(self._link):
                job = self._queue.turns[0].job
                again = functools.partial(self._again, job.case)
                yield on_a_second_look(job, self._next_outcome(), self._watch, again)
        finally:
            if any(turn.sequence is not None for turn in self._queue.turns):
                self._drop(restart=True)
            self._queue.turns.clear()

    @property
    def _sees_accesses(self) -> bool:
        return self._instrument is not None

    def _turn_for(self, case: Case, watch: Watch) -> Turn:
        tag = self._instrument.next_tag(case) if self._instrument else 0
        return Turn(Job(case, self._timeout, self._inspection, tag, watch))

    def _next_outcome(self) -> Outcome:
        turn = self._queue.turns[0]
        return self._inspected(self._finish(turn), turn.job.case, turn.job.tag)

    def _again(self, case: Case, watch: Watch) -> Outcome:
        if watch.both_passes:
            # The case has ended in time once, but with only half as much to watch.
            case = replace(case, has_extra_time=True)
        self._queue.turns.appendleft(self._turn_for(case, watch))
        return self._next_outcome()

    def _inspected(self, outcome: Outcome, case: Case, tag: int) -> Outcome:
        if self._instrument:
            outcome = self._instrument.completed(outcome, case, tag)
        if self._inspection.alignment and isinstance(outcome.stop, Fault):
            outcome = replace(outcome, checks=("alignment",))
        # The runner's stop for the debugger would be counted with the kernel.
        is_inflated = self._inspection.gdb_port is not None
        return replace(outcome, count=None, count_unit=None) if is_inflated else outcome

    def _finish(self, turn: Turn) -> Outcome:
        """Sees the first case of the queue through to its outcome."""
        if turn.sequence is not None:
            self._hear(turn)
        if is_alone := not (turn.outcome or turn.error):
            self._hear_all()
            with self._serving(turn):
                while turn.outcome is None:
                    self._attempt(
                        turn, lambda session: turn.job.run(session, self._queue.draw_next)
                    )
        if turn.error:
            self._queue.turns.popleft()
            raise turn.error
        assert turn.outcome
        if turn.outcome.fills_differ and turn.outcome.outputs and not turn.outcome.damage:
            self._fetch_second_outputs(turn, turn.outcome, is_stored=is_alone)
        self._queue.advance()
        outcome = replace(turn.outcome, log=log) if (log := turn.log.take()) else turn.outcome
        if not turn.retries:
            return outcome
        outcome = replace(outcome, stray_reads=turn.stray_reads)
        if isinstance(outcome.stop, Silence | Restart):
            return replace(outcome, retries=turn.retries)
        unrepeated: Silence | Restart | None = Restart(turn.resets) if turn.resets else None
        if any(stage != "idle" for stage in turn.silences):
            unrepeated = Silence(turn.job.timeout)
        stalls = len(turn.silences)
        return replace(outcome, retries=turn.retries, stalls=stalls, unrepeated=unrepeated)

    def _hear(self, turn: Turn) -> None:
        sequence, turn.sequence = turn.sequence, None
        assert sequence is not None
        with self._serving(turn):
            self._attempt(turn, lambda session: turn.job.collect(session, sequence))

    def _hear_all(self) -> None:
        """A result that has come stands, so it is kept for its turn and not asked for again."""
        for turn in self._queue.turns:
            if turn.sequence is not None:
                self._hear(turn)

    def _fetch_second_outputs(self, turn: Turn, outcome: Outcome, is_stored: bool) -> None:
        self._hear_all()
        with self._serving(turn):
            try:
                job, session = turn.job, self.session()
                turn.outcome = job.with_second_outputs(session, outcome, is_stored)
            except (RigError, UnfinishedDiagnosisError):
                self._drop(restart=True)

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
            if turn.outcome and (turn.outcome.damage or isinstance(turn.outcome.stop, Fault)):
                self._reset_chip()
            self._take_log()
        finally:
            self._turn = None

    def _attempt(self, turn: Turn, step: Callable[[Session], Outcome | None]) -> None:
        """Leaves the turn without an outcome only when no intact reply has said how it went."""
        session, is_retry = self.session(), bool(turn.losses or turn.silences)
        try:
            # A case is blamed for a silence only at the usual rate. If it ends there, the rate is.
            if not is_retry:
                self._connector.hurry(session)
            turn.outcome = step(session)
            self._connector.keeps_usual_baud |= is_retry
        except UnfinishedDiagnosisError as error:
            self._drop(restart=True)
            turn.outcome = error.outcome
        except FaultError as error:
            turn.outcome = self._after_fault(error, turn.job.case)
        except (HangError, DeviceEndedError, DeviceResetError, LinkLostError) as error:
            if fault := session.panic():
                self._drop(restart=isinstance(error, HangError | DeviceEndedError))
                turn.outcome = self._crash(fault)
            elif isinstance(error, HangError):
                turn.outcome = self._after_silence(turn, session, error)
            else:
                turn.outcome = self._after_loss(turn, session, error)
            turn.retries += turn.outcome is None

    def _after_fault(self, error: FaultError, case: Case) -> Outcome:
        if error.fault.phase is None:
            raise error
        if error.changed_register:
            changed = ChangedRegister(register_name(error.changed_register), error.fault.step)
            return Outcome(damage=changed, checks=("registers",))
        if not error.is_the_twins:
            return self._crash(error.fault)
        overrun = located_access(error.overrun, case, self._elf) if error.overrun else None
        return Outcome(error.fault, damage=overrun, is_the_twins=True)

    def _crash(self, fault: Fault) -> Outcome:
        from kernelrig.binary.sites import inlined_around, located

        is_named = fault.site is not None and fault.site.line is not None
        fault = fault if is_named else located(fault, self._elf)
        call = fault.trap == ABORTED and (fault.caller or fault.site)
        # A return address may lie just past the end of its function.
        inlined = inlined_around(self._elf, (call.address & ~1) - 2) if call else ()
        return Outcome(fault, may_have_aborted_in=inlined)

    def _after_silence(self, turn: Turn, session: Session, error: HangError) -> Outcome | None:
        """Silence is this case's doing alone only if it repeats on a device that has come back."""
        self._drop(restart=True)
        try:
            kept = self._earlier_fault()
        except RigError as cause:
            raise RigError(
                f"{error}, and the device did not come back, so either the kernel hangs and the "
                f"target cannot reset the board, or the link broke: {cause}"
            ) from None
        if kept and not kept.is_a_hang:
            return self._after_fault(kept, turn.job.case)
        turn.silences.append(session.stage)
        job = turn.job
        if (job.watch.accesses or job.watch.arrays) and session.stage != "idle":
            seen = self._inspected(Outcome(Silence(job.timeout)), job.case, job.tag)
            if seen.damage:
                return seen
            # Watching may be what takes too long, so the next attempt does without. But a twin
            # that hangs has kept the code as shipped from being watched at all.
            is_still_to_watch = job.watch.arrays and job.watch.accesses
            watch = job.watch._replace(arrays=False) if is_still_to_watch else UNWATCHED
            turn.stray_reads = seen.stray_reads
            turn.job = self._turn_for(job.case, watch).job
            return None
        repeated = turn.silences.count(session.stage) >= 2
        return Outcome(Silence(turn.job.timeout)) if repeated else None

    def _after_loss(self, turn: Turn, session: Session, error: RigError) -> Outcome | None:
        began = session.stage != "idle"
        self._drop(restart=isinstance(error, SilenceError | DeviceEndedError))
        if began and isinstance(error, DeviceEndedError):
            return Outcome(error.exit)
        if began and not self._connector.will_interfere and (kept := self._earlier_fault()):
            if kept.is_a_hang:
                return self._after_silence(turn, session, HangError(turn.job.timeout))
            return self._after_fault(kept, turn.job.case)
        turn.resets += began and self._has_restarted(error)
        # A board may lose its power once. Nothing but the code restarts a chip behind a pipe.
        if turn.resets == (1 if self._queue.sends_ahead else 2):
            return Outcome(Restart(turn.resets))
        turn.losses += 1
        if turn.losses == _ATTEMPTS:
            raise RigError(f"{error} ({turn.losses} times in one case)") from None
        return None

    def _has_restarted(self, error: RigError) -> bool:
        """By itself. Where the chip is its own USB port, the only sign is that the port went."""
        if isinstance(error, DeviceResetError):
            return True
        if self._connector.will_interfere or not self.session().hello.first_since_boot:
            return False
        if self._connector.has_interfered:
            return False
        # Opening the port restarts some boards. Such a one does so again now.
        self._drop(restart=False)
        return not self.session().hello.first_since_boot

    def _earlier_fault(self) -> FaultError | None:
        """The report that a device has kept through its restart."""
        hello = self.session().hello
        return hello.earlier_fault if hello.first_since_boot else None

    def fastest_session(self) -> Session:
        self._connector.hurry(session := self.session())
        return session

    def session(self) -> Session:
        """The session in use, or else a new one."""
        if self._link:
            return self._link
        session = self._link = self._connector.open()
        if session.engine != self.engine:
            self._drop(restart=False)
            raise RigError("the device came back with another firmware: start the run again")
        return session

    def _reset_chip(self) -> None:
        """After a crash or damage, so that no later case suffers from what this one did.

        A greeting makes such a runner reset its chip, which is far quicker than a new emulator.
        """
        if not (spoilt := self._link):
            return
        self._take_log()
        self._queue.forget_requests()
        with contextlib.suppress(RigError):
            fresh = (
                Session(spoilt.channel, _RESET_SECONDS, self.engine)
                if self._resets_itself
                else None
            )
            if fresh and fresh.hello.first_since_boot:
                # Nothing that a spoilt runner said of the later cases is believed.
                fresh.channel.splitter.log.take()
                self._link = fresh
                return
        self._drop(restart=True, with_last_words=not self._queue.sends_ahead)

    def _drop(self, restart: bool, with_last_words: bool = True) -> None:
        self._connector.needs_restart |= restart
        if link := self._link:
            if with_last_words:
                link.channel.splitter.flush()
                self._take_log()
            self._link = None
            self._queue.forget_requests()
            link.close()

    def _take_log(self) -> None:
        if self._link and self._turn:
            self._turn.log.add(self._link.channel.splitter.log.take().encode())
            self._turn.retries += self._link.retries
            self._link.retries = 0
