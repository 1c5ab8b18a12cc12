import subprocess
import sys

import pytest

from cable import Cable
from kernelrig.errors import RigError
from kernelrig.targets.lock import Exclusive
from rig import kernelrig, start_kernelrig, write_yaml
from wired import attach, small_board

FEW = ("--op", "FILL", "--cases", "2")


def test_a_second_run_neither_flashes_nor_speaks_until_the_first_has_ended(tmp_path):
    (tmp_path / "other name").symlink_to("tty")
    keys = {"port": "./other name", "flash": ["touch", "flashed"]}
    with Cable(small_board(), tmp_path) as cable:
        with attach(cable):
            spoken = cable.to_board.count
            done = kernelrig("run", "-t", write_yaml(tmp_path / "a.yaml", wait=0, **keys), *FEW)
            assert done.status == 3
            assert "another kernelrig run still has" in done.output

            patient = write_yaml(tmp_path / "b.yaml", **keys)
            second = start_kernelrig("run", "-t", patient, *FEW, cwd=tmp_path)
            assert any("waiting up to 600 s" in line for line in second.stdout)
            assert (cable.to_board.count, (tmp_path / "flashed").exists()) == (spoken, False)
        second.communicate(timeout=120)
    assert (second.returncode, (tmp_path / "flashed").exists()) == (0, True)


def test_a_run_that_is_killed_frees_its_board(tmp_path):
    name = f"probe {tmp_path}"
    code = (
        "from kernelrig.targets.lock import Exclusive\n"
        f"with Exclusive().claim({name!r}): print(flush=True); input()"
    )
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", code], stdin=pipe, stdout=pipe) as holder:
        holder.stdout.readline()
        with pytest.raises(RigError, match="still has"):
            Exclusive(wait=0).claim(name.upper())
        holder.kill()
    Exclusive(wait=0).claim(name).close()
