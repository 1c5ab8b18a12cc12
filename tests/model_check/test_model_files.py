import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from kernelrig.model_check.files.inputs import read_inputs
from kernelrig.tflite import Graph, Node, Tensor
from kernelrig.tflite.read import MAX_MODEL_BYTES
from rig import kernelrig
from small_models import conv_net, image, save


def refusal(path, *options):
    done = kernelrig("model", path, "-t", "native", *options, out=path.parent / "out")
    assert done.status == 2, done.output
    assert not done.out.exists()
    return done.output


def one_node(op, x, y, *others):
    return Graph((Node(op, (x, *others), (y,)),), (x, *others), (y,))


def floats(*shape):
    return Tensor("float32", shape)


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (one_node("ethos-u", floats(2), floats(2)), "compiled for an NPU"),
        (one_node("edgetpu-custom-op", floats(2), floats(2)), "compiled for an NPU"),
        (one_node("ABS", floats(-1, 2), floats(-1, 2)), "depends on run-time values"),
        (one_node("WHERE", floats(4), Tensor("int64", (1, 1))), "depends on run-time values"),
        (
            one_node("PAD", floats(3), floats(1), Tensor("int32", (1, 2))),
            "depends on run-time values",
        ),
        (one_node("ABS", floats(65536, 65537), floats(65536, 65537)), "over the limit"),
        (one_node("ABS", Tensor("string", (1,)), floats(1)), "type string"),
        (replace(one_node("ABS", floats(2), floats(2)), inputs=()), "nothing has written"),
        (Graph((), (), ()), "has no layer"),
    ],
)
def test_a_model_that_cannot_run_is_refused_with_the_cause(graph, cause, tmp_path):
    assert cause in refusal(save(tmp_path / "m.tflite", graph))


def test_a_shape_that_the_converter_left_open_is_refused_but_an_open_batch_is_not(tmp_path, out):
    def opened(*numbers):
        def edit(model):
            for number in numbers:
                tensor = model.subgraphs[0].tensors[number]
                tensor.shapeSignature = [-1, *tensor.shape[1:]]

        return edit

    graph = one_node("RESHAPE", floats(1, 6), floats(1, 2, 3), Tensor("int32", (3,)))
    assert "depends on run-time values" in refusal(save(tmp_path / "m.tflite", graph, opened(2)))
    path = save(tmp_path / "m.tflite", graph, opened(0, 2))
    assert kernelrig("model", path, "-t", "tflm-host", out=out).status == 0


def test_a_file_that_is_no_whole_model_is_refused(tmp_path):
    path = save(tmp_path / "m.tflite", conv_net())
    data = path.read_bytes()
    for length in range(8, len(data) - 16, 199):
        path.write_bytes(data[:length])
        assert "truncated or corrupt" in refusal(path)
    path.write_text("unsigned char model[] = {0x1c, 0x00};")
    assert "is not a .tflite model" in refusal(path)
    with path.open("wb") as file:
        file.truncate(MAX_MODEL_BYTES + 1)
    assert "over the limit" in refusal(path)
    assert "there is no file" in refusal(tmp_path / "other.tflite")


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (image().astype(np.float32), "the type is wrong; quantise it as round(x / 0.05"),
        (image().astype(np.uint8), "128 taken off"),
        (image().astype(np.int64), ".astype('int8')"),
        (image().transpose(0, 3, 1, 2), "int8[1, 3, 6, 6] where the model has int8[1, 6, 6, 3]"),
        (image().ravel(), "the shape is wrong"),
        (image(steps=(0,)), "the shape is wrong"),
    ],
)
def test_an_input_of_the_wrong_shape_or_type_is_refused(array, cause, tmp_path):
    np.save(tmp_path / "x.npy", array)
    assert cause in refusal(save(tmp_path / "m.tflite", conv_net()), "--input", tmp_path / "x.npy")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_is_unpickled_and_a_broken_array_is_refused(tmp_path):
    net, trap = save(tmp_path / "m.tflite", conv_net()), Trap(tmp_path / "sprung")
    np.save(tmp_path / "objects.npy", np.array([trap]))
    np.savez(tmp_path / "objects.npz", np.array([trap]))
    (tmp_path / "pickle.npy").write_bytes(pickle.dumps(trap))
    np.save(tmp_path / "short.npy", image())
    (tmp_path / "short.npy").write_bytes((tmp_path / "short.npy").read_bytes()[:-5])
    (tmp_path / "empty.npy").touch()
    with (tmp_path / "huge.npy").open("wb") as file:
        header = {"descr": "|i1", "fortran_order": False, "shape": (1 << 50,)}
        np.lib.format.write_array_header_1_0(file, header)
    for path in tmp_path.glob("*.np?"):
        assert path.name in refusal(net, "--input", path)
    assert not trap.path.exists()


def test_inputs_may_come_in_every_usual_form(tmp_path):
    a, b = (Tensor("int16", (1, 2), name=name) for name in "ab")
    graph = one_node("ADD", a, Tensor("int16", (1, 2)), b)
    first, second = np.int16([[[1, 2]], [[3, 4]]]), np.int16([[[5, 6]], [[7, 8]]])
    np.save(tmp_path / "a.npy", first.astype(">i2"))
    np.save(tmp_path / "b.npy", np.asfortranarray(second[:, 0]))
    np.savez(tmp_path / "named.npz", b=second, a=first)
    np.savez_compressed(tmp_path / "ordered.npz", first, second)
    np.savez(
        tmp_path / "case.npz", in_0_0=first[0], in_0_1=second[0], in_1_0=first[1], in_1_1=second[1]
    )
    for names in (["a.npy", "b.npy"], ["named.npz"], ["ordered.npz"], ["case.npz"]):
        steps = read_inputs([tmp_path / name for name in names], graph)
        assert [[x.tobytes() for x in step] for step in steps] == [
            [first[step].tobytes(), second[step].tobytes()] for step in (0, 1)
        ]
    net = save(tmp_path / "m.tflite", graph)
    assert "has 2 inputs" in refusal(net, "--input", tmp_path / "a.npy")
    assert "use those names" in refusal(net, "--input", tmp_path / "named.npz")
