import json
from dataclasses import replace

import numpy as np
import pytest

from kernelrig.api import Rig
from kernelrig.targets.runner_device import RunnerDevice
from kernelrig.tflite import Graph, Node, Quantisation, Tensor
from kernelrig.tflite.read import read_model
from rig import SHARED_MODELS, kernelrig, needs_models, planted, write_yaml
from shape_faults import spoil_conv
from small_models import conv_net, image, named, save

NATIVE = ("-t", "native")
# Layer 2 alone has 6 input channels. The flipped bit is high, so the whole model is wrong too.
IN_LAYER_2 = spoil_conv("op->in_channels == 6 && channel == 3")


@pytest.fixture
def net(tmp_path):
    return save(tmp_path / "secret net.tflite", conv_net(), named)


def by_layer(done):
    return {case.get("layer", "whole"): case["verdict"] for case in done.cases}


def faulty(tmp_path, edits):
    return planted(tmp_path / "fault", "conv.c", edits, extends="native")


def notes(done):
    return "\n".join(done.results["targets"][0]["notes"])


def with_layer(graph, index, **changes):
    nodes = list(graph.nodes)
    nodes[index] = replace(nodes[index], **changes)
    return replace(graph, nodes=tuple(nodes))


@needs_models
def test_every_layer_of_every_public_model_is_exact_on_tflm(out):
    paths = sorted(SHARED_MODELS.rglob("*.tflite"))
    assert len(paths) >= 19
    for path in paths:
        done = kernelrig("model", path, "-t", "tflm-host", out=out)
        layers = range(len(read_model(path.read_bytes(), path).nodes))
        assert (done.status, by_layer(done)) == (0, dict.fromkeys((*layers, "whole"), "exact")), (
            path
        )


@needs_models
@pytest.mark.parametrize("target", ["sim-m4", "qemu-m4"])
def test_a_public_model_is_exact_and_counted_on_an_emulator(target, out):
    done = kernelrig(
        "model", SHARED_MODELS / "micro_speech_quantized.tflite", "-t", target, out=out
    )
    assert (done.status, done.verdicts) == (0, {"exact": 5})
    if target == "qemu-m4":
        assert "instructions" in done.output
        assert str(done.cases[1]["count"]) in done.output


def test_the_one_wrong_layer_is_named(net, tmp_path, out):
    done = kernelrig("model", net, "-t", faulty(tmp_path, IN_LAYER_2), out=out)
    assert done.status == 1
    assert by_layer(done) == {
        0: "exact",
        1: "exact",
        2: "mismatch",
        3: "exact",
        "whole": "mismatch",
    }
    assert "The first wrong layer is layer 2 (CONV_2D, secret_9)." in done.output
    assert done.cases[2]["error"] == 8
    assert "only the last channel" in done.cases[2]["explanation"]


def test_a_reproducer_fails_too_and_holds_nothing_private(net, tmp_path, out):
    target, root = faulty(tmp_path, IN_LAYER_2), tmp_path / "shared"
    np.save(tmp_path / "x.npy", image())
    done = kernelrig(
        "model", net, "-t", target, "--input", tmp_path / "x.npy", "--export", root, out=out
    )
    (folder,) = root.iterdir()
    assert kernelrig("replay", folder, "-t", target).status == 1
    assert kernelrig("replay", folder, "-t", "tflm-host").status == 0
    everything = b"".join(path.read_bytes() for path in folder.iterdir())
    assert b"secret" not in everything
    real_input = np.load(out / "failures" / done.cases[2]["id"] / "data.npz")["in_0_0"]
    _, weights, bias = conv_net().nodes[2].inputs
    for private in (real_input.tobytes(), weights.data.tobytes(), bias.data.tobytes()):
        assert not any(private[i : i + 8] in everything for i in range(0, len(private) - 7, 4))
    made_up = np.load(folder / "data.npz")
    assert abs(np.corrcoef(made_up["in_0_0"].ravel(), real_input.ravel())[0, 1]) < 0.3
    assert len(np.unique(made_up["out_0_0"])) > 20


