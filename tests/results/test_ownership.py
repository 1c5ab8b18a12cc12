"""No command replaces a file unless it can show that kernelrig wrote it."""

import json
import shutil

import numpy as np
import pytest

from rig import kernelrig, planted
from shape_faults import spoil_conv
from small_models import conv_net, save

FEW = ("--op", "FILL", "--cases", 2)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(folder, *arguments):
    before = contents(folder)
    done = kernelrig(*arguments)
    assert done.status == 2 and "would be lost" in done.output, done.output
    assert "starting" not in done.output and contents(folder) == before


def edit_golden(case):
    arrays = dict(np.load(case / "data.npz"))
    np.savez(case / "data.npz", **{name: each + 1 for name, each in arrays.items()})


def edit_description(case):
    description = json.loads((case / "case.json").read_text())
    (case / "case.json").write_text(json.dumps(description | {"params": {"note": "mine"}}))


def edit_model(case):
    (case / "model.tflite").write_bytes((case / "model.tflite").read_bytes() + b"mine")


EDITS = [edit_golden, edit_description, edit_model]


@pytest.fixture(scope="module")
def failed_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("failed")
    target = planted(folder, "fill.c", {"at = 0;": "at = value->bytes;"})
    return kernelrig("run", "-t", target, *FEW, "--shrink", "20s", out=folder / "out").out


@pytest.mark.parametrize("name", ["results.json", "junit.xml", "report.html", "journal.jsonl"])
def test_run_keeps_a_foreign_file_of_one_of_its_names(out, name):
    out.mkdir()
    (out / name).write_text('{"format": 1, "mine": true}')
    assert_refused(out, "run", *FEW, "--out", out)


def test_run_keeps_cases_that_the_user_stored_under_failures(out):
    kernelrig("vectors", out / "failures", *FEW)
    assert_refused(out, "run", *FEW, "--out", out)


@pytest.mark.parametrize(
    "edit",
    [
        *EDITS,
        lambda case: (case / "notes.txt").write_text("mine"),
        lambda case: (case / "report.md").write_text((case / "report.md").read_text() + "mine"),
        lambda case: shutil.copytree(case, case.with_name("kept")),
    ],
)
def test_run_keeps_a_failure_that_was_worked_on(failed_run, out, edit):
    shutil.copytree(failed_run, out)
    edit(next(out.glob("failures/*smallest*")))
    assert_refused(out, "run", *FEW, "--out", out)


def test_run_replaces_its_own_files_and_leaves_the_rest(failed_run, out):
    shutil.copytree(failed_run, out)
    (out / "failures" / "photos").mkdir()
    (out / "failures" / "photos" / "board.jpg").write_text("mine")
    assert kernelrig("run", *FEW, out=out).status == 0
    assert [path.name for path in out.glob("failures/**/*")] == ["photos", "board.jpg"]


@pytest.mark.parametrize("edit", EDITS)
def test_vectors_keeps_an_edited_case(out, edit):
    assert [kernelrig("vectors", out, *FEW).status for _ in range(2)] == [0, 0]
    shutil.rmtree(out / "FILL-s0-0000")
    edit(out / "FILL-s0-0001")
    assert_refused(out, "vectors", out, *FEW)


@pytest.mark.parametrize("edit", EDITS)
def test_vectors_keeps_an_edited_case_of_the_first_release(out, edit, request):
    released = request.path.parents[1] / "released" / "0.1.0"
    shutil.copytree(released / "cases", out)
    edit(out / "FILL-s5-0001")
    assert_refused(out, "vectors", out, "--suite", released / "suite.yaml")


def test_export_keeps_an_edited_layer(tmp_path, out):
    model, cases = save(tmp_path / "net.tflite", conv_net()), tmp_path / "cases"
    target = planted(tmp_path, "conv.c", spoil_conv("true"), extends="native")
    arguments = "model", model, "-t", target, "--export", cases, "--out", out
    assert [kernelrig(*arguments).status for _ in range(2)] == [1, 1]
    edit_golden(min(cases.rglob("case.json")).parent)
    assert_refused(tmp_path, *arguments)


@pytest.mark.parametrize("name", ["index.html", "README.md"])
def test_report_and_compare_replace_only_their_own_page(failed_run, out, name):
    arguments = {
        "index.html": ("report", failed_run, "--out", out),
        "README.md": ("compare", failed_run, failed_run, "--markdown", out / name),
    }[name]
    assert [kernelrig(*arguments).status for _ in range(2)] == [0, 0]
    (out / name).write_text("<!doctype html><title>My site</title>")
    assert_refused(out, *arguments)
