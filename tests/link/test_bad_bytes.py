"""Truncated and corrupted bytes, for the host and, under sanitizers, for the runner."""

import contextlib
import io
import random
import struct
import subprocess
import time
import zlib
from pathlib import Path
from types import SimpleNamespace

import pytest

from cable import board_image
from kernelrig.link import clock
from kernelrig.link.channel import Channel, FrameKind
from kernelrig.link.frames import (
    MAX_LOG,
    BadReplyError,
    Reader,
    Splitter,
    decode_frame,
    encode_frame,
    numbers,
    packed,
)
from kernelrig.link.handshake import described_engine
from kernelrig.link.job import Job
from kernelrig.link.process import Process
from kernelrig.link.report import outcome_of, read_summary
from kernelrig.link.session import Session
from kernelrig.shipped import FIRMWARE
from wired import copying, drawn, is_right

SANITIZE = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
EDGES = (0, 1, 15, 16, 127, 128, 255, 4096, 2**31 - 1, 2**31, 2**32 - 16, 2**32 - 1, 2**35 - 1)


def some_bytes(rng):
    size = rng.choice((rng.randrange(2, 40), rng.randrange(245, 262), rng.randrange(2, 1100)))
    zeros = rng.choice((0, 0, 0.1, 0.6, 1))
    return bytes(0 if rng.random() < zeros else byte or 1 for byte in rng.randbytes(size))


def spoilt(rng, data):
    at = rng.randrange(len(data))
    flipped = bytes([data[at] ^ 1 << rng.randrange(8)])
    middle = rng.choice((flipped, b"", data[at : at + 1] * 2, rng.randbytes(3), b"\xff" * 6))
    return data[:at] + middle + (data[at + 1 :] if rng.random() < 0.8 else b"")


def test_worked_examples():
    assert numbers(0, 127, 300) == b"\x00\x7f\xac\x02"
    assert packed(b"a\0\0b\0\0\0\0" + b"12345678" + b"z\0") == b"\x01\x09ab12345678z\0"
    assert packed(b"12345678") == b"\x0012345678"
    assert encode_frame(b"123456789") == b"\0\x0e123456789\x26\x39\xf4\xcb\0"


def payloads_in(splitter, data):
    splitter.feed(data)
    return list(iter(splitter.next_payload, None))


def test_the_splitter_gives_every_whole_frame_and_no_other_however_bytes_are_cut():
    rng = random.Random(1)
    for _ in range(200):
        payloads = [some_bytes(rng) for _ in range(6)]
        frames = list(map(encode_frame, payloads))
        frames[2] = spoilt(rng, frames[2])
        stream, splitter, got = io.BytesIO(b"".join(frames)), Splitter(), []
        while data := stream.read(rng.choice((1, 7, 300))):
            got += payloads_in(splitter, data)
        assert got in (payloads, payloads[:2] + payloads[3:])


def test_text_with_a_stray_bit_is_kept_and_a_spoilt_frame_is_not():
    splitter = Splitter()
    payloads_in(
        splitter, b"a long line\x01with one bad byte\r\n" + encode_frame(b"\x90\x07")[:-3] + b"\0"
    )
    assert splitter.log.take() == "a long line\x01with one bad byte\n"
    assert splitter.damaged == 1


def test_a_spoilt_frame_that_came_with_a_whole_one_ends_the_wait_for_it():
    reads = [encode_frame(b"\x90\x07") + encode_frame(b"\x83\x07")[:-3] + b"\0"]
    stream = SimpleNamespace(read=lambda wait: reads.pop() if reads else time.sleep(wait) or b"")
    channel, until = Channel(stream), time.monotonic() + 10
    assert channel.receive(until, hasten=True) == b"\x90\x07"
    assert channel.receive(until, hasten=True) is None
    assert time.monotonic() < until


def test_endless_text_takes_bounded_memory_and_hides_no_frame():
    splitter = Splitter()
    for _ in range(300):
        payloads_in(splitter, b"chatter " * 1000)
    assert payloads_in(splitter, encode_frame(b"\x83\x01")) == [b"\x83\x01"]
    assert len(splitter.log.take()) == MAX_LOG


def test_a_reader_gives_back_numbers_and_refuses_each_truncation():
    data = numbers(*EDGES)
    assert Reader(data).numbers(len(EDGES)) == list(EDGES)
    for cut in [*(data[:size] for size in range(len(data))), b"\x80" * 5 + bytes(20)]:
        with pytest.raises(BadReplyError):
            Reader(cut).numbers(len(EDGES))