def test_no_reproducer_is_written_that_does_not_fail(net, tmp_path, out):
    bias = conv_net().nodes[2].inputs[2].data[0]
    target = faulty(tmp_path, spoil_conv(f"*(const int32_t *)op->layer.bias->data == {bias}"))
    done = kernelrig("model", net, "-t", target, "--export", tmp_path / "shared", out=out)
    assert (done.status, (tmp_path / "shared").exists()) == (1, False)
    assert "No reproducer was written" in done.output


def test_layers_that_fail_only_together_are_found_by_bisection(net, tmp_path, out):
    # Layer 2 is wrong only if its input is the very tensor that layer 1 has just written.
    edits = spoil_conv("op->in_channels == 6 && previous == (const void *)op->layer.input")
    edits["static bool eval(kr_node *node) {"] = (
        "static const void *previous;\nstatic bool eval(kr_node *node) {"
    )
    end = "  return true;\n}\n\nKR_KERNEL(CONV_2D)"
    edits[end] = f"previous = op->in_channels == 8 ? op->layer.output : 0; {end}"
    target = faulty(tmp_path, edits)
    done = kernelrig("model", net, "-t", target, out=out)
    assert (done.status, done.verdicts) == (1, {"exact": 4, "mismatch": 1})
    assert "It first goes wrong at layer 2 " in notes(done)
    assert (
        kernelrig("replay", out / "failures" / "secret_net-first-3-layers", "-t", target).status
        == 1
    )


REVERSED = {"for (int32_t i = 0; i < rows->kernel; i++)": "for (int32_t i = rows->kernel; i--;)"}


def test_a_float_model_whose_layers_are_close_is_close(tmp_path, out):
    net, target = save(tmp_path / "float.tflite", conv_net("float32")), faulty(tmp_path, REVERSED)
    done = kernelrig("model", net, "-t", target, out=out)
    assert (done.status, done.verdicts) == (0, {"close": 5})
    assert kernelrig("model", net, "-t", target, "--strict", out=out).status == 1


def test_close_layers_do_not_excuse_a_wrong_whole(tmp_path, out, monkeypatch):
    net, target = save(tmp_path / "float.tflite", conv_net("float32")), faulty(tmp_path, REVERSED)
    run = RunnerDevice.run

    def with_one_more_in_layer_3(case):
        if len(case.graph.nodes) == 4:
            x, weights, bias = case.graph.nodes[3].inputs
            graph = with_layer(
                case.graph, 3, inputs=(x, weights, replace(bias, data=bias.data + 1e-6))
            )
            case = replace(case, stored_model=save(tmp_path / "other.tflite", graph).read_bytes())
        return case

    monkeypatch.setattr(
        RunnerDevice, "run", lambda device, cases: run(device, map(with_one_more_in_layer_3, cases))
    )
    done = kernelrig("model", net, "-t", target, out=out)
    assert (done.status, done.verdicts) == (1, {"close": 4, "mismatch": 1})
    assert "It first goes wrong at layer 3 " in notes(done)


def test_a_layer_without_a_reference_is_unchecked_and_later_ones_are_checked(tmp_path, out):
    net = save(tmp_path / "custom.tflite", with_layer(conv_net(), 1, op="MyOwn", options={}))
    done = kernelrig("model", net, *NATIVE, out=out)
    assert by_layer(done) == {
        0: "exact",
        1: "unchecked",
        2: "exact",
        3: "exact",
        "whole": "unchecked",
    }
    assert (done.status, "there is no reference for MyOwn" in done.output) == (3, True)
    allowed = kernelrig("model", net, *NATIVE, "--allow-unchecked", out=out)
    assert (allowed.status, "not checked in full" in allowed.output) == (0, True)


