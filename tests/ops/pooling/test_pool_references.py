from dataclasses import replace

import numpy as np
import pytest

from kernelrig.cases.select import draw_cases
from kernelrig.cases.selection import Selection
from kernelrig.cases.suite import load_suite
from kernelrig.choices.condition import parse_condition
from kernelrig.ops import Arithmetic, Node, Quantisation, Tensor

SMOKE = load_suite("smoke")
IN_PAIRS = {"stride_h": 1, "stride_w": 2, "filter_height": 1, "filter_width": 2}


def pooled(op, row, dtype):
    x = np.array(row, dtype).reshape(1, 1, -1, 1)
    output = Tensor(dtype, (1, 1, (len(row) + 1) // 2, 1), Quantisation((1.0,), (50,)))
    node = Node(op, (), (output,), IN_PAIRS)
    return SMOKE.operators[op].reference(node, [x], {}, Arithmetic())[0].ravel()


def test_an_average_rounds_ties_away_from_zero_and_does_not_count_padding():
    assert pooled("AVERAGE_POOL_2D", [1, 2, -1, -2, 7], "int8").tolist() == [2, -2, 7]


def test_a_maximum_ignores_padding_and_nan_and_keeps_the_first_zero():
    result = pooled("MAX_POOL_2D", [np.nan, 1, -0.0, 0.0, -7], "float32")
    assert result.tobytes() == np.array([1, -0.0, -7], np.float32).tobytes()


def test_l2_is_the_root_of_the_mean_square():
    assert pooled("L2_POOL_2D", [1, -7, -3], "float32").tolist() == [5, 3]


@pytest.mark.parametrize("op", ["AVERAGE_POOL_2D", "L2_POOL_2D"])
def test_the_bound_takes_a_sum_in_reverse_but_not_an_error_of_a_thousandth(op):
    operator = SMOKE.operators[op]
    where = "dtype == 'float32' and window == 'global' and input_values != 'special'"
    suite = replace(SMOKE, ops=(operator,), cases=20)
    reordered = 0
    for case in draw_cases(suite, Selection(where=parse_condition(where))):
        (node,), (x,), (golden,) = case.graph.nodes, case.draft.inputs[0], case.outputs[0]
        bound = operator.bound(node, [x], golden)
        for arithmetic in (Arithmetic(), *Arithmetic().alternatives(operator.settings)):
            (backwards,) = operator.reference(node, [x[:, ::-1, ::-1]], {}, arithmetic)
            assert np.all(np.abs(backwards - golden) <= bound)
            reordered += np.any(backwards != golden)
        if case.params["input_values"] == "uniform":
            assert np.any(np.abs(golden) / 1000 > bound)
    assert reordered > 10
