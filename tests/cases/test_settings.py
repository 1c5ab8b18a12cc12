"""--set fixes a choice, and a target's `supports` narrows what is drawn."""

import pytest

from rig import kernelrig, planted, write_yaml

_FAST_PATH = {"  KR_ENSURE(kr_takes(node, 1, 1));": "  KR_ENSURE(node->inputs[0]->rank == 2);"}


def test_a_choice_is_fixed_beyond_its_range_and_the_rest_are_drawn(out):
    settings = "--set", "out_channels=300", "--set", " Padding = SAME"
    done = kernelrig("run", "--op", "CONV_2D", "--dtype", "int8", *settings, out=out)
    assert done.status == 0 and len(done.cases) == 16
    params = [case["params"] for case in done.cases]
    assert {(each["out_channels"], each["padding"]) for each in params} == {(300, "same")}
    assert len({each["width"] for each in params}) > 3
    assert all("+" in case["id"] for case in done.cases)
    assert all(case["sizes"][0] >= 300 for case in done.cases if case["verdict"] == "exact")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["out_channels"], "NAME=VALUE"),
        (["out_channels==3"], "NAME=VALUE"),
        (["out_chanels=3"], "did you mean out_channels?"),
        (["padding=saem"], "same"),
        (["out_channels=0"], "no case can have"),
        (["out_channels=99999999999"], "over the limit"),
        (["batch=2", "batch=3"], "twice"),
    ],
)
def test_a_bad_setting_is_refused(settings, message, out):
    done = kernelrig("run", "--op", "CONV_2D", *(f"--set={each}" for each in settings), out=out)
    assert done.status == 2 and message in done.output


def test_cases_are_drawn_inside_what_a_target_supports(tmp_path, out):
    keys = {"supports": {"softmax": "dtype == 'int8' and output_type == 'int8' and rank == 2"}}
    selection = "--op", "SOFTMAX", "--cases", 20
    plain = kernelrig("run", "-t", planted(tmp_path, "softmax.c", _FAST_PATH), *selection, out=out)
    assert plain.status == 1
    target = planted(tmp_path, "softmax.c", _FAST_PATH, **keys)
    done = kernelrig("run", "-t", target, *selection, out=out)
    assert done.status == 0 and done.verdicts == {"exact": 20}
    assert "only where the target `supports` it" in done.output and "% of its" in done.output


def test_a_condition_that_nothing_meets_is_no_pass(tmp_path, out):
    supports = {"FILL": "rank > 1 and rank < 2"}
    target = write_yaml(tmp_path / "t.yaml", extends="sim-m4", supports=supports)
    assert kernelrig("run", "-t", target, "--op", "FILL", out=out).status == 3


@pytest.mark.parametrize(
    ("supports", "message"),
    [({"FIL": "true"}, "did you mean FILL?"), ({"FILL": "rnak > 1"}, "did you mean rank?")],
)
def test_a_typo_under_supports_is_refused(supports, message, tmp_path, out):
    target = write_yaml(tmp_path / "t.yaml", extends="sim-m4", supports=supports)
    done = kernelrig("run", "-t", target, out=out)
    assert done.status == 2 and message in done.output and "`supports`" in done.output


def test_an_operator_that_the_target_lacks_is_not_drawn(tmp_path, out):
    target = write_yaml(tmp_path / "t.yaml", extends="sim-m4", operators=["FILL"])
    done = kernelrig("run", "-t", target, "--cases", 50, out=out)
    others = [case["op"] for case in done.cases if case["op"] not in ("FILL", "MEMORY_HELPERS")]
    assert done.status == 0 and len(others) == len(set(others)) > 100
