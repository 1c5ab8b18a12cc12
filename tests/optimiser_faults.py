"""The faults of optimiser-faults.yaml, ready to plant."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from rig import planted


@dataclass(frozen=True)
class Fault:
    op: str
    fault: str
    kind: str
    kernel: str
    edits: list

    def __str__(self):
        return f"{self.op}: {self.fault}"

    def target(self, folder, extends="native"):
        edits = {edit["old"]: edit["new"] for edit in self.edits}
        return planted(folder, self.kernel, edits, extends=extends, timeout=3)


_FILE = Path(__file__).with_name("optimiser-faults.yaml")
FAULTS = [Fault(**each) for each in yaml.safe_load(_FILE.read_text())]
HELD_ASIDE = FAULTS[2::3]
