"""The LSTM's references against its equations in float64."""

from dataclasses import replace

import numpy as np
import pytest

from kernelrig.choices import Choices
from kernelrig.choices.stream import Stream
from kernelrig.numerics import Arithmetic
from kernelrig.ops.evaluate import bounds, evaluate
from kernelrig.ops.recurrent.lstm_cases import LSTM

OPERATORS = {LSTM.name: LSTM}


def drawn(index, **given):
    return LSTM.draw(Choices(Stream("test"), index, given=given))


def real(tensor, values):
    return (values.astype(float) - tensor.zero_point) * (tensor.scale or 1)


def textbook(draft):
    (node,) = draft.graph.nodes
    w, r, b = ([real(t, t.data) for t in node.inputs[i : i + 4]] for i in (1, 5, 12))
    axis, limit = int(not node.options["time_major"]), node.options["cell_clip"] or np.inf
    for step, (x,) in enumerate(draft.inputs):
        if step == 0 or step in draft.reset_before:
            h = c = np.zeros(node.inputs[18].shape)
        outputs = []
        for frame in np.moveaxis(real(node.inputs[0], x), axis, 0):
            i, f, g, o = (frame @ w[k].T + h @ r[k].T + b[k] for k in range(4))
            c = np.clip(c / (1 + np.exp(-f)) + np.tanh(g) / (1 + np.exp(-i)), -limit, limit)
            h = np.tanh(c) / (1 + np.exp(-o))
            outputs.append(h)
        yield np.stack(outputs, axis)


def outputs(draft, *variants):
    arithmetic = Arithmetic.of(variants)
    (y,) = draft.graph.nodes[0].outputs
    return np.array([real(y, values[y]) for values in evaluate(draft, OPERATORS, arithmetic)])


def limits(draft):
    return np.array([b[draft.graph.outputs[0]] for b in bounds(draft, OPERATORS, Arithmetic())])


@pytest.mark.parametrize(("dtype", "error"), [("int8", 0.02), ("int16", 0.002)])
def test_quantised_results_are_near_the_real_ones(dtype, error):
    for index in range(12):
        plain = {
            "gate_reach": 2,
            "hidden_gain": 1,
            "dyadic_scales": False,
            "cell_fraction_bits": 12,
        }
        draft = drawn(index, dtype=dtype, hidden_zero_point=-1, **plain)
        assert np.abs(outputs(draft) - list(textbook(draft))).max() < error


def test_the_float_bound_admits_the_true_result_and_fused_arithmetic():
    for index in range(20):
        draft = drawn(index, dtype="float32", invokes=3)
        for other in list(textbook(draft)), outputs(draft, "fused-multiply-add"):
            assert (np.abs(outputs(draft) - other) <= limits(draft)).all()
        assert np.median(limits(draft)) < 3e-5


def test_the_float_bound_does_not_excuse_a_state_that_is_wiped_between_invokes():
    for index in range(20):
        draft = drawn(index, dtype="float32", invokes=2, reset_before_1=False, gate_reach=2)
        wiped = outputs(replace(draft, reset_before=(1,)))
        assert (np.abs(wiped - outputs(draft)) > limits(draft)).any()


def test_a_peephole_is_not_silently_ignored():
    draft = drawn(0)
    (node,) = draft.graph.nodes
    node = replace(node, inputs=(*node.inputs[:9], node.inputs[12], *node.inputs[10:]))
    with pytest.raises(ValueError, match="four plain gates"):
        outputs(replace(draft, graph=replace(draft.graph, nodes=(node,))))
