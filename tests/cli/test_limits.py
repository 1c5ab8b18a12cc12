"""A small file that asks for enormous work is refused at once, under a cap on memory and time."""

import resource
from dataclasses import replace

import numpy as np
import pytest

from kernelrig.cases.draw import draw_case
from kernelrig.errors import InputError
from kernelrig.model_check.files.load import load_model
from kernelrig.model_check.layers.trace import trace_model
from kernelrig.ops.registry import load_operators
from kernelrig.tflite import Graph, Node, Tensor
from kernelrig.tflite.rewriting import substituted
from kernelrig.tflite.write import write_model
from rig import start_kernelrig

HUGE = 2_000_000_000


def capped(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    process = start_kernelrig(*arguments, preexec_fn=cap)
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 2 and "Traceback" not in output, output
    return output


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_pool_with_a_huge_filter(tmp_path, out, dtype):
    x, y = Tensor(dtype, (1, 4, 4, 1)), Tensor(dtype, (1, 4, 4, 1))
    options = {"filter_height": HUGE, "filter_width": 1, "stride_h": 1, "stride_w": 1}
    graph = Graph((Node("MAX_POOL_2D", (x,), (y,), options),), (x,), (y,))
    (tmp_path / "m.tflite").write_bytes(write_model(graph))
    output = capped("model", tmp_path / "m.tflite", "--out", out)
    assert "layer 0 (MAX_POOL_2D): the padded image would be 2000000003 x 4" in output


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"description: &a '${{HOME}}{'x' * 500_000}'\nflags: [{'*a,' * 20_000}]", "its aliases"),
        (f"description: '{'${LONG}' * 100_000}'", "its variables"),
    ],
    ids=["aliases", "variables"],
)
def test_a_target_file_that_expands(tmp_path, out, monkeypatch, text, message):
    monkeypatch.setenv("LONG", "x" * 100_000)
    (tmp_path / "t.yaml").write_text(f"extends: sim-m4\n{text}")
    assert message in capped("run", "-t", tmp_path / "t.yaml", "--out", out)


@pytest.mark.parametrize(
    ("op", "place"),
    [
        *(("AVERAGE_POOL_2D", "filter_width"), ("L2_POOL_2D", "filter_height")),
        *(("CONV_2D", "dilation_h_factor"), ("DEPTHWISE_CONV_2D", "dilation_w_factor")),
        *(("SignalDelay", "delay_length"), ("SignalEnergy", "end_index")),
        *(("SignalFramer", "frame_size"), ("SignalRfft", "fft_length")),
        ("SignalStacker", "stacker_left_context"),
        *(("FILL", 0), ("BROADCAST_TO", 1), ("PAD", 1), ("RESIZE_BILINEAR", 1)),
        *(("RESIZE_NEAREST_NEIGHBOR", 1), ("SPACE_TO_BATCH_ND", 1), ("SPACE_TO_BATCH_ND", 2)),
    ],
)
def test_every_option_or_operand_that_gives_a_size(tmp_path, op, place):
    given = {
        "dims_type": "int32",
        "constant_dims": True,
        "constant_paddings": True,
        "kernel_w": 3,
        "padding": "same",
    }
    graph = draw_case(load_operators(), op, (0, 1), given=given)[0].graph
    (node,) = graph.nodes
    if isinstance(place, str):
        node = replace(node, options={**node.options, place: HUGE})
        graph = Graph((node,), graph.inputs, graph.outputs)
    else:
        sizes = node.inputs[place]
        graph = substituted(graph, {sizes: replace(sizes, data=np.full_like(sizes.data, HUGE))})
    (tmp_path / "m.tflite").write_bytes(write_model(graph))
    with pytest.raises(InputError, match="over the limit"):
        trace_model(load_model(tmp_path / "m.tflite"), load_operators(), (), 0, None)
