"""Requests and replies: what is repeated, when, and what silence means."""

import contextlib
import math
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Literal

from kernelrig.errors import RigError
from kernelrig.link import baud, clock
from kernelrig.link.channel import Channel, FrameKind, Rejection
from kernelrig.link.faults import fault_error
from kernelrig.link.frames import BadReplyError, Log, Reader, numbers, packed
from kernelrig.link.handshake import TRANSLATES, described_engine, greet
from kernelrig.link.pace import Pace
from kernelrig.link.panics import panic_in
from kernelrig.link.stream import DeviceEndedError, LinkLostError, SilenceError
from kernelrig.outcome import Engine, Fault

PATIENCE = 4.0
"""Seconds without an intact reply after which a link counts as lost."""
EVERY_BYTE = bytes(range(256)) + b"\r\n"

_LOSSLESS_PATIENCE = 20.0
_TRIES = 12
_RATE_TEST, _FORGIVEN_IN_TEST = EVERY_BYTE * 6, 1
_FIRST_POLL = 0.25
_LAST_POLLS = 3
_ANNOUNCE, _SECONDS_SHIFT = 1, 1
_RESULT = FrameKind.REPLY + FrameKind.RUN


class DeviceResetError(RigError):
    """The runner has started again since the handshake."""


class HangError(RigError):
    """The runner was given a case, and then said nothing more."""

    def __init__(self, timeout: float) -> None:
        super().__init__(f"no result within {timeout:g} s (the target's `timeout`)")


