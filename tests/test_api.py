import json

import numpy as np
import pytest

from kernelrig.api import InputError, Node, Rig, RigError, Tensor, suite_cases
from kernelrig.tflite import Graph
from kernelrig.tflite.write import write_model
from rig import planted, write_yaml

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def padding(x, left):
    amounts = Tensor("int32", (2, 2), data=np.array([[0, 0], [left, 1]], np.int32))
    padded = Tensor(x.type, (2, x.shape[1] + left + 1))
    return Node("MIRROR_PAD", (x, amounts), (padded,), {"mode": 0})


def pad(left, dtype="float32"):
    return padding(Tensor(dtype, (2, 3)), left)


@pytest.fixture(scope="module")
def wrong_on_the_left(tmp_path_factory):
    edits = {"at = -1 - at + skip": "at = -1 - at + skip * (axis != 1)"}
    return planted(tmp_path_factory.mktemp("target"), "mirror_pad.c", edits, extends="qemu-m4")


def test_a_node_is_checked_on_given_or_seeded_inputs(wrong_on_the_left, out):
    with Rig(wrong_on_the_left, out=out, commit="abc") as rig:
        assert [each.verdict for each in rig.check(pad(0))] == ["exact"]
        rig.check(pad(1), np.ones_like(X))
        with pytest.raises(AssertionError, match=r"first at \[0, 0\]: expected 1.0 .* got 0.0"):
            rig.check(pad(1), X)
        with pytest.raises(AssertionError, match=r"skipped(.|\n)*has no int16"):
            rig.check(pad(0, "int16"))
        with pytest.raises(InputError, match="the shape is wrong"):
            rig.check(pad(0), X.T)
        with pytest.raises(InputError, match="no reference for Mine"):
            rig.check(Node("Mine", pad(0).inputs, pad(0).outputs))
    results = json.loads((out / "results.json").read_text())
    assert len({each["id"] for each in results["cases"]}) == 4
    assert (results["run"]["commit"], len(results["findings"])) == ("abc", 1)
    (report,) = out.glob("failures/*/report.md")
    assert f" -t {wrong_on_the_left}\n" in report.read_text()
    with pytest.raises(InputError, match="closed"):
        rig.check(pad(0))


def test_a_model_names_its_wrong_layer(wrong_on_the_left, tmp_path):
    first = pad(0)
    second = padding(first.output, 2)
    path = tmp_path / "two.tflite"
    path.write_bytes(write_model(Graph((first, second), first.inputs[:1], second.outputs)))
    with Rig(wrong_on_the_left) as rig:
        found = [(each.layer, each.verdict) for each in rig.run(path, X)]
        assert found == [(0, "exact"), (1, "mismatch"), (None, "mismatch")]
        with pytest.raises(AssertionError, match="layer-01"):
            rig.check(path)


def test_a_suites_cases_run_one_by_one(tmp_path):
    suite = write_yaml(tmp_path / "suite.yaml", ops="FILL", cases=3)
    with Rig("qemu-m4") as rig:
        ids = [rig.check(case)[0].id for case in suite_cases(suite)]
    assert ids == [f"FILL-s0-000{n}" for n in range(3)]


def test_a_dead_target_is_the_rigs_error_every_time(tmp_path):
    with Rig(write_yaml(tmp_path / "dead.yaml", extends="qemu-m4", emulator="./absent")) as rig:
        for _ in range(2):
            with pytest.raises(RigError, match="was not found"):
                rig.check(pad(0))
