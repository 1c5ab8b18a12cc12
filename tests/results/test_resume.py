"""Shards, kills and dead boards, on real runs."""

import json
import random
import time

import pytest

from made_runs import page_data, query
from rig import kernelrig, planted, start_kernelrig, write_yaml

SELECTION = "--op", "FILL", "--op", "MIRROR_PAD", "--cases", 61


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    edits = {"at = -1 - at + skip": "at = -1 - at + skip * (axis != 1)"}
    return planted(tmp_path_factory.mktemp("target"), "mirror_pad.c", edits, extends="qemu-m4")


@pytest.fixture(scope="module")
def unbroken(target, tmp_path_factory):
    done = kernelrig("run", "-t", target, *SELECTION, out=tmp_path_factory.mktemp("unbroken"))
    assert done.verdicts.keys() == {"exact", "mismatch"}
    return done


def by_id(cases):
    return sorted(cases, key=lambda each: each["id"])


def test_the_union_of_four_shards_is_the_unsharded_run(target, unbroken, tmp_path):
    shards = [
        kernelrig("run", "-t", target, *SELECTION, "--shard", f"{i}/4", out=tmp_path / f"runs/{i}")
        for i in (3, 1, 4, 2)
    ]
    assert by_id(each for shard in shards for each in shard.cases) == by_id(unbroken.cases)
    assert kernelrig("compare", unbroken.out, tmp_path / "runs", "--threshold", 0).status == 0
    kernelrig("report", tmp_path / "runs", out=tmp_path)
    merged, whole = page_data(tmp_path / "index.html"), page_data(unbroken.out / "report.html")
    assert len(merged["points"]) == 1
    for key in ("op", "verdicts", "cost", "arena", "stack"):
        a, b = ([cell[key] for cell in data["targets"][0]["cells"]] for data in (merged, whole))
        assert a == b


def finished(out):
    journal = out / "journal.jsonl"
    lines = journal.read_bytes().split(b"\n")[:-1] if journal.exists() else []
    return [line for line in lines if b'"verdict"' in line]


def test_kills_at_random_moments_lose_no_case_and_repeat_none(target, unbroken, tmp_path, out):
    history = tmp_path / "history.db"
    arguments = "run", "-t", target, *SELECTION, "--history", history, "--resume"
    kept = []
    # The last kill falls while the run writes its files.
    for moment in [*sorted(random.Random(0).sample(range(1, 110), 3)), 122]:
        run = start_kernelrig(*arguments, "--out", out)
        while len(finished(out)) < moment and run.poll() is None:
            time.sleep(0.002)
        run.kill()
        run.communicate()
        if (out / "journal.jsonl").exists():
            assert finished(out)[: len(kept)] == kept
            kept = finished(out)
            assert kernelrig("compare", unbroken.out, out, "--allow-missing").status == 3
        assert kernelrig("report", out, "--history", history, out=tmp_path).status == 0
    done = kernelrig(*arguments, out=out)
    assert (done.status, done.cases) == (1, unbroken.cases)
    assert done.results["findings"] == unbroken.results["findings"]
    assert {p.name for p in out.glob("failures/*")} == {c["id"] for c in done.cases if c["failed"]}
    assert query(history, "SELECT count(*), count(DISTINCT run) FROM outcomes") == [(122, 1)]
    assert json.loads(query(history, "SELECT record FROM runs")[0][0])["complete"]


def test_a_resumed_run_must_be_the_same_run(target, tmp_path, out):
    def run(*more):
        path = write_yaml(tmp_path / "board.yaml", extends=str(more[0]))
        return kernelrig("run", "-t", path, "--op", "FILL", "--cases", 2, *more[1:], out=out)

    cases = run(target).cases
    other_seed = run(target, "--resume", "--seed", 1)
    assert (other_seed.status, other_seed.cases) == (2, cases)
    assert "its `seed` was 0 and is now 1" in other_seed.output
    other_firmware = run("qemu-m4", "--resume")
    assert (other_firmware.status, other_firmware.cases) == (2, cases)
    assert "board has changed" in other_firmware.output


def test_a_dead_board_did_not_run_and_the_others_finish(target, tmp_path, out):
    dead = write_yaml(tmp_path / "dead.yaml", extends="qemu-m4", emulator="./absent")
    done = kernelrig("run", "-t", dead, "-t", target, "--op", "FILL", "--cases", 2, out=out)
    assert (done.status, done.verdicts) == (3, {"exact": 2})
    assert [each["ran"] for each in page_data(out / "report.html")["targets"]] == [False, True]
