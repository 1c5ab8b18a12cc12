"""The faults of diagnosis-faults.yaml, ready to plant alone or in pairs."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import yaml

from kernelrig import shipped
from rig import write_yaml

KERNELS = shipped.FIRMWARE / "engines" / "builtin" / "kernels"


@dataclass(frozen=True, eq=False)
class Fault:
    kernel: str
    ops: list
    name: str
    edits: list

    def __str__(self):
        return f"{self.kernel}: {self.name}"

    def line_in(self, folder):
        """Of the planted source. None unless the fault lies in code that only failing cases run."""
        lines = (folder / self.kernel).read_text().splitlines()
        marked = [line for _, new in self.edits for line in new.splitlines() if "// wrong" in line]
        return lines.index(marked[0]) + 1 if marked else None


def plant(folder, *faults, extends="qemu-m4"):
    """A target file with these faults, which are all in one kernel."""
    code = (KERNELS / faults[0].kernel).read_text()
    for old, new in (edit for fault in faults for edit in fault.edits):
        assert code.count(old) == 1, f"{old!r} is there {code.count(old)} times"
        code = code.replace(old, new.replace("...", old))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / faults[0].kernel).write_text(code)
    return write_yaml(folder / "planted.yaml", extends=extends, sources=[faults[0].kernel])


def pairs(faults):
    """Each fault with the next one in its kernel."""
    return [pair for pair in itertools.pairwise(faults) if pair[0].kernel == pair[1].kernel]


_FILE = Path(__file__).with_name("diagnosis-faults.yaml")
FAULTS = [
    Fault(kernel, listed["ops"], name, edits)
    for kernel, listed in yaml.safe_load(_FILE.read_text()).items()
    for name, edits in listed["faults"].items()
]
PARTS = {"developed on": FAULTS[::3], "measured": FAULTS[1::3], "held aside": FAULTS[2::3]}
