import re

from rig import ROOT, kernelrig


def test_each_listed_bug_has_a_case_that_shows_it_and_a_known_failure(out):
    page = (ROOT / "docs" / "upstream-bugs.md").read_text("utf-8")
    listed = dict(re.findall(r"^\| `([\w-]+)` \| (\w+) \|", page, re.MULTILINE))
    stored = ("--vectors", ROOT / "vectors" / "upstream")
    done = kernelrig("run", "-t", "tflm-host", *stored, "--known", "shipped", out=out)
    assert done.status == 0, done.output
    assert {case["id"]: case["verdict"] for case in done.cases} == listed