class Session:
    def __init__(self, channel: Channel, boot_timeout: float, engine: Engine | None = None) -> None:
        """`engine` is for a channel that was tested before, to a firmware that cannot change."""
        self.retries = 0
        self.stage: Literal["greeting", "idle", "sent", "started"] = "greeting"
        """Whether the runner is outside the engine, may be inside it, or is known to be."""
        self.channel = channel
        self._name = channel.stream.name
        self._lossy = channel.stream.is_lossy
        self._sequence = 0
        self.is_raised = False
        """Whether the link runs above its usual baud rate."""
        self.hello = greet(channel, boot_timeout)
        self._pace = Pace(channel.stream, self.hello.payload_size)
        self.engine = engine or self._describe_and_test()
        self.stage = "idle"

    def _describe_and_test(self) -> Engine:
        try:
            about = b"".join(self.read(0, self.hello.description_size))
            # Otherwise such a link would spoil only some cases' frames, and look like a bad kernel.
            self.round_trip(EVERY_BYTE)
        except (SilenceError, DeviceEndedError) as error:
            raise SilenceError(
                f"the runner on {self._name} answered, but some byte values never get through "
                f"({error}): {TRANSLATES}"
            ) from None
        return described_engine(Reader(about))

    @property
    def chunk(self) -> int:
        """The most bytes of a job, or of its report, that one frame now carries."""
        return self._pace.chunk

    def round_trip(self, data: bytes) -> None:
        """Stores `data` in the case memory and reads it back."""
        self._store(data, leave_a_chunk=False)
        if b"".join(self.read(0, len(data))) != data:
            raise RigError(
                f"the runner on {self._name} read back other bytes than it stored: check that "
                "the port's `memory` is RAM that nothing else uses"
            )

    def raise_baud(self, rate: int) -> bool:
        """Goes back unless that rate carries long frames well. The stored job is lost."""
        retries, self.is_raised, is_sound = self.retries, True, False
        with self.unlogged(), contextlib.suppress(SilenceError):
            if baud.raise_to(self.channel, rate):
                self._pace = Pace(self.channel.stream, self.hello.payload_size)
                self.round_trip(_RATE_TEST[: self.hello.memory])
                is_sound = self.retries - retries <= _FORGIVEN_IN_TEST
        self.retries = retries
        if not is_sound:
            self._lower_baud()
        return is_sound

    def _lower_baud(self) -> None:
        self.is_raised = False
        with self.unlogged():
            baud.lower(self.channel)
        self._pace = Pace(self.channel.stream, self.hello.payload_size)

    def close(self) -> None:
        """Leaves the runner at its usual rate, where the next session looks for it first."""
        with contextlib.closing(self.channel.stream), contextlib.suppress(LinkLostError):
            if self.is_raised:
                self._lower_baud()

    @contextlib.contextmanager
    def unlogged(self) -> Iterator[None]:
        """Drops what the device prints meanwhile."""
        splitter = self.channel.splitter
        kept, splitter.log = splitter.log, Log()
        try:
            yield
        finally:
            splitter.log = kept

    def panic(self) -> Fault | None:
        """For a runner that was lost in a case: the fault that its SDK printed as it went."""
        if self.stage != "started":
            return None
        self.channel.splitter.flush()
        return panic_in(self.channel.splitter.last_words.decode(errors="replace"))

    def _next_sequence(self) -> int:
        self._sequence = (self._sequence + 1) % 256
        return self._sequence

    def _answer(
        self, kinds: Container[int], sequences: Container[int], wait: float
    ) -> tuple[int, int, Reader] | None:
        """The kind, sequence number and body of a reply. Any other is late, and is dropped."""
        until = clock.now() + wait
        # On a link that loses nothing, a kernel may still print bytes that look like damage.
        hasten = self._lossy or self.stage == "greeting"
        while (payload := self.channel.receive(until, hasten)) is not None:
            kind, sequence, body = payload[0], payload[1], Reader(payload[2:])
            if kind == FrameKind.REJECTED and payload[2:] == numbers(Rejection.NO_SESSION):
                raise DeviceResetError(f"the device on {self._name} restarted")
            self.channel.splitter.last_words = b""
            if sequence in sequences:
                if kind in kinds:
                    return kind, sequence, body
                if kind == FrameKind.FAULT:
                    raise fault_error(body)
                if kind == FrameKind.REJECTED:
                    reason = body.number()
                    if reason == Rejection.NOT_RUN and _RESULT in kinds:
                        return kind, sequence, body
                    if reason != Rejection.UNREADABLE:
                        raise LinkLostError(
                            f"the runner on {self._name} rejected a request (reason {reason})"
                        )
            if clock.now() >= until:
                break
        return None

    def _lost(self) -> None:
        self.retries += 1
        self._pace.shrink()

    def _exchange(self, kind: FrameKind, request: Callable[[int], tuple[bytes, int]]) -> Reader:
        """For a request that is harmless to do twice, and whose reply says how much was done.

        `request` takes a chunk size, and gives the body and how many bytes will answer it. Each
        attempt has its own number, so an answer that was only slow still counts, and is timed.
        """
        attempts: dict[int, tuple[float, int]] = {}
        begun = clock.now()
        give_up = begun + PATIENCE + self._pace.allowance(self._pace.chunk)
        while True:
            body, expected = request(self._pace.chunk)
            count = len(body) + expected
            wait = self._pace.allowance(count) + min(0.02 * len(attempts) ** 2, 0.5)
            attempts[self._next_sequence()] = clock.now(), count
            self.channel.send(kind, self._sequence, body)
            wait = wait if self._lossy else _LOSSLESS_PATIENCE
            if answer := self._answer((FrameKind.REPLY + kind,), attempts, wait):
                _, sequence, reply = answer
                sent, count = attempts[sequence]
                self._pace.took(clock.now() - sent, count)
                self._pace.grow()
                self.retries += list(attempts).index(sequence)
                return reply
            # A host that was itself held up has not yet given the link its chances.
            if not self._lossy or (clock.now() > give_up and len(attempts) > _LAST_POLLS):
                raise SilenceError(
                    f"{self._name} stopped answering for {clock.now() - begun:.0f} s: check "
                    "the cable and the power"
                )
            self._pace.shrink()

    def read(self, offset: int, count: int) -> Iterator[bytes]:
        end = offset + count

        def request(chunk: int) -> tuple[bytes, int]:
            size = min(chunk, end - offset)
            return numbers(offset, size), size

        while offset < end:
            part = self._exchange(FrameKind.READ, request).rest()
            if not 0 < len(part) <= end - offset:
                raise BadReplyError
            offset += len(part)
            yield part

    def _data(self, offset: int, data: bytes) -> bytes:
        return numbers(offset) + (packed(data) if self.channel.stream.is_slow else b"\0" + data)

    def _store(self, data: bytes, stored: int = 0, *, leave_a_chunk: bool) -> int:
        """Goes on from `stored`, and returns how much is stored."""

        def request(chunk: int) -> tuple[bytes, int]:
            return self._data(stored, data[stored : stored + chunk]), 0

        while len(data) - stored > (self._pace.chunk if leave_a_chunk else 0):
            end = self._exchange(FrameKind.WRITE, request).number()
            if not stored < end <= len(data):
                raise BadReplyError
            stored = end
        return stored

    def _run_request(self, options: int, header: bytes, job: bytes, stored: int) -> bytes:
        return numbers(self._pace.chunk, options) + header + self._data(stored, job[stored:])

    def send_ahead(self, runs: Iterable[tuple[bytes, bytes]]) -> list[int]:
        """Sends each header and job without waiting, and returns their sequence numbers.

        The stream must hold them until the runner reads. `collect` them all, in this order,
        before any other request.
        """
        requests = [(self._next_sequence(), self._run_request(_ANNOUNCE, *run, 0)) for run in runs]
        if requests:
            self.channel.send_all(FrameKind.RUN, requests)
        return [sequence for sequence, _ in requests]

    def collect(self, sequence: int, timeout: float) -> Reader:
        """Until STARTED nothing is this case's doing: the one before may have spoilt its RUN."""
        if self._answer((FrameKind.STARTED,), (sequence,), timeout):
            self.stage = "started"
            if answer := self._answer((_RESULT,), (sequence,), timeout):
                self.stage = "idle"
                if answer[0] != _RESULT:
                    raise BadReplyError
                return answer[2]
        raise HangError(timeout)

    def run(
        self,
        header: bytes,
        job: bytes,
        timeout: float,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> Reader:
        """Sends `job`, or with none runs the one that is there, and returns the result.

        `meanwhile` is called while the request travels and runs. Its time counts for no timeout.
        """
        stored = 0
        options = _ANNOUNCE | math.ceil(timeout) << _SECONDS_SHIFT if self._lossy else 0
        for _ in range(_TRIES):
            stored = self._store(job, stored, leave_a_chunk=True)
            body = self._run_request(options, header, job, stored)
            self.channel.send(FrameKind.RUN, self._next_sequence(), body)
            self.stage = "sent" if self._lossy else "started"
            result = self._await_result(len(body), timeout, meanwhile)
            self.stage = "idle"
            if result is not None:
                self._pace.grow()
                return result
            self._lost()
        raise LinkLostError(f"{self._name} lost a case {_TRIES} times in a row: check the cable")

    def _await_result(
        self, request_size: int, timeout: float, meanwhile: Callable[[], object]
    ) -> Reader | None:
        """None if the runner says that the RUN never reached it."""
        splitter, pace = self.channel.splitter, self._pace
        sent = clock.now()
        meanwhile()
        wait = pace.allowance(request_size) if self._lossy else timeout
        deadline = clock.now() + timeout
        polled = False
        late_polls = spoilt = 0
        while late_polls <= _LAST_POLLS:
            damaged = splitter.damaged
            try:
                answer = self._answer((FrameKind.STARTED, _RESULT), (self._sequence,), wait)
            except DeviceResetError:
                if self.stage == "sent" and not polled:
                    self.stage = "idle"  # that answered the RUN itself, so the restart came first
                raise
            now = clock.now()
            if answer is None:
                if splitter.damaged > damaged:
                    self._lost()
                    # What came was probably the result, so the trouble is the link's.
                    late_polls = 0
                    spoilt += now >= deadline
                    if spoilt > _TRIES:
                        raise LinkLostError(f"{self._name} sends only damaged frames")
                late_polls += now >= deadline
                wait = pace.allowance(0)
                if self.stage == "started":
                    # Each poll may disturb the kernel's count with an interrupt, so they thin out.
                    wait = max(wait, min((now - sent) / 2, deadline - now))
                if self._lossy:
                    self.channel.send(FrameKind.RUN, self._sequence, numbers(0))
                    polled = True
            elif answer[0] == FrameKind.STARTED:
                if self.stage == "sent":
                    self.stage = "started"
                    pace.took(now - sent, request_size)
                    deadline = now + timeout
                    wait = _FIRST_POLL + pace.allowance(pace.chunk)
            elif answer[0] == _RESULT:
                return answer[2]
            elif self.stage == "started":
                raise DeviceResetError(f"the runner on {self._name} forgot a case that it began")
            else:
                return None
        raise HangError(timeout)
