"""The dashboard in Chromium."""

import shutil
from dataclasses import replace

import junitparser
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from kernelrig.cases.select import draw_cases
from kernelrig.cases.suite import load_suite
from kernelrig.judge.verdict import Judgement
from kernelrig.outcome import Exit, Outcome
from kernelrig.results.answer import answer_for
from kernelrig.results.record import RunRecord, TargetRecord
from kernelrig.results.recorder import Recorder
from kernelrig.targets.target import BaseTarget
from made_runs import case, write_run
from rig import kernelrig, planted

HOSTILE = "</script><img src=x onerror=alert(1)>]]>&amp;$data\x1b[2J\x00\u202e"
SPELT = r"</script><img src=x onerror=alert(1)>]]>&amp;$data\x1b[2J\x00\u202e"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """Fails a test whose page logs anything, opens a dialog or asks for another file."""
    page, noise = browser.new_page(), []
    page.set_default_timeout(60_000)
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: noise.append(str(what)))
    page.on("request", lambda each: each.is_navigation_request() or noise.append(each.url))
    yield page
    page.close()
    assert noise == []


@pytest.fixture(scope="module")
def regression(tmp_path_factory):
    """The page of a history alone, whose second commit broke a kernel on one of two targets."""
    root = tmp_path_factory.mktemp("regression")
    edits = {"at = -1 - at + skip": "at = -1 - at + skip * (axis != 1)"}
    for commit, planting in (("good", {}), ("bad", edits)):
        target = planted(root, "mirror_pad.c", planting, extends="qemu-m4", labels={"os": "none"})
        options = "--op", "MIRROR_PAD", "--op", "FILL", "--cases", 40, "--commit", commit
        arguments = "run", "-t", target, "-t", "qemu-m4", *options, "--history", root / "history.db"
        done = kernelrig(*arguments, "--dtype", "int8", "--shrink", "60s", out=root / "run")
    (root / "run").rename(root / "moved")
    kernelrig("report", "--history", root / "history.db", out=root / "site")
    return (root / "site" / "index.html").as_uri(), replace(done, out=root / "moved")


def test_two_clicks_lead_from_the_matrix_to_the_differing_bits(page, regression):
    address, done = regression
    page.goto(address)
    expect(page.locator("aside")).to_contain_text("Newly failingMIRROR_PAD on planted")
    page.locator(".cell.failed").click()
    page.get_by_text("See the bits").first.click()
    expect(page.locator("h1")).to_contain_text("MIRROR_PAD int8 fails")
    expect(page.locator("main")).to_contain_text("Failing since bad; last passed at good")
    arrays = np.load(done.out / done.results["findings"][0]["smallest"] / "on-planted.npz")
    expected, actual = (arrays[f"{name}_0_0"].view(np.uint8) for name in ("expected", "actual"))
    wrong = expected != actual
    assert page.locator(".heat > span:not(.level0)").count() == wrong.sum()
    bits = page.locator(".elements tbody").first.locator("tr").last.locator(".bits > *")
    assert "".join(bits.all_inner_texts()) == f"{actual[wrong][0]:08b}"
    marked = bits.evaluate_all("bits => bits.map(bit => +(bit.tagName == 'MARK')).join('')")
    assert marked == f"{actual[wrong][0] ^ expected[wrong][0]:08b}"


def test_filters_and_cells_have_addresses_and_a_keyboard_reaches_them(page, regression):
    page.goto(regression[0])
    page.keyboard.press("/")
    page.keyboard.type("fill os=none")
    page.reload()
    expect(page.locator(".cell")).to_have_text(["✓40 pass"])
    page.get_by_role("searchbox").fill("")
    for key in ("Tab", "Tab", "Tab", "Tab", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("FILL on qemu-m4")
    page.reload()
    page.locator(".chart").first.press("ArrowLeft")
    expect(page.locator(".readout").first).to_have_text("good 40 pass, 0 fail")


def test_trends_and_two_targets_side_by_side(page, regression):
    address, done = regression
    page.goto(f"{address}#trends")
    expect(page.locator(".chart")).to_have_count(4)
    expect(page.locator(".cross")).to_have_count(1)
    page.get_by_text("Side by side").click()
    row = page.locator("tr", has_text="MIRROR_PAD").last
    expect(row).to_contain_text(f"{done.verdicts['mismatch']} only on A")
    page.goto(f"{address}#pair?a=qemu-m4&b=planted")
    expect(row).to_contain_text(f"{done.verdicts['mismatch']} only on B")
    page.goto(f"{address}#finding?target=gone")
    expect(page.locator("h1")).to_have_text("Not here")


def test_the_theme_follows_the_system_and_the_button(page, regression):
    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0])

    page.goto(regression[0])
    assert brightness() > 200
    page.emulate_media(color_scheme="dark")
    assert brightness() < 50
    page.get_by_role("button").click()
    assert brightness() > 200


def test_a_dead_board_did_not_run_and_has_not_lost_its_cases(page, tmp_path):
    write_run(tmp_path / "runs/1", [case(1)], "a")
    write_run(tmp_path / "runs/2", [], "b", [{"name": "board", "kind": "x", "problems": ["mute"]}])
    kernelrig("report", tmp_path / "runs", out=tmp_path)
    page.goto((tmp_path / "index.html").as_uri())
    expect(page.locator("h1")).to_contain_text("1 target did not run")
    expect(page.locator(".cell")).to_have_text(["!did not run"])
    expect(page.locator("aside")).not_to_contain_text("No longer run")


def test_hostile_logs_and_names_stay_text_in_the_page_and_in_junit(page, out):
    recorder = Recorder(RunRecord("model", {"model": HOSTILE}, HOSTILE), {}, out)
    labels = {"__proto__": HOSTILE}
    recorder.describe(TargetRecord("board", "port", labels, engine=HOSTILE, notes=(HOSTILE,)))
    layer = replace(next(draw_cases(load_suite("smoke"))), op=HOSTILE, params={HOSTILE: HOSTILE})
    layer = replace(layer, stored_outputs=())
    crash = Judgement("crash", Exit(HOSTILE)), Outcome(log=HOSTILE)
    answer = answer_for(BaseTarget(name="board", kind="port"), layer, *crash, strict=False)
    recorder.add(answer._replace(result=replace(answer.result, layer=0, tensor=HOSTILE)))
    recorder.complain("board", [f"{HOSTILE}\n\t'\""])
    recorder.finish(True)

    page.goto((out / "report.html").as_uri())
    for link in ("text=Targets", "text=Overview", ".cell", "text=Models", "td a"):
        page.locator(link).first.click()
        expect(page.locator("main")).to_contain_text(SPELT)
        assert page.locator("img").count() == 0
    expect(page.locator("pre").last).to_have_text(SPELT)

    (suite,) = junitparser.JUnitXml.fromfile(str(out / "junit.xml"))
    crashed, problem = suite
    assert (suite.tests, suite.failures, suite.errors) == (2, 1, 1)
    assert (crashed.classname, crashed.system_out) == (f"board.{SPELT}", SPELT)
    assert crashed.result[0].message == f"crash: {SPELT}"
    assert problem.result[0].message == f"{SPELT}\n\t'\""
