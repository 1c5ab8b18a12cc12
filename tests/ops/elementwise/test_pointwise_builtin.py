"""builtin's int8 ADD, MUL, SOFTMAX, QUANTIZE and DEQUANTIZE."""

import contextlib
from dataclasses import replace

import numpy as np
import pytest

from devices import ending, run_one
from kernelrig.cases.case import Case
from kernelrig.ops import Draft, Graph, Node, Quantisation, Tensor
from kernelrig.ops.registry import load_operators
from kernelrig.targets.load import load_target
from rig import SANITIZED, kernelrig, planted, write_yaml

OPS = ("ADD", "MUL", "SOFTMAX", "QUANTIZE", "DEQUANTIZE")
SHARES = Quantisation((2.0**-8,), (-128,))


def int8(*shape, scale=1.0):
    return Tensor("int8", shape, Quantisation((scale,), (0,)))


def case_of(op, inputs, output, values=None, **options):
    values = values or [np.arange(t.size).astype(t.type).reshape(t.shape) for t in inputs]
    graph = Graph((Node(op, tuple(inputs), (output,), options),), tuple(inputs), (output,))
    return Case(op, op, "int8", {}, Draft(graph, (tuple(values),)), load_operators())


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    return write_yaml(tmp_path_factory.mktemp("target") / "sanitized.yaml", **SANITIZED)


@pytest.fixture(scope="module")
def device(sanitized):
    with contextlib.closing(load_target(str(sanitized)).start()) as started:
        yield started


def test_every_case_is_exact_or_skipped_for_its_types(sanitized, out):
    ops = [word for op in OPS for word in ("--op", op)]
    done = kernelrig("run", "-t", "sim-m4", "-t", sanitized, *ops, "--cases", 40, out=out)
    for case in done.cases:
        types = {case["dtype"], case["params"].get("output_type", "int8")}
        runs = types <= ({"int8", "float32"} if case["op"] == "QUANTIZE" else {"int8"})
        assert case["verdict"] == ("exact" if runs else "skipped"), case
    assert done.status == 0


@pytest.mark.parametrize(
    ("op", "expected"), [("ADD", [0, 2, 4, 3, 5, 7]), ("MUL", [0, 1, 4, 0, 4, 10])]
)
def test_an_output_with_no_dims_takes_those_of_the_larger_input(device, op, expected):
    outcome = run_one(
        device, case_of(op, [int8(3), int8(2, 3)], replace(int8(), lists_shape=False))
    )
    ((output,),) = outcome.outputs
    assert (output.shape, list(output.data)) == ((2, 3), expected)


@pytest.mark.parametrize("depth", [1, 255, 511, 512, 513, 5000])
@pytest.mark.parametrize("beta", [1.0, 15.5, 1e6])
def test_softmax_of_equal_values_and_one_lower(device, depth, beta):
    x = np.append(np.full(depth, 5), 4).astype(np.int8)
    case = case_of("SOFTMAX", [int8(x.size)], Tensor("int8", x.shape, SHARES), [x], beta=beta)
    assert run_one(device, case).outputs[0][0].data == case.outputs[0][0].tobytes()


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (case_of("ADD", [int8(2), int8(3)], int8(3)), "inputs_broadcast"),
        (case_of("ADD", [int8(2, 1), int8(1, 3)], int8()), "dim(output, axis)"),
        (case_of("MUL", [int8(4), int8(4)], int8(2)), "dim(output, axis)"),
        (case_of("MUL", [int8(4), int8(4)], int8(2, 4)), "output->rank"),
        (case_of("ADD", [int8(1), int8(1)], int8(1, scale=2.0**-20)), "sum_to_output"),
        (case_of("MUL", [int8(1), Tensor("int8", (1,))], int8(1)), "kr_is_quantised"),
        (case_of("SOFTMAX", [int8(2)], Tensor("int8", (2,), SHARES)), "step"),
        (case_of("SOFTMAX", [int8(2)], int8(2), beta=1.0), "output->scale"),
        (case_of("QUANTIZE", [int8(2)], int8(3)), "count"),
        (case_of("DEQUANTIZE", [int8(2)], int8(2)), "KR_FLOAT32"),
    ],
)
def test_a_bad_model_is_refused_with_the_reason(device, case, reason):
    outcome = run_one(device, case)
    assert ending(outcome) == "refused"
    assert reason in outcome.log


@pytest.mark.parametrize(
    ("op", "kernel", "right", "wrong"),
    [
        ("SOFTMAX", "softmax.c", "from + at, to + at", "from, to + at"),
        ("MUL", "mul.c", "kr_option_byte(node, 0, KR_NO_ACTIVATION)", "KR_NO_ACTIVATION"),
        (
            "QUANTIZE",
            "quantize.c",
            "[i] / node->outputs[0]->scale",
            "[i] * (1 / node->outputs[0]->scale)",
        ),
        ("ADD", "add.c", "(sum_to_output, &", "((double)(float)sum_to_output, &"),
    ],
)
def test_a_planted_fault_is_a_mismatch(tmp_path, out, op, kernel, right, wrong):
    target = planted(tmp_path, kernel, {right: wrong}, extends="native")
    done = kernelrig("run", "-t", target, "--op", op, "--cases", 100, out=out)
    assert (done.status, done.verdicts["mismatch"] > 0) == (1, True)
