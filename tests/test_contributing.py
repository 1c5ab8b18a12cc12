"""The worked changes of CONTRIBUTING.md work."""

import re
import shutil

from kernelrig import shipped
from kernelrig.targets import kinds
from rig import ROOT, kernelrig, write_yaml

TEXT = (ROOT / "CONTRIBUTING.md").read_text()
OPERATOR, KIND, TARGET = re.findall(r"```(?:python|yaml)\n(.*?)```", TEXT, re.DOTALL)


def test_the_operator(tmp_path, out):
    (tmp_path / "sign.py").write_text(OPERATOR)
    suite = write_yaml(tmp_path / "suite.yaml", ops="SIGN", plugins="sign.py")
    assert kernelrig("run", "-t", "litert", "--suite", suite, out=out).verdicts == {"exact": 16}


def test_the_board(tmp_path):
    memory = shutil.copytree(shipped.FIRMWARE / "boards/nrf52840dk", tmp_path / "b") / "memory.ld"
    smaller, edits = re.subn(r"\b(1M|1024K)\b", "512K", memory.read_text().replace("256K", "128K"))
    memory.write_text(smaller)
    target = write_yaml(tmp_path / "t.yaml", extends="nrf52840dk", board="./b", chip="nrf52833")
    assert (edits, kernelrig("build", "-t", target).status) == (1, 0)


def test_the_kind_of_target(tmp_path, out, monkeypatch):
    (tmp_path / "wrapped.py").write_text(KIND)
    (tmp_path / "t.yaml").write_text(TARGET)
    monkeypatch.setattr(kinds, "__path__", [*kinds.__path__, str(tmp_path)])
    done = kernelrig("run", "-t", tmp_path / "t.yaml", "--op", "FILL", "-j", 2, out=out)
    assert done.verdicts == {"exact": 16}
