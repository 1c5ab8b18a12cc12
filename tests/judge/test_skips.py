"""A skip never hides a failure, and the summary says why each case was skipped."""

import re

import pytest

from rig import ROOT, kernelrig, planted, write_yaml

EXAMPLE = ROOT / "examples" / "optimised_kernel"
DENSE = ("--op", "FULLY_CONNECTED", "--dtype", "int8", "--cases", 40)
ASKING = """
static bool prepare(kr_node *node) {
  if (!kr_prepare_dense(node)) return false;
  const int32_t depth = kr_dense_of(node).depth, units = kr_dense_of(node).units;
  kr_request_scratch(node, (size_t)(%s));
  return true;
}

KR_KERNEL"""


def example_asking_for(folder, scratch, extends):
    code = (EXAMPLE / "fully_connected_dsp.c").read_text().replace("kr_prepare_dense", "prepare")
    asking = code.replace("KR_KERNEL", ASKING % scratch)
    (folder / "dense.c").write_text(asking)
    keys = {"sources": "dense.c", "operators": "FULLY_CONNECTED"}
    return write_yaml(folder / "t.yaml", extends=extends, **keys)


@pytest.mark.parametrize("extends", ["sim-m4", "qemu-m4"])
def test_a_negative_size_of_scratch_fails_with_both_sizes(tmp_path, out, extends):
    target = example_asking_for(tmp_path, "(depth / 4 * 4 - depth) * 2", extends)
    done = kernelrig("run", "-t", target, *DENSE, "--strict", out=out)
    ran = [case for case in done.cases if case["params"]["weights_type"] == "int8"]
    assert done.status == 1
    assert {(case["params"]["in_channels"] % 4 == 0, case["verdict"]) for case in ran} == {
        (True, "exact"),
        (False, "refused"),
    }
    for case in (each for each in ran if each["failed"]):
        asked = 2**32 - case["params"]["in_channels"] % 4 * 2
        assert f"{asked} bytes" in case["explanation"]
        assert f"tensors take {case['facts']['shortage']['tensors']}," in case["explanation"]


@pytest.mark.parametrize(("scratch", "verdict"), [(20_000, "skipped"), (1_000_000, "refused")])
def test_on_a_small_board_only_a_fair_request_is_skipped(tmp_path, out, scratch, verdict):
    lead = "static bool prepare(kr_node *node) {\n"
    edits = {
        lead: f"{lead}if (node->outputs[0]->type == KR_INT32) kr_request_scratch(node, {scratch});"
    }
    target = planted(tmp_path, "fill.c", edits, extends="qemu-m0", operators="FILL")
    done = kernelrig("run", "-t", target, "--op", "FILL", "--cases", 8, out=out)
    assert {case["verdict"] for case in done.cases if case["dtype"] == "int32"} == {verdict}
    assert done.status == (verdict == "refused")
    assert ("do not fit in the device's memory (FILL)" in done.output) == (verdict == "skipped")


def test_the_summary_counts_each_reason(tmp_path, out):
    keys = {"extends": str(EXAMPLE / "dsp-m4.yaml"), "lacks": "float32"}
    ops = "--op", "FULLY_CONNECTED", "--op", "FILL"
    done = kernelrig("run", "-t", write_yaml(tmp_path / "t.yaml", **keys), *ops, out=out)
    lines = re.findall(r"^  (\d+) (need .*)$", done.output, re.MULTILINE)
    assert sum(int(count) for count, _ in lines) == done.verdicts["skipped"]
    floats = sum(case["dtype"] == "float32" for case in done.cases)
    assert f"  {floats} need float32, which the target's `lacks` rules out" in done.output
    assert "int16, int64, which the kernel's `types` leave out (FULLY_CONNECTED)" in done.output
    assert "an operator that the builtin engine has no kernel for (FILL)" in done.output


@pytest.mark.parametrize(
    ("edits", "keys"),
    [
        ({"KR_LINEAR_TYPES": "KR_TYPE_BIT(KR_BOOL)"}, {}),
        ({}, {"lacks": "FULLY_CONNECTED"}),
        ({}, {"operators": "FILL"}),
    ],
    ids=["types", "lacks", "unlinked"],
)
def test_a_users_kernel_that_never_ran_is_no_pass(tmp_path, out, edits, keys):
    planted(tmp_path, "fill.c", {})
    target = planted(tmp_path, "fully_connected.c", edits, sources="*.c", **keys)
    suite = write_yaml(tmp_path / "suite.yaml", ops=["FILL", "FULLY_CONNECTED"], cases=3)
    done = kernelrig("run", "-t", target, "--suite", suite, out=out)
    assert (done.status, done.verdicts) == (3, {"exact": 3, "skipped": 3 if edits else 1})
    assert "nothing was compared for FULLY_CONNECTED" in done.output
    assert kernelrig("run", "-t", target, "--op", "FILL", out=out).status == 0


@pytest.mark.parametrize("source", ["drawn", "vectors"])
def test_a_shard_of_skipped_cases_passes_only_if_another_compares_some(tmp_path, out, source):
    edits = {"KR_LINEAR_TYPES": "KR_TYPE_BIT(KR_INT8) | KR_TYPE_BIT(KR_INT32)"}
    target = planted(tmp_path, "fully_connected.c", edits)
    cases = "--op", "FULLY_CONNECTED", "--cases", 8
    if source == "vectors":
        kernelrig("vectors", tmp_path / "cases", *cases)
        cases = "--vectors", tmp_path / "cases"
    shard = "run", "-t", target, *cases, "--shard", "2/2"
    done = kernelrig(*shard, out=out)
    assert (done.status, done.verdicts) == (0, {"skipped": 4})
    assert (
        "compared no FULLY_CONNECTED: another must" in done.output and "PASSED" not in done.output
    )
    done = kernelrig(*shard, "--dtype", "float32", out=out)
    assert done.status == 3 and "nothing was compared for FULLY_CONNECTED" in done.output


def test_a_record_for_each_of_many_short_channels_is_not_greed(out):
    shape = "--set", "rank=2", "--set", "outer_0=131200", "--set", "frame_size=1"
    done = kernelrig("run", "-t", "tflm-host", "--op", "SignalDelay", *shape, "--cases", 2, out=out)
    assert (done.status, done.verdicts) == (0, {"exact": 2}), done.output
