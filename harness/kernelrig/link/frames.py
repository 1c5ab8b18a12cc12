"""Frames and the text between them (Cheshire and Baker's COBS, and zlib's CRC-32)."""

import re
import zlib
from collections import deque

import numpy as np
from cobs import cobs

from kernelrig.errors import RigError

MAX_FRAME = 1 << 16
MAX_LOG = 4096
_LAST_WORDS = 16384

_UNREADABLE = re.compile("[\x00-\x06\x0e-\x1a\x1c-\x1f\x7f\ufffd]")


def encode_frame(payload: bytes) -> bytes:
    return b"\0" + bytes(cobs.encode(payload + zlib.crc32(payload).to_bytes(4, "little"))) + b"\0"


def decode_frame(chunk: bytes) -> bytes | None:
    """The payload of the bytes between two zeros, or None if they are not an intact frame."""
    try:
        data = bytes(cobs.decode(chunk))
    except cobs.DecodeError:
        return None
    payload = data[:-4]
    intact = len(payload) >= 2 and zlib.crc32(payload).to_bytes(4, "little") == data[-4:]
    return payload if intact else None


class Log:
    """Keeps the start of a device's text, however much it prints."""

    def __init__(self) -> None:
        self._text = bytearray()

    def add(self, text: bytes) -> None:
        self._text += text[: MAX_LOG - len(self._text)]

    def take(self) -> str:
        text, self._text = self._text, bytearray()
        return text.decode(errors="replace").replace("\r\n", "\n")


class Splitter:
    """Sorts a device's bytes into payloads, log text and damage.

    It goes no further than the payload that is asked for: later text may be another case's.
    """

    def __init__(self) -> None:
        self.log = Log()
        self.received = 0
        self.damaged = 0
        self.last_damage = b""
        self.last_words = b""
        """The end of what was not a frame. `log` has only the start, and only what is legible."""
        self._chunks: deque[bytes] = deque()
        self._pending = b""

    def feed(self, data: bytes) -> None:
        self.received += len(data)
        *chunks, self._pending = (self._pending + data).split(b"\0")
        self._chunks += filter(None, chunks)
        if len(self._pending) > MAX_FRAME:
            self._chunks.append(self._pending)
            self._pending = b""

    def next_payload(self) -> bytes | None:
        while self._chunks:
            chunk = self._chunks.popleft()
            if (payload := decode_frame(chunk)) is not None:
                return payload
            self._not_a_frame(chunk)
        return None

    def flush(self) -> None:
        """Keeps the text of all that is left, the last and unfinished chunk too."""
        while self.next_payload():
            pass
        self._not_a_frame(self._pending)
        self._pending = b""

    def _not_a_frame(self, chunk: bytes) -> None:
        self.last_words = (self.last_words + chunk)[-_LAST_WORDS:]
        # A reply's second byte is over 127, which is rarely valid UTF-8 there. A line of text
        # with a stray bit in it is still worth keeping.
        text = chunk.decode(errors="replace")
        if text[1:2] == "\ufffd" or 10 * len(_UNREADABLE.findall(text)) > len(text):
            self.damaged += 1
            self.last_damage = chunk
        else:
            self.log.add(chunk)


def packed(data: bytes) -> bytes:
    """Leaves the zeros out of as much of the start as pays: over half of a small model is zeros.

    That is a number of groups of eight bytes, a byte for each group with a bit set for each of its
    bytes that is not zero, those bytes, and then the rest as it is.
    """
    present = np.frombuffer(data, np.uint8, len(data) & ~7).reshape(-1, 8) != 0
    saved = np.cumsum(7 - present.sum(axis=1))
    groups = int(saved.argmax()) + 1 if saved.size and saved.max() > 1 else 0
    masks = np.packbits(present[:groups], bitorder="little").tobytes()
    return numbers(groups) + masks + data[: 8 * groups].replace(b"\0", b"") + data[8 * groups :]


def numbers(*values: int) -> bytes:
    """Unsigned LEB128."""
    encoded = bytearray()
    for value in values:
        while value > 127:
            encoded.append(value & 127 | 128)
            value >>= 7
        encoded.append(value)
    return bytes(encoded)


class BadReplyError(RigError):
    def __init__(self) -> None:
        super().__init__("the runner sent an intact frame that breaks the protocol: flash it again")


class Reader:
    """Takes fields from untrusted bytes."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0

    def take(self, count: int) -> bytes:
        if count > len(self._data) - self._at:
            raise BadReplyError
        self._at += count
        return self._data[self._at - count : self._at]

    @property
    def has_more(self) -> bool:
        return self._at < len(self._data)

    def rest(self) -> bytes:
        return self.take(len(self._data) - self._at)

    def number(self) -> int:
        if self._at < len(self._data) and (value := self._data[self._at]) < 128:
            self._at += 1
            return value
        value = 0
        for place, byte in enumerate(self._data[self._at : self._at + 5]):
            value |= (byte & 127) << 7 * place
            if byte < 128:
                self._at += place + 1
                return value
        raise BadReplyError

    def numbers(self, count: int) -> list[int]:
        return [self.number() for _ in range(count)]

    def text(self) -> str:
        end = self._data.find(b"\0", self._at)
        if end < 0:
            raise BadReplyError
        return self.take(end + 1 - self._at)[:-1].decode(errors="replace")
