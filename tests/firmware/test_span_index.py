"""The instrument's index of buffers, against going through them all."""

import ctypes
import random

from kernelrig.shipped import FIRMWARE
from kernelrig.toolchain.compiler import find_compiler

ROOM = range(20, 380)


class Span(ctypes.Structure):
    _fields_ = (("start", ctypes.c_uint32), ("bytes", ctypes.c_uint32))


def test_a_gap_holds_every_free_byte_around_an_address_and_no_other():
    reads = sorted((FIRMWARE / "instrument").iterdir())
    arguments = ["-shared", "-O2", str(FIRMWARE / "instrument" / "span_index.c")]
    index = ctypes.CDLL(str(find_compiler("zig").link_once("index.so", arguments, reads)))
    index.kr_index_gap.restype = Span
    draw = random.Random(1)
    for _ in range(40):
        index.kr_index_clear()
        starts = draw.sample(range(400), draw.choice((0, 1, 5, 70)))
        spans = [range(at, at + draw.choice((1, 2, 3, 60 // len(starts) + 1))) for at in starts]
        for number, span in enumerate(spans):
            index.kr_index_add(Span(span.start, len(span)), number)
        free = {*ROOM}.difference(*spans)
        for address in ROOM:
            gap = index.kr_index_gap(Span(ROOM.start, len(ROOM)), address)
            found = range(gap.start, gap.start + gap.bytes)
            assert free.issuperset(found) and (address in found) == (address in free)
            assert address not in found or free.isdisjoint((found.start - 1, found.stop))
            below = [at for at in starts if at <= address]
            assert index.kr_index_last_before(address) == (
                starts.index(max(below)) if below else -1
            )
