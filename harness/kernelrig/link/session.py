"""Requests and replies: the handshake, repeats, deadlines and the size of frames."""

import secrets
import time
from collections import deque
from collections.abc import Callable
from enum import IntEnum

from kernelrig.errors import RigError
from kernelrig.link.faults import Fault, FaultError
from kernelrig.link.frames import Reader, ShortReplyError, Splitter, encode_frame, numbers
from kernelrig.link.outcome import Engine, Kernel
from kernelrig.link.stream import LinkLostError, Stream
from kernelrig.model.graph import TYPES

PROTOCOL_VERSION = 1
MAGIC = b"KRIG"
PATIENCE = 5.0
"""Seconds without an intact reply after which a link counts as lost."""

_COUNTER_UNITS = {1: "instructions", 2: "cycles"}
_HEADER_ROOM = 64  # the most that a request or a reply holds besides its data
_SMALLEST_CHUNK = 32
_LARGEST_LOSSY_CHUNK = 1024
_LARGEST_CHUNK = 16384
_LARGEST_DESCRIPTION = 1 << 16
_QUIET = 0.03
_NO_SESSION = 1


class Kind(IntEnum):
    HELLO = 1
    WRITE = 2
    RUN = 3
    READ = 4
    RESET = 5
    REPLY = 0x80  # plus the request's kind
    STARTED = 0x90
    FAULT = 0x91
    REJECTED = 0x92


class DeviceResetError(RigError):
    """The runner has started again since the handshake."""


class HangError(RigError):
    """The runner began a case and did not finish it."""


