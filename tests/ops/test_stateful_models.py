"""Converted models, read and written back, and their references against real TFLM."""

import contextlib
from dataclasses import replace

import numpy as np
import pytest

from devices import ending, run_one
from kernelrig.cases.case import Case
from kernelrig.choices.stream import Stream
from kernelrig.choices.values import values
from kernelrig.numerics import Arithmetic
from kernelrig.ops import Draft
from kernelrig.ops.evaluate import evaluate
from kernelrig.ops.registry import load_operators
from kernelrig.targets.load import load_target
from kernelrig.tflite import Graph
from kernelrig.tflite.read import read_model
from kernelrig.tflite.write import write_model
from rig import SHARED_MODELS, needs_models

pytestmark = needs_models
OPERATORS = load_operators()


@pytest.fixture(scope="module")
def tflm():
    with contextlib.closing(load_target("tflm-host").start()) as device:
        yield device


def layer(node):
    if OPERATORS[node.op].keeps_output:
        node = replace(node, outputs=(replace(node.output, variable=True), *node.outputs[1:]))
    inputs = dict.fromkeys(t for t in node.inputs if t and t.data is None and not t.variable)
    # Scrambled weights saturate most outputs, so the state is compared as well.
    state = [t for t in node.inputs if t and t.variable]
    return Graph((node,), tuple(inputs), (*node.outputs, *state))


def assert_exact(device, model, draft):
    case = Case("model", "MODEL", "", {}, draft, OPERATORS, stored_model=model)
    outcome = run_one(device, case)
    ops = [node.op for node in draft.graph.nodes]
    assert (ending(outcome), outcome.fills_differ) == ("ran", False), (ops, outcome.log)
    got = [[output.data for output in step] for step in outcome.outputs]
    assert got == [[array.tobytes() for array in step] for step in case.outputs], ops


@pytest.mark.parametrize(
    ("name", "steps"),
    [("audio_preprocessor_int8", 12), ("keyword_scrambled", 40), ("trained_lstm_int8", 4)],
)
def test_a_stateful_model_is_exact_as_a_whole_and_layer_by_layer(tflm, name, steps):
    model = (SHARED_MODELS / f"{name}.tflite").read_bytes()
    graph = read_model(model, name)
    (x,) = graph.inputs
    # Loud and quiet steps, so that the front end's gains and noise estimates move.
    inputs = tuple(
        (values(Stream(name) / i, "uniform", x.type, x.shape) >> 3 * (i % 4),) for i in range(steps)
    )
    draft = Draft(graph, inputs, (steps - 2,))
    assert_exact(tflm, model, draft)
    history = list(evaluate(draft, OPERATORS, Arithmetic()))
    for node in graph.nodes:
        alone = layer(node)
        fed = tuple(tuple(step[t] for t in alone.inputs) for step in history)
        assert_exact(tflm, write_model(alone), replace(draft, graph=alone, inputs=fed))
    first = next(node for node in graph.nodes if node.op.startswith(("SVDF", "UNI", "SignalPCAN")))
    assert len(np.unique([step[layer(first).outputs[-1]] for step in history])) > 30


def described(node):
    def tensor(t):
        return t and (
            t.type,
            t.shape,
            t.quantisation,
            t.variable,
            t.data is not None and t.data.tobytes(),
        )

    options = {key: np.asarray(value).tolist() for key, value in node.options.items()}
    return (
        node.op,
        node.version,
        options,
        [tensor(t) for t in (*node.inputs, *node.outputs, *node.intermediates)],
    )


def test_every_layer_of_every_model_is_written_back_as_it_was():
    paths = sorted(SHARED_MODELS.rglob("*.tflite"))
    assert paths
    for path in paths:
        for node in read_model(path.read_bytes(), path).nodes:
            written = write_model(Graph((node,), (), node.outputs))
            assert described(read_model(written, path).nodes[0]) == described(node), path
