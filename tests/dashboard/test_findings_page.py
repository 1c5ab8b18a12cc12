"""What the dashboard says of findings, in Chromium."""

import pytest
from playwright.sync_api import expect

from dashboards import open_runs
from made_runs import case, finding, write_run
from rig import kernelrig


def numbered(failing, op="ADD"):
    return [
        case(
            f"{op}{n}", "crash" if n in failing else "exact", op=op, id=f"{op}-{n}", params={"n": n}
        )
        for n in range(6)
    ]


def test_a_findings_address_outlives_its_condition_and_its_first_case(page, tmp_path):
    write_run(tmp_path / "runs/1", numbered([4, 5]), "a", findings=[finding(4, "n > 3")])
    open_runs(page, tmp_path)
    page.locator("aside").get_by_text("fails when").click()
    address = "#" + page.url.partition("#")[2]
    write_run(tmp_path / "runs/2", numbered([3, 4, 5]), "b", findings=[finding(3, "n >= 3")])
    open_runs(page, tmp_path, address)
    expect(page.locator("h1")).to_have_text("ADD int8 fails when n >= 3")
    expect(page.locator("main")).to_contain_text("first run at a; 1 more since b")
    write_run(tmp_path / "runs/3", numbered([]), "c")
    open_runs(page, tmp_path, address)
    expect(page.locator("main")).to_contain_text("ADD-4 is not among the failures")


def test_an_old_bug_is_not_news_when_another_arrives(page, tmp_path):
    old, new = finding(4, "n > 3"), finding(0, "n == 0")
    for commit, failing, found in ("a", [], []), ("b", [4, 5], [old]), ("c", [0, 4, 5], [old, new]):
        write_run(tmp_path / "runs" / commit, numbered(failing), commit, findings=found)
    open_runs(page, tmp_path)
    fresh, earlier = (page.locator("aside .card").nth(i).locator("li p") for i in (0, 1))
    expect(fresh).to_have_text(["int8 fails when n == 0: 1 case, since c"])
    expect(earlier).to_have_text(["int8 fails when n > 3: 2 cases, since b"])


def test_what_fails_when_first_run_is_news_once_and_never_said_to_have_passed(page, tmp_path):
    runs = tmp_path / "runs"
    write_run(runs / "a", numbered([]), "a")
    write_run(runs / "b/1", [*numbered([4]), case(1, "crash", "other", "MUL")], "b")
    write_run(runs / "b/2", [case("layer", "mismatch", layer=0)], "b", model="m.tflite")
    assert "Newly failing (3)" in kernelrig("compare", runs / "a", runs / "b").output
    open_runs(page, tmp_path)
    expect(page.locator("h1")).to_contain_text("3 failures, all new")
    expect(page.locator(".break")).to_have_text(
        ["ADD broke at b; it last passed at a", "MUL, m.tflite failed when first run, at b"]
    )
    expect(page.locator("aside")).not_to_contain_text("From earlier")
    write_run(runs / "c", numbered([4]), "c")
    open_runs(page, tmp_path)
    expect(page.locator("h1")).to_have_text("✕3 failures")


@pytest.mark.parametrize(
    ("condition", "fields", "words"),
    [
        (None, {}, "fails"),
        ("n > 3", {"depends_on_values": True}, "fails when n > 3, depending on the values"),
        ("true", {"earlier_cases": 1, "reproduces": False}, "fails only after an earlier case"),
        ("true", {"reproduces": False}, "fails, but not when the case is run again"),
    ],
)
def test_a_finding_claims_no_more_than_it_knows(page, tmp_path, condition, fields, words):
    write_run(tmp_path / "runs/1", numbered([4, 5]), findings=[finding(4, condition, **fields)])
    open_runs(page, tmp_path)
    expect(page.locator("aside li p")).to_have_text([f"int8 {words}: 2 cases"])


def test_the_sanitizers_findings_hide_none_of_a_plain_runs(page, tmp_path):
    wrong = finding(3, "n == 3", upstream="An old bug.")
    write_run(tmp_path / "runs/1", numbered([3]), "a", findings=[wrong])
    cases = [each | {"verdict": "memory"} if each["failed"] else each for each in numbered([3, 4])]
    stray = finding(3, "n >= 3", verdict="memory", inside=9)
    write_run(tmp_path / "runs/2", cases, "a", findings=[stray], sanitize=True)
    open_runs(page, tmp_path)
    expect(page.locator("aside li p")).to_have_text(
        ["int8 fails when n >= 3: 1 case", "int8 fails when n == 3: 1 case; known upstream"]
    )
    for condition in "n >= 3", "n == 3":
        page.locator("aside").get_by_text(condition).click()
        expect(page.locator("h1")).to_have_text(f"ADD int8 fails when {condition}")
        page.go_back()
    page.locator(".cell.failed").click()
    expect(page.locator(".lead")).to_have_count(2)
    expect(page.locator("main")).not_to_contain_text("passed in another")


def test_a_cause_shows_its_suspects_in_every_operator_that_it_fails(page, tmp_path):
    also = {"op": "MUL", "dtypes": ["int8"], "failed": 2, "first": "MUL-0", "where": "n < 2"}
    suspect = {"function": "requantise", "file": "src/fixed.h", "line": 41}
    found = finding(4, "n > 3", also=[also], suspects=[suspect], remarks=["Only with a bias."])
    hangs = [case(n, "hang", op="MUL", params={"n": n}, explanation="no reply") for n in (0, 1)]
    found["verdicts"] = ["crash", "hang"]
    write_run(tmp_path / "runs/1", numbered([4, 5]) + hangs, findings=[found])
    open_runs(page, tmp_path, "#cell?target=board&op=MUL")
    expect(page.locator(".lead")).to_contain_text(["hang fails through the bug of ADD, when n < 2"])
    expect(page.locator(".lead")).to_contain_text("no reply")
    expect(page.locator(".lead")).to_contain_text("fixed.h:41 in requantise")
    page.locator(".lead").click()
    expect(page.locator(".suspects li")).to_contain_text(["fixed.h:41 in requantise"])
    expect(page.locator("aside")).to_contain_text("Only with a bias.")
    expect(page.locator("aside")).to_contain_text("MUL2 cases, when n < 2")


def test_a_model_that_failed_on_one_input_is_shown_first(page, tmp_path):
    write_run(tmp_path / "runs/1", [case(1, "mismatch", layer=0)], "a", model="m.tflite", seed=1)
    write_run(tmp_path / "runs/2", [case(2, layer=0)], "b", model="m.tflite", seed=2)
    open_runs(page, tmp_path)
    expect(page.locator("h1")).to_contain_text("1 earlier failure not checked again")
    page.get_by_role("link", name="Models").click()
    expect(page.locator("table").first).to_contain_text("mismatch")
    expect(page.locator("table").last).to_contain_text("seed 2")
