import random
import subprocess
import sys
import time

import pytest

from kernelrig.link.pipes import PolledPipes, ThreadedPipes


@pytest.mark.parametrize("kind", [PolledPipes, ThreadedPipes])
def test_far_more_than_a_pipe_holds_goes_both_ways_and_then_the_end_shows(kind):
    sent = random.Random(0).randbytes(1 << 20)
    echo = f"import os\nleft = {len(sent)}\nwhile left: left -= os.write(1, os.read(0, 9999))"
    pipe = subprocess.PIPE
    child = subprocess.Popen([sys.executable, "-c", echo], stdin=pipe, stdout=pipe)
    pipes = kind(child.stdin, child.stdout)
    assert pipes.read(0.01) == b""
    pipes.write(sent[:500_000])
    pipes.write(sent[500_000:])
    got, deadline = b"", time.monotonic() + 60
    while (data := pipes.read(1)) is not None and time.monotonic() < deadline:
        got += data
    child.wait(60)
    pipes.write(b"to nobody")
    pipes.close()
    assert got == sent
