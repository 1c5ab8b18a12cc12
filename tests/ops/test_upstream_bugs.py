import json
import re

import yaml

from kernelrig import shipped
from kernelrig.choices.condition import parse_condition
from rig import ROOT, kernelrig


def test_each_listed_bug_has_a_case_that_shows_it_and_a_known_failure(out):
    page = (ROOT / "docs" / "upstream-bugs.md").read_text("utf-8")
    listed = dict(re.findall(r"^\| `([\w-]+)` \| (\w+) \|", page, re.MULTILINE))
    stored = ("--vectors", ROOT / "vectors" / "upstream")
    done = kernelrig("run", "-t", "tflm-host", *stored, "--known", "shipped", out=out)
    assert done.status == 0, done.output
    assert {case["id"]: case["verdict"] for case in done.cases} == listed


def test_each_entry_for_cmsis_nn_has_a_reduced_case_that_meets_its_condition():
    text = shipped.KNOWN_FAILURES["cmsis-nn"].read_text("utf-8")
    names, folder = re.findall(r"^  # (.*)", text, re.MULTILINE), ROOT / "vectors" / "cmsis-nn"
    assert sorted(names) == sorted(each.name for each in folder.iterdir())
    for name, entry in zip(names, yaml.safe_load(text)["failures"], strict=True):
        case = json.loads((folder / name / "case.json").read_bytes())
        assert case["op"] in entry["op"], name
        assert parse_condition(entry["where"]).holds(case["params"]), name
