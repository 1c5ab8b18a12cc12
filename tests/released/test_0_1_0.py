"""What release 0.1.0 stored still opens, whole.

Its folder here holds files that it wrote or accepted, and is never edited. The FILL of
`board.yaml` is wrong for int32.
"""

import shutil
from pathlib import Path

import pytest

from made_runs import page_data, query
from rig import kernelrig


@pytest.fixture(autouse=True)
def release(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "0.1.0", tmp_path / "release"))


def verdicts(done):
    return [(case["id"][-4:], case["verdict"]) for case in done.cases]


def test_its_target_suite_and_known_failures_mean_the_same(out):
    done = kernelrig(
        "run", "-t", "board.yaml", "--suite", "suite.yaml", "--known", "known.yaml", out=out
    )
    assert done.status == 0
    assert verdicts(done) == [("0000", "exact"), ("0001", "mismatch"), ("0002", "exact")]
    assert done.results["targets"][0]["labels"] == {"board": "mps2", "revision": "2"}
    compared = kernelrig("compare", "run", out, "--threshold", 100)
    assert compared.status == 0 and "3 cases in both" in compared.output


def test_its_case_folders_run_and_shrink(out):
    done = kernelrig("run", "-t", "board.yaml", "--vectors", "cases", "--shrink", "9s", out=out)
    assert verdicts(done) == [("0000", "exact"), ("0001", "mismatch")]
    assert "1 of 1 elements differ" in done.results["findings"][0]["explanation"]
    smallest = "run/failures/FILL-s5-0001-smallest-on-board"
    assert kernelrig("replay", smallest, "-t", "board.yaml").status == 1


def test_its_results_journal_and_history_make_one_dashboard(out):
    assert kernelrig("report", "run", "killed", "--history", "history.db", out=out).status == 0
    counts = "SELECT revision, count(*) FROM outcomes GROUP BY revision"
    journalled = Path("killed/journal.jsonl").read_text().count('"verdict"')
    assert query("history.db", counts) == [("c1", 3), ("c2", journalled)]
    assert [point["commit"] for point in page_data(out / "index.html")["points"]] == ["c1", "c2"]


@pytest.mark.parametrize("folder", ["run", "killed"])
def test_its_run_folders_are_replaced(folder):
    done = kernelrig("run", "--op", "FILL", "--cases", 1, out=Path(folder))
    assert (done.status, len(done.cases)) == (0, 1)
    assert not list(Path(folder).glob("failures/*"))


def test_its_case_folders_are_replaced():
    assert kernelrig("vectors", "cases", "--suite", "suite.yaml").status == 0
