"""A host runtime's crash or hang costs one case. The wheel here is a mock-up that has both."""

import os

import pytest

from rig import kernelrig, write_yaml

_WHEEL = """
import os, signal, time
from real import runtime as real

class Interpreter:
    loads = 0

    def from_bytes(model, arena_size):
        Interpreter.loads += 1
        if Interpreter.loads == 3 or os.path.exists(__file__ + ".stuck"):
            {fault}
        return real.Interpreter.from_bytes(model, arena_size=arena_size)
"""
_SITE = """
import sys, types
import tflite_micro.python.tflite_micro as package
from tflite_micro.python.tflite_micro import runtime
sys.modules["real"] = types.SimpleNamespace(runtime=runtime)
import mock_wheel
package.runtime = mock_wheel
"""


@pytest.mark.parametrize(
    ("fault", "status", "verdicts"),
    [
        ("os.abort()", 1, ["exact", "crash"] * 2),
        ("os._exit(9)", 1, ["exact", "crash"] * 2),
        ("time.sleep(60)", 1, ["exact"] + ["hang"] * 3),
        ("open(__file__ + '.stuck', 'w'); time.sleep(60)", 1, ["exact"] + ["hang"] * 3),
        ("os.kill(os.getpid(), signal.SIGKILL)", 3, ["exact", "error"]),
    ],
)
def test_the_second_case_of_each_worker(tmp_path, out, monkeypatch, fault, status, verdicts):
    (tmp_path / "mock_wheel.py").write_text(_WHEEL.format(fault=fault))
    (tmp_path / "sitecustomize.py").write_text(_SITE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    target = write_yaml(tmp_path / "t.yaml", extends="tflm-host", timeout=1.5)
    done = kernelrig("run", "-t", target, "--op", "MIRROR_PAD", "--cases", 4, out=out)
    assert (done.status, [case["verdict"] for case in done.cases]) == (status, verdicts)
    assert not any(case.get("stalls") for case in done.cases)
