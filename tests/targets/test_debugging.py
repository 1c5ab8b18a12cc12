import socket
import time
from pathlib import Path

import pytest

from debuggers import attach, free_port
from kernelrig.cases.folder import write_case
from rig import kernelrig, start_kernelrig, write_yaml
from stunts import stunt


@pytest.fixture
def case(tmp_path):
    write_case(stunt(7, 3), tmp_path / "case")
    return tmp_path / "case"


@pytest.mark.parametrize("extends", ["qemu-m4", "qemu-rv32"])
def test_gdb_finds_the_kernel_at_its_entry_after_any_time(tmp_path, case, extends):
    target = write_yaml(tmp_path / "t.yaml", extends=extends, operators="FILL", timeout=0.5)
    port = free_port()
    run = start_kernelrig("replay", case, "-t", target, "--gdb", port)
    try:
        command = next(line for line in run.stdout if "target remote" in line)
        time.sleep(1.5)
        rows = [row.split() for row in Path("/proc/net/tcp").read_text().splitlines()]
        assert [row[1] for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "0A"] == [
            f"0100007F:{port:04X}"
        ]
        seen = attach(command, "info symbol $pc", "print node->outputs[0]->count")
        rest = run.communicate(timeout=60)[0]
    finally:
        run.kill()
    assert "eval in section .text" in seen and "$1 = 3" in seen
    assert run.returncode == 0, rest


def test_a_busy_port_and_a_target_with_no_stub_are_refused(case):
    with socket.create_server(("127.0.0.1", 0)) as server:
        busy = kernelrig("replay", case, "-t", "qemu-m4", "--gdb", server.getsockname()[1])
    assert busy.status == 2 and "cannot listen on that port" in busy.output
    done = kernelrig("replay", case, "-t", "sim-m4", "--gdb", free_port())
    assert done.status == 2 and "cannot do --gdb" in done.output
