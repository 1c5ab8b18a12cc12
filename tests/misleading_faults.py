"""The faults of misleading-faults.yaml, and what is wrong with the findings for one."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from diagnosis_faults import plant
from kernelrig.cases.folder import read_case
from kernelrig.choices.condition import parse_condition
from kernelrig.ops.registry import shipped_operators
from rig import AS_BY_DEFAULT, kernelrig


@dataclass(frozen=True, eq=False)
class MisleadingFault:
    name: str
    kernel: str
    op: str
    edits: list
    may_name: tuple = ()
    values: tuple = ()

    def findings(self, folder):
        target = plant(folder / "target", self)
        options = "--op", self.op, "--dtype", "int8", "--shrink", "10m", AS_BY_DEFAULT
        done = kernelrig("run", "-t", target, *options, out=folder / "out")
        assert done.status == 1, done.output
        return done.results["findings"]

    def complaints(self, findings, folder):
        if len(findings) > 1:
            yield f"{len(findings)} findings"
        for finding in findings:
            names = {*parse_condition(finding.get("where") or "true").names}
            if false := names - {"dtype", *self.may_name}:
                yield f"a false clause on {', '.join(sorted(false))}"
        if self.may_name and not any(each.get("condition") for each in findings):
            yield "no condition"
        stated = re.findall(r"-?\d+(?= in input|,)", findings[0]["summary"])
        if not {*map(str, self.values)} <= {*stated}:
            yield "the values are not stated"
        smallest = read_case(folder / "out" / findings[0]["smallest"], shipped_operators())
        if self.values and (size := sum(math.prod(t.shape) for t in smallest.graph.inputs)) > 8:
            yield f"the smallest case has {size} input elements"


_FILE = Path(__file__).with_name("misleading-faults.yaml")
_ALL = [MisleadingFault(**each) for each in yaml.safe_load(_FILE.read_text())]
PARTS = {"developed on": [f for f in _ALL if f not in _ALL[2::3]], "held aside": _ALL[2::3]}
