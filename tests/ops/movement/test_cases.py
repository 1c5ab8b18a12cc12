"""What the cases of the data-movement operators reach, and the references against outsiders."""

import contextlib
from dataclasses import replace

import numpy as np
import pytest

from devices import Checker
from kernelrig.cases.case import Case
from kernelrig.cases.select import draw_cases
from kernelrig.cases.suite import load_suite
from kernelrig.choices.condition import parse_condition
from kernelrig.ops import Draft, Graph, Node, Tensor
from kernelrig.ops.sketch import constant
from kernelrig.targets.load import load_target
from rig import kernelrig

FULL = load_suite("full")


def cases_of(op):
    return draw_cases(replace(FULL, ops=(FULL.operators[op],)))


@pytest.fixture(scope="module")
def litert():
    target = load_target("litert")
    with contextlib.closing(target.start()) as device:
        yield Checker(target, device)


@pytest.mark.parametrize(
    ("op", "trigger"),
    [
        ("RESIZE_NEAREST_NEIGHBOR", "half_pixel_centers and height > new_height"),
        ("RESIZE_BILINEAR", "overshoots"),
        ("FILL", "dtype == 'int32' and not constant_dims"),
        ("GATHER", "batch_dims > 0 and negative_axis"),
        ("GATHER_ND", "constant_input and depth > 1"),
        ("EMBEDDING_LOOKUP", "per_channel"),
        ("PAD", "image and padded and input_zero_point == -128"),
        ("CONCATENATION", "inputs == 10 and uneven"),
        ("RESHAPE", "output_rank == 0"),
        ("STRIDED_SLICE", "stride_0 < 0 and end_form_0 == 'masked'"),
        ("DYNAMIC_UPDATE_SLICE", "outside == 'far_after' and index_type == 'int64'"),
    ],
)
def test_full_holds_the_trigger(op, trigger):
    condition = parse_condition(trigger)
    assert any(condition.holds(case.params) for case in cases_of(op))


def test_builtin_reshapes_every_type_and_refuses_what_does_not_fit(out):
    for suite in ("full", "invalid"):
        done = kernelrig(
            "run", "-t", "native", "--op", "RESHAPE", "--suite", suite, out=out / suite
        )
        assert (done.status, set(done.verdicts)) == (0, {"exact"})


def test_litert_agrees_on_the_scale_of_each_row_that_tflm_ignores(litert):
    cases = [case for case in cases_of("EMBEDDING_LOOKUP") if case.params["hybrid"]]
    assert {litert.check(case)[0].verdict for case in cases} == {"exact"}


@pytest.mark.parametrize(
    ("begin", "end", "options", "shape"),
    [
        ([0, 1], [0, 3], {"ellipsis_mask": 1}, (2, 3, 2)),
        ([1, 0, 1], [2, 0, 3], {"new_axis_mask": 2}, (1, 1, 2, 4)),
        ([1, 1, 1], [1, 2, 2], {"offset": True}, (1, 2, 2)),
        ([0, 1, -3], [2, 1, 2], {"offset": True}, (2, 1, 2)),
    ],
)
def test_litert_agrees_on_slices_that_only_models_have(litert, begin, end, options, shape):
    x, y = Tensor("int32", (2, 3, 4)), Tensor("int32", shape)
    operands = [constant(np.int32(each)) for each in (begin, end, [1] * len(begin))]
    graph = Graph((Node("STRIDED_SLICE", (x, *operands), (y,), options),), (x,), (y,))
    draft = Draft(graph, ((np.arange(24, dtype=np.int32).reshape(x.shape),),))
    case = Case("slice", "STRIDED_SLICE", "int32", {}, draft, FULL.operators)
    assert litert.check(case)[0].verdict == "exact"