def test_spoilt_results_and_descriptions_give_an_outcome_or_the_one_error():
    rng, case = random.Random(2), copying()
    data = case.outputs[0][0].tobytes()
    result = numbers(28, 0, 500, 0, 0, 0, 0, 0, 0, 0, 0, 0, 16, 0, 1, 0, 1, 5, 20) + data
    about = b"\x02idbuiltin\0FILL\0" + numbers(517, 1) + b"\0"

    def parse(result):
        reader = Reader(result)
        return outcome_of(read_summary(reader, case), reader.rest(), case, True, None)

    assert is_right(parse(result), case)
    assert described_engine(Reader(about)).kernels["FILL"].types == {"float32", "int32", "int8"}
    for size in range(len(result)):
        with pytest.raises(BadReplyError):
            parse(result[:size])
    for _ in range(3000):
        with contextlib.suppress(BadReplyError):
            parse(spoilt(rng, result))
        with contextlib.suppress(BadReplyError):
            described_engine(Reader(spoilt(rng, about)))


@pytest.fixture(scope="module")
def codec(tmp_path_factory):
    program, runner = tmp_path_factory.mktemp("codec") / "codec", FIRMWARE / "runner"
    sources = [Path(__file__).with_name("codec.c"), runner / "frame.c"]
    includes = [f"-I{runner}", f"-I{FIRMWARE / 'include'}"]
    subprocess.run(["gcc", *SANITIZE, *includes, *sources, "-o", program], check=True)

    def ask(letter, questions):
        sent = b"".join(letter + struct.pack("<2I", len(q), room) + q for q, room in questions)
        done = subprocess.run([program], input=sent, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        answers = io.BytesIO(done.stdout)
        sizes = (struct.unpack("<i", answers.read(4))[0] for _ in questions)
        return [None if size < 0 else answers.read(size) for size in sizes]

    return ask


def test_the_runner_encodes_and_decodes_as_the_cobs_library_does(codec):
    rng = random.Random(3)
    payloads = [some_bytes(rng) for _ in range(600)]
    frames = codec(b"e", [(payload, 0) for payload in payloads])
    assert [decode_frame(frame[1:-1]) for frame in frames] == payloads
    chunks = [encode_frame(payload)[1:-1] for payload in payloads]
    chunks += [spoilt(rng, chunk).replace(b"\0", b"") for chunk in chunks * 4]
    assert codec(b"d", [(chunk, 0) for chunk in chunks]) == list(map(decode_frame, chunks))


def test_the_runner_unpacks_within_its_room(codec):
    rng = random.Random(4)
    plain = [some_bytes(rng) for _ in range(600)]
    assert codec(b"u", [(packed(data), len(data)) for data in plain]) == plain
    assert set(codec(b"u", [(packed(data), len(data) - 1) for data in plain])) == {None}
    assert None in codec(b"u", [(spoilt(rng, packed(data)), len(data)) for data in plain * 4])


def bad_requests(rng, memory):
    """Intact frames of nonsense, and jobs that lie about one thing."""
    cases = drawn(("SignalOverlapAdd",), 8)
    edges = (*EDGES, memory - 16, memory - 1, memory, memory + 1)
    for _ in range(1500):
        case = rng.choice(cases)
        script = b"".join(
            numbers(0, 1, x.nbytes) + x.tobytes() for (x,) in case.draft.inputs[: rng.randint(1, 3)]
        )
        job = case.model + (spoilt(rng, script) if rng.random() < 0.3 else script)
        fields = [100, 1, len(job), zlib.crc32(job), len(case.model), 3, 4096, 8192, 1, 1, 2, 0]
        fields[rng.randrange(len(fields))] = rng.choice(edges)
        yield FrameKind.RUN, numbers(*fields) + packed(job)
        yield FrameKind.WRITE, numbers(rng.choice(edges)) + spoilt(rng, packed(some_bytes(rng)))
        yield FrameKind.READ, spoilt(rng, numbers(rng.choice(edges), rng.choice(edges)))
        yield rng.randrange(8), some_bytes(rng)[: rng.randrange(40)]


def test_the_runner_answers_every_bad_request_and_then_works(tmp_path):
    (tmp_path / "no-reset").touch()
    image = board_image(["MIRROR_PAD", "SignalOverlapAdd"], SANITIZE)
    rng, case = random.Random(5), copying()
    with contextlib.closing(Process("the runner", [str(image)], folder=tmp_path)) as runner:
        channel = Channel(runner)
        memory = Session(channel, 30).hello.memory
        kinds = set()
        for count, (kind, body) in enumerate(bad_requests(rng, memory)):
            if count % 7 == 0:
                runner.write(rng.randbytes(rng.choice((5, 300, 3000))) + b"\1" * (count % 49 * 300))
            channel.send(kind, count % 256, body)
            reply = b""
            while reply[1:2] != bytes([count % 256]) or reply[0] == FrameKind.STARTED:
                reply = channel.receive(clock.now() + 30)
                assert reply is not None
            kinds.add(reply[:3:2] if reply[0] == FrameKind.REJECTED else reply[:1])
        assert kinds >= {b"\x81", b"\x82", b"\x83", b"\x84", b"\x92\x02", b"\x92\x03", b"\x92\x04"}
        assert is_right(Job(case, 30).run(Session(channel, 30), lambda: None), case)
