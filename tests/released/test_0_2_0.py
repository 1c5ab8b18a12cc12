"""What release 0.2.0 stored still opens, whole.

Its folder here is as it wrote it, but for the paths of sources in the profile, and is never edited.
"""

import json
import shutil
from pathlib import Path

import pytest

from made_runs import page_data, query
from rig import kernelrig


@pytest.fixture(autouse=True)
def release(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "0.2.0", tmp_path / "release"))


def keys_of(value):
    """The path of every key in a JSON document."""
    if isinstance(value, list):
        return {path for each in value for path in keys_of(each)}
    if not isinstance(value, dict):
        return set()
    return {(key, *rest) for key, each in value.items() for rest in keys_of(each) | {()}}


def test_its_bench_reaches_the_dashboard(out):
    assert kernelrig("report", "run", "bench", out=out).status == 0
    assert "28741" in json.dumps(page_data(out / "index.html"))


def test_its_history_takes_a_new_run_that_equals_its_own(out):
    run = "run", "-t", "board.yaml", "--suite", "suite.yaml", "--known", "known.yaml"
    assert kernelrig(*run, "--commit", "c2", "--history", "history.db", out=out).status == 0
    counts = "SELECT revision, count(*) FROM outcomes GROUP BY revision"
    assert query("history.db", counts) == [("c1", 3), ("c2", 3)]
    assert kernelrig("compare", "run", out).status == 0


def test_its_bench_folder_is_replaced_and_its_markdown_kept():
    before, notes = json.loads(Path("bench/bench.json").read_bytes()), Path("bench/bench.md")
    notes.write_text(text := notes.read_text() + "\nMy notes.\n")
    bench = "bench", "-t", "qemu-m4", "-t", "board.yaml", "--op", "FILL", "--cases", 1
    assert kernelrig(*bench, "--commit", "c2", out=Path("bench")).status == 0
    assert keys_of(before) <= keys_of(json.loads(Path("bench/bench.json").read_bytes()))
    assert [each.read_text() for each in Path("bench").glob("bench-*.md")] == [text]


def test_its_profile_is_replaced_by_one_with_the_same_keys():
    before, (case,) = Path("profile/profile.json").read_bytes(), Path("bench/bench-cases").iterdir()
    profile = "profile", case, "-t", "board.yaml", "--commit", "c2"
    assert kernelrig(*profile, out=Path("profile")).status == 0
    after = Path("profile/profile.json").read_bytes()
    assert before != after and keys_of(json.loads(before)) <= keys_of(json.loads(after))
