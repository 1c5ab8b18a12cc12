"""A hang that needs earlier cases is a hang, although a restart clears its cause."""

import pytest

from cable import Cable, board_image
from rig import kernelrig, planted, write_yaml

_RESET = ["sh", "-c", "touch reset; while [ -e reset ]; do sleep 0.01; done"]
_PREPARE = "static bool prepare(kr_node *node) {"
# Each case is prepared twice, so the fourth finds no slot left.
_LEAKS = {_PREPARE: f"{_PREPARE}\n  static volatile int used;\n  if (++used > 6) while (used) {{}}"}


def verdicts(done):
    return [case["verdict"] for case in done.cases]


@pytest.mark.parametrize("extends", ["sim-m4", "qemu-m4", "qemu-m4-uart", "native"])
def test_on_an_emulator(tmp_path, out, extends):
    target = planted(tmp_path, "fill.c", _LEAKS, extends=extends, operators="FILL", timeout=1.5)
    done = kernelrig("run", "-t", target, "--op", "FILL", "--cases", 4, out=out)
    assert (done.status, verdicts(done)) == (1, ["exact"] * 3 + ["hang"]), done.output
    assert "after 3 earlier cases" in done.output


def test_on_a_board(tmp_path, out):
    planted(tmp_path, "fill.c", _LEAKS)
    target = write_yaml(tmp_path / "t.yaml", port="./tty", reset=_RESET, timeout=1)
    with Cable(board_image(["FILL"], sources=[tmp_path / "fill.c"]), tmp_path):
        done = kernelrig("run", "-t", target, "--op", "FILL", "--cases", 4, out=out)
    assert (done.status, verdicts(done)) == (1, ["exact"] * 3 + ["hang"]), done.output


def test_a_board_whose_link_stalls_once_passes_after_the_same_cases(tmp_path, out):
    target = write_yaml(tmp_path / "t.yaml", port="./tty", reset=_RESET, timeout=1)
    with Cable(board_image(["FILL"]), tmp_path) as cable:
        cable.plan("......H")
        done = kernelrig("run", "-t", target, "--op", "FILL", "--cases", 5, out=out)
    assert done.status == 0 and sum(case.get("stalls", 0) for case in done.cases) == 1


def test_a_silence_that_nothing_repeats_is_neither_a_pass_nor_a_hang(tmp_path, out):
    mark = tmp_path / "has hung"
    once = f'if (!fopen("{mark}", "r")) for (fclose(fopen("{mark}", "w"));;) __asm__ volatile("");'
    edits = {_PREPARE: f"#include <stdio.h>\n{_PREPARE}\n{once}"}
    target = planted(tmp_path, "fill.c", edits, extends="native", timeout=1)
    run = "run", "-t", target, "--op", "FILL", "--cases", 3
    done = kernelrig(*run, out=out)
    assert (done.status, verdicts(done)) == (3, ["error", "exact", "exact"])
    assert kernelrig(*run, "--resume", out=out).verdicts == {"exact": 3}
