"""Payloads over a stream, under a deadline."""

import time
from collections import deque
from enum import IntEnum

from kernelrig.link.frames import Splitter, encode_frame
from kernelrig.link.stream import Stream

_QUIET = 0.03


class Kind(IntEnum):
    HELLO = 1
    WRITE = 2
    RUN = 3
    READ = 4
    REPLY = 0x80  # plus the request's kind
    STARTED = 0x90
    FAULT = 0x91
    REJECTED = 0x92


class Rejection(IntEnum):
    NO_SESSION = 1
    MALFORMED = 2
    OUT_OF_RANGE = 3
    WRONG_CRC = 4
    NOT_RUN = 5
    UNREADABLE = 6


class Channel:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.splitter = Splitter()
        self._payloads: deque[bytes] = deque()

    def send(self, kind: Kind, sequence: int, body: bytes) -> None:
        self.stream.write(encode_frame(bytes((kind, sequence)) + body))

    def receive(self, until: float, hasten: bool = False) -> bytes | None:
        """The next payload. With `hasten`, gives up once the line is quiet after damage."""
        damaged = self.splitter.damaged
        now = heard = time.monotonic()
        while not self._payloads:
            spoilt = hasten and self.splitter.damaged > damaged
            limit = min(until, heard + _QUIET) if spoilt else until
            data = self.stream.read(limit - now)
            now = time.monotonic()
            if data:
                self._payloads += self.splitter.feed(data)
                heard = now
            if not self._payloads and now >= (until if data else limit):
                return None
        return self._payloads.popleft()
