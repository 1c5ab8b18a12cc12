import re

import pytest

from kernelrig import shipped
from kernelrig.judge.known import read_known
from rig import ROOT, kernelrig


def test_each_listed_bug_has_a_case_that_shows_it_and_a_known_failure(out):
    page = (ROOT / "docs" / "known-bugs.md").read_text("utf-8").partition("## CMSIS-NN")[0]
    listed = dict(re.findall(r"^\| `([\w-]+)` \| (\w+) \|", page, re.MULTILINE))
    stored = ("--vectors", ROOT / "vectors" / "upstream")
    done = kernelrig("run", "-t", "tflm-host", *stored, "--known", "shipped", out=out)
    assert done.status == 0, done.output
    verdicts = {case["id"]: case["verdict"] for case in done.cases}
    assert listed.items() <= verdicts.items()
    assert all(name.startswith((*listed, "invalid-")) for name in verdicts)


@pytest.mark.parametrize(("name", "folder"), [("shipped", "upstream"), ("cmsis-nn", "cmsis-nn")])
def test_each_entry_for_tflm_has_witnesses_that_meet_its_condition(name, folder):
    entries = [e for e in read_known(shipped.KNOWN_FAILURES[name]) if e.engines != ("litert",)]
    used = {witness.folder for entry in entries for witness in entry.witnesses}
    assert used == set((ROOT / "vectors" / folder).iterdir())
    for entry in entries:
        assert entry.witnesses, entry
        for witness in entry.witnesses:
            assert entry.covers(witness.case.params), witness
            assert all(ways[-1].verdict in entry.verdicts for ways in witness.outcomes), witness


def test_a_detector_that_overruns_its_own_options_is_excused_when_it_then_refuses(out):
    chosen = "TFLite_Detection_PostProcess-s0-0160", "-t", "tflm-host", "--known", "shipped"
    (case,) = kernelrig("replay", *chosen, out=out).cases
    assert (case["verdict"], case["failed"]) == ("refused", False)
    assert "writes past its outputs" in case["known"]
