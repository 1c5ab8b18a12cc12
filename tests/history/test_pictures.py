import json

import numpy as np
import pytest

from kernelrig.history.pictures import picture, read_evidence
from kernelrig.judge.compare import Difference


def pictured(expected, actual):
    return picture(Difference(0, 0, expected, actual, np.asarray(expected != actual)))


def test_a_worked_example():
    expected = np.arange(12, dtype=np.int8).reshape(2, 2, 3)
    actual = expected.copy()
    actual[1, 0, 2], actual[1, 1, 2] = -128, 12
    found = pictured(expected, actual)
    assert found["map"] == ["000000", "004001"]
    assert found["axes"] == ["01", "11", "001"]
    assert found["elements"] == [[8, "8", "08", "-128", "80"], [11, "11", "0b", "12", "0c"]]
    assert found["largest"] == "136"


@pytest.mark.parametrize("shape", [(), (1,), (100_003,), (1, 96, 96, 8), (5001, 1), (1, 1, 777)])
def test_a_lone_difference_shows_in_any_shape_and_the_picture_stays_small(shape):
    expected = np.zeros(shape, np.float32)
    actual = expected.copy()
    actual.flat[-1] = np.inf
    found = pictured(expected, actual)
    assert "".join(found["map"]).replace("0", "") == "4"
    assert "4" in found["map"][-1]
    assert found["elements"] == [[expected.size - 1, "0.0", "00000000", "inf", "7f800000"]]
    assert len(json.dumps(found, allow_nan=False)) < 5000


def test_integers_too_large_for_a_float_still_differ():
    found = pictured(np.array([2**62], np.int64), np.array([2**62 + 1], np.int64))
    assert (found["map"], found["largest"]) == (["4"], "1")


def test_a_folder_outside_the_run_is_not_read(tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "case.json").write_text("not for this run")
    (tmp_path / "run").mkdir()
    assert read_evidence(tmp_path / "run", "../other", "board") is None
