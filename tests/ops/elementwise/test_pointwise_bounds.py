"""An error just inside each bound of docs/arithmetic.md is `close`, and one just beyond is not."""

import numpy as np
import pytest

from kernelrig.cases.case import Case
from kernelrig.judge.decide import judge
from kernelrig.numerics import Arithmetic
from kernelrig.ops import Draft, Graph, Node, Tensor
from kernelrig.ops.registry import load_operators
from kernelrig.ops.sketch import constant
from kernelrig.outcome import Outcome, Output

ROW = np.float32([0.5, 1.25, 2, 0.75])
AXIS = np.int32([0])
U = 2.0**-24


def case_of(op, inputs, shape, **options):
    output = Tensor("float32", shape)
    node = Node(op, tuple(constant(np.asarray(x)) for x in inputs), (output,), options)
    draft = Draft(Graph((node,), (), (output,)), ((),))
    return Case(op, op, "float32", {}, draft, load_operators())


def verdict(case, last):
    """With the golden's last element replaced."""
    actual = case.outputs[0][0].copy()
    actual.flat[-1] = last
    outcome = Outcome(outputs=((Output("float32", actual.shape, actual.tobytes()),),))
    return judge(case, outcome, Arithmetic()).verdict


def one_call(y):
    return 3.5 * float(np.spacing(np.float32(abs(y))))


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("case", "documented"),
    [
        *[(case_of(op, [ROW], (4,)), one_call) for op in ("COS", "EXP", "LOG", "SIN", "TANH")],
        (case_of("ELU", [-ROW], (4,)), one_call),
        (case_of("EXP", [np.float32([-200])], (1,)), lambda y: 2.0**-126),
        (case_of("LOGISTIC", [ROW], (4,)), lambda y: 11 * U * y),
        (case_of("SOFTMAX", [ROW], (4,), beta=1.0), lambda y: 23 * U * y),
        (case_of("LOG_SOFTMAX", [ROW], (4,)), lambda y: 13 * U - 9 * U * y),
        (case_of("SUM", [ROW, AXIS], ()), lambda y: 6 * U * 4.5),
        (case_of("CUMSUM", [ROW, AXIS], (4,)), lambda y: 6 * U * 4.5),
        (case_of("ADD_N", ROW[:, None], (1,)), lambda y: 6 * U * 4.5),
        (case_of("MEAN", [ROW, AXIS], ()), lambda y: 9 * U * 1.125),
        (case_of("L2_NORMALIZATION", [ROW], (4,)), lambda y: 9 * U * y),
    ],
    ids=lambda value: getattr(value, "op", ""),
)
def test_the_bound_is_the_documented_one(case, documented, direction):
    golden = float(case.outputs[0][0].flat[-1])
    edge = golden + direction * documented(golden)
    inside = np.float32(edge)
    if direction * (float(inside) - edge) > 0:
        inside = np.nextafter(inside, np.float32(golden))
    assert verdict(case, inside) == "close"
    assert verdict(case, np.nextafter(inside, np.float32(direction * np.inf))) == "mismatch"


@pytest.mark.parametrize(
    "case",
    [
        *[case_of(op, [ROW, ROW], (4,)) for op in ("ADD", "MUL", "DIV", "PRELU")],
        *[case_of(op, [ROW], (4,)) for op in ("SQRT", "RSQRT", "HARD_SWISH", "ELU")],
        case_of("CUMSUM", [ROW, AXIS], (4,), reverse=True),
        case_of("EXP", [np.float32([200])], (1,)),
        case_of("SUM", [np.float32([1, np.inf]), AXIS], ()),
    ],
    ids=lambda case: case.op,
)
def test_one_float_off_is_a_mismatch_where_nothing_is_allowed(case):
    assert verdict(case, np.nextafter(case.outputs[0][0].flat[-1], np.float32(0))) == "mismatch"


def test_nan_is_never_close():
    assert verdict(case_of("SOFTMAX", [ROW], (4,), beta=1.0), np.nan) == "mismatch"


def test_a_sum_in_another_order_is_close_but_one_that_drops_a_term_is_not():
    terms = np.random.default_rng(1).uniform(1, 2, 300).astype(np.float32)
    case = case_of("SUM", [terms, AXIS], ())
    assert verdict(case, np.sort(terms).cumsum()[-1]) == "close"
    assert verdict(case, terms[1:].cumsum()[-1]) == "mismatch"
