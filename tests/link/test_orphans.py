"""However a run ends, no emulator outlives it, even one whose kernel loops."""

import os
import signal
import time
from functools import partial

import pytest

from processes import descendants, has_ended, journalled, until
from rig import planted, start_kernelrig

_EVAL = "static bool eval(kr_node *node) {\n"
LOOPS = {_EVAL: _EVAL + 'while (node->outputs[0]->type == KR_INT32) __asm__ volatile("");\n'}


@pytest.mark.parametrize(
    ("extends", "jobs", "stop"),
    [
        ("qemu-m4", 1, signal.SIGKILL),
        ("qemu-m4", 1, signal.SIGHUP),
        ("qemu-m4", 2, signal.SIGKILL),
        ("qemu-m4", 2, signal.SIGINT),
        ("sim-m4", 1, signal.SIGKILL),
        ("native", 2, signal.SIGHUP),
    ],
)
def test_a_looping_emulator_ends_with_the_run(tmp_path, out, extends, jobs, stop):
    target = planted(tmp_path, "fill.c", LOOPS, extends=extends, timeout=600, operators="FILL")
    # Under nohup the run would inherit an ignored SIGHUP, and rightly go on.
    heed = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    run = start_kernelrig(
        "run", "-t", target, "--op", "FILL", "-j", jobs, "--out", out, preexec_fn=heed
    )
    try:
        until(lambda: journalled(out))
        time.sleep(0.5)
        started = descendants(run.pid)
    finally:
        run.send_signal(stop)
    try:
        assert len(started) > jobs
        until(lambda: all(map(has_ended, started)), 20)
    finally:
        for pid in (each for each in started if not has_ended(each)):
            os.kill(pid, signal.SIGKILL)
    assert "Traceback" not in run.communicate()[0]
    assert run.returncode == (-stop if stop == signal.SIGKILL else 130)
