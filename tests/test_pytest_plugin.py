import json
import re

import pytest

from made_runs import page_data
from rig import ROOT, kernelrig, planted, write_yaml

EDITS = {"at = -1 - at + skip": "at = -1 - at + skip * (axis != 1)"}
SUITE = {"ops": ["MIRROR_PAD", "SVDF"], "cases": 12}


@pytest.fixture
def run(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return lambda *more: pytester.runpytest_subprocess("-p", "kernelrig.pytest_plugin", *more)


def test_it_is_inert_in_a_project_that_does_not_ask(pytester, run):
    write_yaml(pytester.path / "test_data.yaml", ops="FILL")
    pytester.makepyfile(
        """
        import sys, pytest

        @pytest.fixture
        def rig():
            return "mine"

        def test_alone(rig):
            assert rig == "mine"
            assert not {"numpy", "pydantic", "kernelrig.api"} & sys.modules.keys()
        """
    )
    result = run()
    result.assert_outcomes(passed=1)
    assert "kernelrig:" not in result.stdout.str()


def test_workers_give_the_command_lines_verdicts_each_on_its_own_emulator(pytester, run, out):
    target = planted(pytester.path, "mirror_pad.c", EDITS, extends="qemu-m4")
    suite = write_yaml(pytester.path / "test_mine.kernelrig.yaml", **SUITE)
    entry = {"engine": "builtin", "op": "MIRROR_PAD", "where": "dtype == 'int8'"}
    entry |= {"verdicts": "mismatch", "reason": "An old bug."}
    known = write_yaml(pytester.path / "known.yaml", failures=[entry])
    pytester.makeini("[pytest]\nkernelrig_target = planted.yaml\nkernelrig_known = known.yaml")
    # pytest has an item for every case of an operator that the target lacks, as `--op` does.
    named = "--op", "MIRROR_PAD", "--op", "SVDF"
    done = kernelrig("run", "-t", target, "--suite", suite, *named, "--known", known, out=out)
    counts = {
        "passed": done.verdicts["exact"],
        "skipped": done.verdicts["skipped"],
        "failed": sum(each["failed"] for each in done.cases),
        "xfailed": sum("known" in each for each in done.cases),
    }
    assert all(counts.values())
    result = run("-p", "xdist", "-n", "2", "--kernelrig-out=runs")
    result.assert_outcomes(**counts)
    assert result.ret == 1
    files = list(pytester.path.glob("runs/*/results.json"))
    assert len(files) == 2
    cases = [each for path in files for each in json.loads(path.read_text())["cases"]]
    assert sorted(cases, key=lambda each: each["id"]) == done.cases
    kernelrig("report", pytester.path / "runs", out=out)
    assert [point["runs"] for point in page_data(out / "index.html")["points"]] == [2]


def test_a_suite_runs_beside_the_plugin_that_labgrid_installs(pytester, run):
    write_yaml(pytester.path / "test_mine.kernelrig.yaml", ops="FILL", cases=2)
    run("-p", "labgrid.pytestplugin").assert_outcomes(passed=2)


def test_the_documented_test_runs_once_for_each_target(pytester, run):
    planted(pytester.path, "mirror_pad.c", EDITS, extends="qemu-m4")
    pytester.makepyfile(
        re.search(r"```python\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.S)[1]
    )
    result = run("-k", "padding", "--kernelrig-target=qemu-m4", "--kernelrig-target=planted.yaml")
    result.assert_outcomes(passed=1, failed=1, deselected=2)
    result.stdout.fnmatch_lines(["*mismatch: MIRROR_PAD-node on planted*"])


def test_a_session_that_compares_nothing_does_not_pass(pytester, run):
    write_yaml(pytester.path / "suite.yaml", **SUITE)
    write_yaml(pytester.path / "strict.yaml", extends="qemu-m4", require="svdf")
    write_yaml(pytester.path / "bare.yaml", extends="qemu-m4", lacks=["int8", "float32"])
    targets = "--kernelrig-target=strict.yaml", "--kernelrig-target=bare.yaml"
    result = run("--kernelrig-suite=suite.yaml", *targets)
    result.assert_outcomes(errors=24, skipped=24)
    assert result.ret == 3
    result.stdout.fnmatch_lines(["*compared for SVDF: it is required*", "*bare: nothing was*"])


def test_a_session_in_which_the_users_kernel_never_ran_does_not_pass(pytester, run):
    write_yaml(pytester.path / "suite.yaml", ops=["FILL", "MIRROR_PAD"], cases=3)
    planted(pytester.path, "fill.c", {}, lacks="FILL")
    result = run("--kernelrig-suite=suite.yaml", "--kernelrig-target=planted.yaml")
    result.assert_outcomes(passed=3, skipped=3)
    assert result.ret == 3
    result.stdout.fnmatch_lines(["*planted: nothing was compared for FILL:*"])


def test_a_dead_target_is_an_error_and_a_bad_suite_is_named(pytester, run):
    write_yaml(pytester.path / "test_a.kernelrig.yaml", ops="FILL", cases=2)
    write_yaml(pytester.path / "test_b.kernelrig.yaml", ops="FIL")
    write_yaml(pytester.path / "dead.yaml", extends="qemu-m4", emulator="./absent")
    result = run("--kernelrig-target=dead.yaml", "--continue-on-collection-errors")
    result.assert_outcomes(errors=3)
    assert result.ret == 3
    result.stdout.fnmatch_lines(["*did you mean FILL?*", "the rig failed: *was not found*"])


SKIP_ONE_AND_SWAP_TWO = """
import pytest

def pytest_collection_modifyitems(items):
    items[3].add_marker(pytest.mark.skip)

def pytest_runtestloop(session):
    items = session.items[:15]
    items[9], items[10] = items[10], items[9]
    for item, following in zip(items, [*items[1:], None]):
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
    return True
"""


def test_the_device_runs_ahead_yet_each_test_gets_its_own_case_and_no_other_is_recorded(
    pytester, run, out
):
    target = planted(pytester.path, "mirror_pad.c", EDITS, extends="qemu-m4")
    suite = write_yaml(pytester.path / "test_mine.kernelrig.yaml", ops=["MIRROR_PAD"], cases=40)
    cases = kernelrig("run", "-t", target, "--suite", suite, out=out).cases
    ran = [cases[n] for n in (0, 1, 2, 4, 5, 6, 7, 8, 10, 9, 11, 12, 13, 14)]
    assert {case["failed"] for case in ran} == {True, False}
    pytester.makeconftest(SKIP_ONE_AND_SWAP_TWO)
    result = run("-v", f"--kernelrig-target={target}", "--kernelrig-out=kept")
    reported = re.findall(r"::(\S+)\[planted\] (PASSED|FAILED)", result.stdout.str())
    assert reported == [(case["id"], "FAILED" if case["failed"] else "PASSED") for case in ran]
    recorded = json.loads((pytester.path / "kept" / "planted-1" / "results.json").read_text())
    assert [case["id"] for case in recorded["cases"]] == [case["id"] for case in ran]
