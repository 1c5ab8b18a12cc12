import errno
import termios
import time

import serial

from cable import Cable
from rig import kernelrig, write_yaml
from wired import small_board

FEW = ("--op", "FILL", "--cases", "2")


def run_on(port, folder):
    target = write_yaml(folder / "board.yaml", port=str(port))
    return kernelrig("run", "-t", target, *FEW, out=folder / "out")


def test_a_file_with_just_a_port_attaches(tmp_path):
    with Cable(small_board(), tmp_path) as cable:
        done = run_on(cable.port, tmp_path)
    assert (done.status, done.verdicts) == (0, {"exact": 2})


def test_a_silent_port_is_the_rigs_failure(tmp_path):
    with Cable(small_board(), tmp_path) as cable:
        cable.from_board.filter = lambda data: b""
        done = run_on(cable.port, tmp_path)
    assert done.status == 3
    assert "not one byte" in done.output


def test_a_port_that_is_not_there_says_so_soon(tmp_path):
    begun = time.monotonic()
    done = run_on(tmp_path / "absent", tmp_path)
    assert time.monotonic() - begun < 10
    assert done.status == 3
    assert "there is no such port" in done.output


def test_a_port_that_vanishes_while_it_is_opened_is_tried_again(tmp_path, monkeypatch):
    real, failures = termios.tcflush, [termios.error(errno.EIO, "Input/output error")] * 2

    def flush(*arguments):
        if failures:
            raise failures.pop()
        real(*arguments)

    monkeypatch.setattr(termios, "tcflush", flush)
    with Cable(small_board(), tmp_path) as cable:
        done = run_on(cable.port, tmp_path)
    assert (done.status, done.verdicts, failures) == (0, {"exact": 2}, [])


def test_a_port_that_a_terminal_holds_says_so(tmp_path):
    with Cable(small_board(), tmp_path) as cable, serial.Serial(str(cable.port), exclusive=True):
        done = run_on(cable.port, tmp_path)
    assert done.status == 3
    assert "another program has it" in done.output
