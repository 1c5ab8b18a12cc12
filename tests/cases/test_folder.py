"""Case folders as `vectors` writes them, and as people then damage or edit them."""

import json
import random

import numpy as np
import pytest

from kernelrig.errors import InputError
from kernelrig.tflite.read import read_model
from rig import kernelrig


@pytest.fixture
def folder(tmp_path):
    done = kernelrig("vectors", tmp_path / "v", "--op", "mirror_pad", "--cases", 1)
    assert done.status == 0
    return tmp_path / "v" / "MIRROR_PAD-s0-0000"


def edit_description(folder, **changes):
    path = folder / "case.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_arrays(folder, change):
    arrays = dict(np.load(folder / "data.npz"))
    change(arrays)
    np.savez(folder / "data.npz", **arrays)


def test_a_folder_holds_what_numpy_itself_would_pad(tmp_path):
    kernelrig("vectors", tmp_path, "--op", "MIRROR_PAD", "--cases", 40)
    folders = sorted(tmp_path.iterdir())
    assert len(folders) == 40
    for folder in folders:
        case = json.loads((folder / "case.json").read_text())
        assert (case["format"], case["id"], case["golden"]) == (1, folder.name, "reference")
        params, data = case["params"], np.load(folder / "data.npz")
        widths = [(params[f"before_{i}"], params[f"after_{i}"]) for i in range(params["rank"])]
        for step in range(case["steps"]):
            padded = np.pad(data[f"in_{step}_0"], widths, params["mode"].lower())
            assert padded.dtype.name == case["dtype"]
            assert padded.tobytes() == data[f"out_{step}_0"].tobytes()


@pytest.mark.parametrize("golden", ["reference", "given"])
def test_a_stored_golden_is_what_counts(folder, golden):
    edit_description(folder, golden=golden)
    edit_arrays(folder, lambda arrays: arrays.update(out_0_0=arrays["out_0_0"] ^ 1))
    done = kernelrig("replay", folder)
    assert done.status == 1 and "mismatch" in done.output
    assert ("stored golden is not" in done.output) == (golden == "reference")


def test_a_description_saved_on_windows_reads_the_same(folder):
    path = folder / "case.json"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert kernelrig("replay", folder).status == 0


@pytest.mark.parametrize("name", ["model.tflite", "data.npz", "case.json"])
@pytest.mark.parametrize("kept", [None, 0, 0.5])
def test_a_missing_or_truncated_file_is_named(folder, out, name, kept):
    path = folder / name
    if kept is None:
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    for done in kernelrig("replay", folder), kernelrig("run", "--vectors", folder.parent, out=out):
        assert done.status == 2 and name in done.output


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 2}, "upgrade kernelrig"),
        ({"steps": 3}, "has no array in_"),
        ({"reset_before": [7]}, "names step 7"),
        ({"id": "../elsewhere"}, "`id`"),
    ],
)
def test_a_wrong_description_is_refused(folder, changes, message):
    edit_description(folder, **changes)
    done = kernelrig("replay", folder)
    assert done.status == 2 and message in done.output


def test_a_pickle_is_never_loaded(folder):
    edit_arrays(folder, lambda arrays: arrays.update(in_0_0=np.array([{}], object)))
    done = kernelrig("replay", folder)
    assert done.status == 2 and "data.npz" in done.output


def test_a_damaged_model_is_read_or_refused_in_words(folder):
    model, rng, refused = (folder / "model.tflite").read_bytes(), random.Random(0), 0
    for _ in range(1500):
        damaged = bytearray(model[: rng.choice([len(model), rng.randrange(1, len(model))])])
        for _ in range(rng.randrange(1, 4)):
            damaged[rng.randrange(len(damaged))] = rng.choice([0, 0x7F, 0xFF, rng.randrange(256)])
        try:
            read_model(bytes(damaged), "m.tflite")
        except InputError as error:
            refused += "m.tflite" in str(error)
    assert 500 < refused < 1500