class Session:
    def __init__(self, stream: Stream, boot_timeout: float) -> None:
        self.stream = stream
        self.splitter = Splitter()
        self.retries = 0
        self.running = False
        """Whether the runner may be inside the engine."""
        self._sequence = 0
        self._payloads: deque[bytes] = deque()
        self._seconds_per_byte = 10 / stream.baud if stream.baud else 0.0

        hello = self._greet(boot_timeout)
        payload_size, self.memory, unit, can_reset, described = hello.numbers(5)
        if payload_size < _HEADER_ROOM + _SMALLEST_CHUNK or described > _LARGEST_DESCRIPTION:
            raise ShortReplyError
        self.count_unit = _COUNTER_UNITS.get(unit)
        self.can_reset = bool(can_reset)
        largest = _LARGEST_LOSSY_CHUNK if stream.baud else _LARGEST_CHUNK
        self._chunk = self._largest_chunk = min(payload_size - _HEADER_ROOM, largest)
        self.engine = _engine(Reader(self.read(0, described)))

    def _greet(self, timeout: float) -> Reader:
        nonce = secrets.randbits(28)
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            self._send(Kind.HELLO, numbers(nonce))
            until = min(deadline, time.monotonic() + 0.25 + self._wire_time(_HEADER_ROOM))
            while (payload := self._receive(until)) is not None:
                reply = Reader(payload[2:])
                if payload[0] != Kind.REPLY + Kind.HELLO or reply.take(len(MAGIC)) != MAGIC:
                    continue
                if (version := reply.number()) != PROTOCOL_VERSION:
                    raise RigError(
                        f"the runner on {self.stream.name} speaks protocol {version} and this "
                        f"kernelrig speaks {PROTOCOL_VERSION}: upgrade kernelrig, or flash the "
                        "runner that it builds"
                    )
                if reply.number() == nonce:
                    return reply
        raise LinkLostError(self._silence(timeout))

    def _silence(self, waited: float) -> str:
        at = f" at {self.stream.baud} baud" if self.stream.baud else ""
        lead = f"no reply from {self.stream.name}{at} after {waited:g} s"
        self.splitter.flush()
        if not self.splitter.received:
            return (
                f"{lead} (not one byte): check the port, the cable and that the runner is flashed"
            )
        text = self.splitter.log.take().strip()
        if text and "\ufffd" not in text and not self.splitter.damaged:
            return f"{lead}: it prints {text[:80]!r}, so it runs another firmware: flash the runner"
        if not self.splitter.damaged and not text:
            return f"{lead}: it only echoes what is sent: check for a loopback or a shell"
        return f"{lead} (got {self.splitter.received} bytes, none a frame): check the baud rate"

    def _send(self, kind: Kind, body: bytes) -> None:
        self.stream.write(encode_frame(bytes([kind, self._sequence]) + body))

    def _receive(self, until: float, hasten: bool = False) -> bytes | None:
        """The next payload. With `hasten`, gives up once the line is quiet after damage."""
        damaged = self.splitter.damaged
        heard = time.monotonic()
        while not self._payloads:
            if data := self.stream.read(until - time.monotonic()):
                self._payloads += self.splitter.feed(data)
                heard = time.monotonic()
            now = time.monotonic()
            spoilt = hasten and self.splitter.damaged > damaged and now > heard + _QUIET
            if not self._payloads and (now >= until or spoilt):
                return None
        return self._payloads.popleft()

    def _answer(self, kinds: tuple[int, ...], wait: float) -> tuple[int, Reader] | None:
        """A reply to the current request. Anything else is a late answer to a repeat."""
        until = time.monotonic() + wait
        while (payload := self._receive(until, hasten=bool(self.stream.baud))) is not None:
            kind, reply = payload[0], Reader(payload[2:])
            if payload[1] == self._sequence:
                if kind in kinds:
                    return kind, reply
                if kind == Kind.FAULT:
                    raise FaultError(Fault(*reply.numbers(7)))
                if kind == Kind.REJECTED:
                    raise self._rejection(reply.number())
            if time.monotonic() >= until:
                break
        return None

    def _rejection(self, reason: int) -> RigError:
        if reason == _NO_SESSION:
            return DeviceResetError(f"the device on {self.stream.name} restarted")
        return LinkLostError(f"the runner on {self.stream.name} rejected a request ({reason})")

    def _wire_time(self, count: int) -> float:
        return self._seconds_per_byte * (count + _HEADER_ROOM)

    def _exchange(
        self,
        kind: Kind,
        request: Callable[[], tuple[bytes, int]],
        kinds: tuple[int, ...] = (),
        patience: float = PATIENCE,
    ) -> tuple[int, Reader]:
        """`request` gives the body, and how many bytes will answer it, anew for each attempt.

        Only a RUN is repeated under its own number: the others are harmless to do again, and an
        attempt at another size must not be taken for the one before it.
        """
        begun = time.monotonic()
        attempt = 0
        while True:
            if attempt == 0 or kind != Kind.RUN:
                self._sequence = (self._sequence + 1) % 256
            body, expected = request()
            wire = self._wire_time(len(body) + expected)
            wait = min((0.05 + 2 * wire) * 1.5**attempt, 1 + 4 * wire)
            sent = time.monotonic()
            self._send(kind, body)
            answer = self._answer(kinds or (Kind.REPLY + kind,), wait if wire else 4 * patience)
            if answer is not None:
                if attempt == 0 and wire:
                    self._learn(time.monotonic() - sent, len(body) + len(answer[1]))
                return answer
            if time.monotonic() > begun + patience + 4 * wire:
                raise LinkLostError(
                    f"{self.stream.name} stopped answering ({attempt + 1} tries in "
                    f"{time.monotonic() - begun:.0f} s): check the cable and the power"
                )
            self._lost()
            if attempt and not self.splitter.damaged:
                # Perhaps nothing is lost, and the link is slower than its baud rate says.
                self._seconds_per_byte = min(self._seconds_per_byte * 1.5, 0.005)
            attempt += 1

    def _learn(self, seconds: float, count: int) -> None:
        seen = seconds / (count + _HEADER_ROOM)
        self._seconds_per_byte = max(seen, 0.8 * self._seconds_per_byte + 0.2 * seen)
        self._chunk = min(self._largest_chunk, self._chunk + self._chunk // 8)

    def _lost(self) -> None:
        self.retries += 1
        self._chunk = max(_SMALLEST_CHUNK, self._chunk // 2)

    def read(self, offset: int, count: int) -> bytes:
        data = bytearray()

        def request() -> tuple[bytes, int]:
            size = min(self._chunk, count - len(data))
            return numbers(offset + len(data), size), size

        while len(data) < count:
            _, reply = self._exchange(Kind.READ, request)
            if not 0 < len(reply) <= count - len(data):
                raise ShortReplyError
            data += reply.take(len(reply))
        return bytes(data)

    def _store_all_but_the_end(self, job: bytes) -> int:
        """Returns how much was stored. The rest is small enough to go with the RUN."""
        stored = sent = 0

        def request() -> tuple[bytes, int]:
            nonlocal sent
            part = job[stored : stored + self._chunk]
            sent = len(part)
            return numbers(stored) + part, 0

        while len(job) - stored > self._chunk:
            self._exchange(Kind.WRITE, request)
            stored += sent
        return stored

    def run(self, header: bytes, job: bytes, timeout: float) -> Reader:
        """Sends `job`, or with none runs the one that is there, and returns the RUN's reply."""
        stored = self._store_all_but_the_end(job)
        done = Kind.REPLY + Kind.RUN
        rest = header + numbers(stored) + job[stored:]
        # If the STARTED frame is lost, a busy runner is silent until the case is over.
        kind, reply = self._exchange(
            Kind.RUN,
            lambda: (numbers(self._chunk) + rest, 0),
            (Kind.STARTED, done),
            PATIENCE + (timeout if self.stream.baud else 0),
        )
        if kind == Kind.STARTED:
            self.running = True
            reply = self._await_result(timeout)
            self.running = False
        return reply

    def _await_result(self, timeout: float) -> Reader:
        deadline = time.monotonic() + timeout
        extensions = 20
        while True:
            damaged = self.splitter.damaged
            wait = 0.25 + 2 * self._wire_time(self._chunk) if self.stream.baud else timeout
            if answer := self._answer((Kind.REPLY + Kind.RUN,), wait):
                return answer[1]
            if self.splitter.damaged > damaged:
                self._lost()
                if extensions:
                    # What came was probably the result, so the trouble is the link's.
                    extensions -= 1
                    deadline = max(deadline, time.monotonic() + wait)
            if time.monotonic() >= deadline:
                raise HangError(f"no result within {timeout:g} s (the target's `timeout`)")
            # A runner that has finished answers this again; one that has restarted says so.
            self._send(Kind.RUN, numbers(self._chunk))

    def reset(self) -> None:
        """Asks for a restart. The reply may be cut off by it, so none is needed."""
        self._sequence = (self._sequence + 1) % 256
        self._send(Kind.RESET, b"")
        self._receive(time.monotonic() + 0.1 + self._wire_time(0))


def _engine(about: Reader) -> Engine:
    build_id = about.take(about.number()).hex()
    name = about.text()
    kernels = {}
    while op := about.text():
        mask, flags = about.numbers(2)
        types = frozenset(name for bit, name in enumerate(TYPES) if mask >> bit & 1)
        kernels[op] = Kernel(types or None, stock=bool(flags & 1))
    return Engine(name, kernels, build_id=build_id)
