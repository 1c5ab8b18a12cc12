import pytest

from kernelrig.cases.draw import draw_case
from kernelrig.ops.registry import load_operators
from rig import kernelrig, planted

THREE_VALUES = {
    "  uint8_t *to = output->data;\n": """  uint8_t *to = output->data;
  const volatile int32_t *number = value->data, *dims = output->dims;
  if (value->type == KR_INT32 && output->rank == 2)
    if (*number == 1234)
      if (dims[0] == 77)
        if (dims[1] == 3) return false;
"""
}


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    target = planted(folder, "fill.c", THREE_VALUES, extends="qemu-m4", operators="FILL")
    run = "run", "-t", target, "--op", "FILL", "--coverage"
    return target, kernelrig(*run, "--for", "15s", "-j", 1, out=folder / "out")


def test_it_finds_what_no_drawn_case_has_and_each_failure_replays(searched):
    target, done = searched
    failures = [case for case in done.cases if case["failed"]]
    assert done.status == 1 and all(case["params"]["varied"] for case in failures)
    assert {case["id"] for case in failures} == {f.name for f in (done.out / "failures").iterdir()}
    assert len({case["id"] for case in done.cases}) == len(done.cases)
    assert kernelrig("replay", done.out / "failures" / failures[-1]["id"], "-t", target).status == 1


def test_the_corpus_is_small_and_has_the_same_coverage(searched, out):
    target, done = searched
    again = kernelrig("run", "-t", target, "--vectors", done.out / "corpus", "--coverage", out=out)
    assert len(again.cases) < 50 < len(done.cases)
    assert (out / "coverage.info").read_text() == (done.out / "coverage.info").read_text()


def test_varied_cases_keep_to_the_selection_and_blame_no_sound_kernel(out):
    selection = "--dtype", "int8", "--where", "invokes == 1"
    done = kernelrig("run", "-t", "qemu-m4", *selection, "--for", "6s", "--coverage", out=out)
    assert done.status == 0, done.output
    varied = [case for case in done.cases if "varied" in case["params"]]
    assert len(varied) > len(done.cases) / 4
    assert {(case["dtype"], case["params"]["invokes"]) for case in varied} == {("int8", 1)}


def test_only_a_searchs_own_corpus_is_replaced(out):
    search = "run", "--op", "FILL", "--for", "1s", "--coverage"
    kernelrig("vectors", "--op", "FILL", "--cases", 1, out / "corpus")
    assert kernelrig(*search, out=out).status == 2
    (out / "corpus").rename(out / "mine")
    assert kernelrig(*search, out=out).status == kernelrig(*search, out=out).status == 0
    kept = sorted((out / "corpus").iterdir())
    assert kernelrig("run", "--vectors", out / "corpus", out=out).status == 0
    (kept[0] / "notes.txt").write_text("mine")
    assert kernelrig(*search, out=out).status == 2 and sorted((out / "corpus").iterdir()) == kept


def test_an_edit_changes_its_values_and_no_others():
    def drawn(**edits):
        given = {"dtype": "int8", "rank": 1, "depth": 9, **edits}
        case, _ = draw_case(
            load_operators(), "ABS", (0, 0), given={**given, "input_values": "uniform"}
        )
        return case.draft.inputs[0][0].tolist()

    assert drawn(input_edits="0=42 -1=255") == [42, *drawn()[1:-1], -1]
