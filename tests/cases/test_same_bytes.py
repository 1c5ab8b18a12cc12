"""A seed means the same bytes in any process, under any NumPy, whatever else is selected."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest

from kernelrig.cases.select import draw_cases
from kernelrig.cases.selection import Selection
from kernelrig.cases.suite import load_suite
from kernelrig.choices.condition import parse_condition
from rig import ROOT, kernelrig


def digests(hash_seed, *path):
    search = os.pathsep.join([*map(str, path), os.environ.get("PYTHONPATH", "")])
    done = subprocess.run(
        [sys.executable, ROOT / "tests" / "digests.py", "--goldens"],
        env=os.environ | {"PYTHONHASHSEED": str(hash_seed), "PYTHONPATH": search},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines(), done.stderr


@pytest.fixture(scope="module")
def current():
    return digests(1)


def test_the_lock_holds_the_smoke_suite(current):
    drawn = [" ".join(line.split()[:2]) for line in current[0][1:]]
    assert drawn == (ROOT / "vectors" / "smoke.lock").read_text().splitlines()[1:]


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="NumPy 1.26 has no wheel for this Python")
def test_numpy_1_and_2_draw_and_compute_the_same(current, tmp_path):
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", tmp_path]
    subprocess.run([*install, "numpy==1.26.4"], check=True)
    old, version = digests(2, tmp_path)
    assert "NumPy 1.26" in version and "NumPy 2." in current[1]
    assert old == current[0]


def test_a_selection_changes_no_case():
    suite = load_suite("smoke")
    suite = replace(suite, ops=(suite.operators["MIRROR_PAD"],), cases=200)
    every = {case.id: case.digest for case in draw_cases(suite)}
    selection = Selection(("int8",), parse_condition("rank > 3"))
    some = list(draw_cases(replace(suite, cases=10), selection))
    assert [(case.dtype, case.params["rank"] > 3) for case in some] == [("int8", True)] * 10
    assert all(every[case.id] == case.digest for case in some)


def test_another_seed_draws_other_cases():
    suite = load_suite("smoke")
    suite = replace(suite, ops=(suite.operators["MIRROR_PAD"],))
    first, second = ({c.digest for c in draw_cases(replace(suite, seed=seed))} for seed in (0, 1))
    assert len(first) == suite.cases and first.isdisjoint(second)


def test_frozen_cases_of_format_1_still_open_and_pass(out):
    done = kernelrig("run", "--vectors", ROOT / "vectors" / "frozen", out=out)
    assert done.status == 0 and done.verdicts == {"exact": 6}
