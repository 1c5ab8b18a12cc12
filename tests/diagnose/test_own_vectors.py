"""Case folders made with NumPy and json alone, as a user would."""

import json

import numpy as np
import pytest

from rig import kernelrig
from small_models import conv_net, image, on_tflm, save


def make(folder, seed, spoil=0, **keys):
    folder.mkdir(parents=True)
    golden = on_tflm(save(folder / "model.tflite", conv_net()), image(seed))
    golden[..., -1] += spoil
    np.savez_compressed(folder / "data.npz", in_0_0=image(seed), out_0_0=golden)
    description = {"format": 1, "id": folder.name, "op": "my net", "dtype": "int8", "steps": 1}
    text = json.dumps(description | keys, indent=1).replace("\n", "\r\n")
    (folder / "case.json").write_bytes(text.encode("utf-8-sig"))


def test_a_users_goldens_are_used_as_they_are_and_failures_are_grouped(tmp_path, out):
    for i in range(16):
        params = {"Camera": "left" if i % 2 else "right", "take no.": i}
        make(tmp_path / "mine" / "nested" / f"frame {i}", i, spoil=i % 2, params=params)
    done = kernelrig(
        "run", "-t", "native", "--vectors", tmp_path / "mine", "--shrink", "9m", out=out
    )
    assert (done.status, done.verdicts) == (1, {"exact": 8, "mismatch": 8})
    (finding,) = done.results["findings"]
    assert (
        finding["summary"]
        == "my net int8 fails when camera == 'left' (8 of 8; 0 of 8 otherwise; not tested)"
    )
    assert "only the last channel, all off by one (too low)" in finding["explanation"]
    # No smaller case has the user's goldens, and no entry can name such an operator.
    assert not {"smallest", "entry"} & finding.keys()


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"input": image()}, "has no array in_0_0"),
        ({"in_0_0": image(), "out_0_0": np.zeros((1, 6, 6, 5))}, "out_0_0 is float64"),
    ],
)
def test_a_users_slip_is_named(arrays, cause, tmp_path, out):
    make(tmp_path / "mine" / "one", 0)
    np.savez(tmp_path / "mine" / "one" / "data.npz", **arrays)
    done = kernelrig("run", "-t", "native", "--vectors", tmp_path / "mine", out=out)
    assert (done.status, cause in done.output) == (2, True)


def test_our_own_stored_cases_shrink_like_drawn_ones(tmp_path, out):
    selection = "--op", "SPACE_TO_BATCH_ND", "--where", "padded and channels > 2", "--cases", 1
    kernelrig("vectors", tmp_path / "ours", *selection)
    done = kernelrig(
        "run", "-t", "tflm-host", "--vectors", tmp_path / "ours", "--shrink", "9m", out=out
    )
    assert " input elements to 1 in " in done.results["findings"][0]["shrunk"]