def test_a_branch_that_is_not_taken_needs_a_reference_too(tmp_path, out):
    def branch(op):
        x, y = Tensor("float32", (2,)), Tensor("float32", (2,))
        return Graph((Node(op, (x,), (y,)),), (x,), (y,))

    outer, true = branch("IF"), Tensor("bool", (1,), data=np.array([True]))
    options = {"then_subgraph_index": branch("ABS"), "else_subgraph_index": branch("MyOwn")}
    graph = with_layer(outer, 0, inputs=(true, *outer.inputs), options=options)
    done = kernelrig("model", save(tmp_path / "if.tflite", graph), *NATIVE, out=out)
    assert (done.status, done.verdicts) == (3, {"unchecked": 2})


def test_a_hybrid_layer_is_unchecked(tmp_path, out):
    graph = conv_net("float32")
    x, _, bias = graph.nodes[0].inputs
    net = save(
        tmp_path / "hybrid.tflite",
        with_layer(graph, 0, inputs=(x, conv_net().nodes[0].inputs[1], bias)),
    )
    done = kernelrig("model", net, "-t", "litert", out=out)
    assert (done.status, by_layer(done)[0]) == (3, "unchecked")


def test_a_model_with_a_skipped_layer_does_not_pass(tmp_path, out):
    graph = conv_net()
    flat = replace(graph.outputs[0], shape=(1, graph.outputs[0].size))
    graph = Graph((*graph.nodes, Node("RESHAPE", graph.outputs, (flat,))), graph.inputs, (flat,))
    net = save(tmp_path / "net.tflite", graph)
    target = write_yaml(tmp_path / "t.yaml", extends="native", lacks=["RESHAPE"])
    done = kernelrig("model", net, "-t", target, out=out)
    assert (done.status, done.verdicts) == (3, {"exact": 4, "skipped": 2})
    target = write_yaml(tmp_path / "t.yaml", extends="native", lacks=["RESHAPE", "CONV_2D"])
    assert kernelrig("model", net, "-t", target, "--allow-unchecked", out=out).status == 3


def test_a_model_too_large_for_the_board_does_not_pass_on_its_layers(tmp_path, out):
    net = save(tmp_path / "deep.tflite", conv_net(channels=(12,) * 13, side=2))
    done = kernelrig("model", net, "-t", "qemu-m0", out=out)
    assert (done.status, done.verdicts) == (3, {"exact": 12, "skipped": 1})
    assert "only the layers were checked" in done.output
    assert kernelrig("model", net, "-t", "qemu-m0", "--allow-unchecked", out=out).status == 0
    with Rig("qemu-m0") as rig, pytest.raises(AssertionError, match="does not fit"):
        rig.check(net)


def test_a_model_that_fits_only_unwatched_is_checked_so(tmp_path, out):
    net = save(tmp_path / "deep.tflite", conv_net(channels=(8,) * 6, side=3))
    done = kernelrig("model", net, "-t", "qemu-m0", out=out)
    assert (done.status, done.cases[-1]["unwatched"]) == (0, "room")
    assert "1 passing case fitted only without" in done.output


def known_in_convolutions(tmp_path, verdict):
    entry = {"engine": "builtin", "op": "CONV_2D", "verdicts": verdict, "reason": "planted"}
    return "--known", write_yaml(tmp_path / "known.yaml", failures=[entry])


def test_no_known_failure_excuses_a_model_that_does_not_run(net, tmp_path, out):
    lead = "static bool eval(kr_node *node) {"
    target = faulty(tmp_path, {lead: f"{lead} __builtin_trap();"})
    done = kernelrig("model", net, "-t", target, *known_in_convolutions(tmp_path, "crash"), out=out)
    assert done.status == 1 and "The model does not run" in done.output


def test_a_known_wrong_layer_does_not_hide_a_fault_between_layers(net, tmp_path, out):
    known = known_in_convolutions(tmp_path, "mismatch")
    target = faulty(tmp_path, spoil_conv("op->in_channels == 3"))
    assert kernelrig("model", net, "-t", target, *known, out=out).status == 0
    together = "op->in_channels == 4 && previous == (const void *)op->layer.input"
    edits = spoil_conv(f"op->in_channels == 3 || ({together})")
    edits["static bool eval(kr_node *node) {"] = (
        "static const void *previous;\nstatic bool eval(kr_node *node) {"
    )
    end = "  return true;\n}\n\nKR_KERNEL(CONV_2D)"
    edits[end] = f"previous = op->in_channels == 6 ? op->layer.output : 0; {end}"
    done = kernelrig("model", net, "-t", faulty(tmp_path, edits), *known, out=out)
    assert done.status == 1 and "It first goes wrong at layer 3" in notes(done)


def test_a_stateful_model_runs_several_steps(tmp_path, out):
    x, y = Tensor("int16", (1, 6)), Tensor("int16", (2,))
    node = Node("SignalOverlapAdd", (x,), (y,), {"T": 7, "frame_step": 2})
    net = save(tmp_path / "tail.tflite", Graph((node,), (x,), (y,)))
    np.save(tmp_path / "x.npy", np.int16([[1, 2, 30, 40, 500, 600]]))
    done = kernelrig("model", net, *NATIVE, "--input", tmp_path / "x.npy", out=out)
    assert (done.status, done.results["run"]["selection"]["steps"]) == (0, 8)


def test_layers_after_a_circular_buffer_run_only_when_it_lets_them(tmp_path, out):
    shapes = (1, 1, 1, 3), (1, 2, 1, 3), (1, 2, 1, 3)
    x, held, y = (Tensor("int8", shape, Quantisation((0.5,), (3,))) for shape in shapes)
    nodes = Node("CIRCULAR_BUFFER", (x,), (held,), {"cycles_max": 6}), Node("RELU", (held,), (y,))
    net = save(tmp_path / "stream.tflite", Graph(nodes, (x,), (y,)))
    done = kernelrig("model", net, "-t", "tflm-host", out=out)
    assert (done.status, done.verdicts) == (0, {"exact": 3})
    done = kernelrig("model", net, "-t", "tflm-host", "--steps", 5, out=out)
    assert (done.status, by_layer(done)[1]) == (3, "unchecked")


@pytest.mark.parametrize("op", ["READ_VARIABLE", "CALL_ONCE", "WHILE"])
def test_variables_and_subgraphs_are_checked(op, tmp_path, out):
    assert kernelrig("vectors", tmp_path / "cases", "--op", op, "--cases", 1).status == 0
    (folder,) = (tmp_path / "cases").iterdir()
    data = ("--input", folder / "data.npz")
    done = kernelrig("model", folder / "model.tflite", "-t", "tflm-host", *data, out=out)
    assert (done.status, set(done.verdicts)) == (0, {"exact"})


def test_cases_like_a_model_find_its_wrong_layer(net, tmp_path, out):
    target = faulty(tmp_path, IN_LAYER_2)
    done = kernelrig("run", "--like", net, "-t", target, "--cases", 6, "--shrink", "10m", out=out)
    assert (done.status, done.verdicts) == (1, {"exact": 18, "mismatch": 6})
    assert len({case["digest"] for case in done.cases}) == 24
    (finding,) = done.results["findings"]
    assert (finding["failed_inside"], finding["inside"], finding["failed_outside"]) == (6, 6, 0)
    assert "entry" not in finding
    smallest = json.loads((out / finding["smallest"] / "case.json").read_text())
    assert smallest["params"]["input_0_shape"] == "1x6x6x6"
    only = kernelrig(
        "run", "--like", net, "-t", target, "--where", "layer != 2", "--cases", 1, out=out
    )
    assert (only.status, only.verdicts) == (0, {"exact": 3})


@needs_models
@pytest.mark.parametrize(
    "name", ["audio_preprocessor_int8", "keyword_scrambled", "trained_lstm_int8"]
)
def test_made_up_values_keep_a_layer_valid(name, out):
    like = ("--like", SHARED_MODELS / f"{name}.tflite")
    done = kernelrig("run", *like, "-t", "tflm-host", "--cases", 3, "--shrink", 0, out=out)
    assert (done.status, set(done.verdicts)) == (0, {"exact"}), done.output
