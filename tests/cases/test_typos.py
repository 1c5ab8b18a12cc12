"""A value that its choice can never take is never accepted in silence."""

import itertools
from unittest import mock

import pytest

from kernelrig.api import Rig
from kernelrig.cases import typos
from kernelrig.cases.draw import draw_case
from kernelrig.cases.select import SAMPLE
from kernelrig.cases.suite import load_suite
from kernelrig.cases.typos import impossible_values
from kernelrig.choices.condition import parse_condition
from kernelrig.errors import InputError
from kernelrig.judge.known import load_known
from kernelrig.ops.registry import load_operators, shipped_operators
from rig import beyond_ci, kernelrig, write_yaml

TYPO = "padding in ('valid','saem')"


@pytest.mark.parametrize(
    ("where", "hint"),
    [
        (TYPO, "padding is never 'saem' (in the condition"),
        ("not ('saem' != padding)", "did you mean same?"),
        ("padding not in ('saem')", "did you mean same?"),
        ("padding == 0", "choose from same, valid"),
        ("dtype == 'int9'", "did you mean int8?"),
        ("has_bias == 'yes'", "it is true or false"),
        ("batch in (1, -2)", "batch is never -2"),
        ("stride_w == 1 or stride_w == '2'", "its values lie from 1 to"),
    ],
)
def test_on_the_command_line_it_is_an_error(where, hint, out):
    done = kernelrig("run", "--op", "CONV_2D", "--where", where, out=out)
    assert done.status == 2 and hint in done.output and not out.exists()


def test_stored_cases_and_vectors_check_it_too(tmp_path, out):
    write = "vectors", tmp_path / "cases", "--op", "MAX_POOL_2D", "--cases", 2, "--where"
    assert kernelrig(*write, TYPO).status == 2
    assert kernelrig(*write, "padding == 'VALID'").status == 0
    run = "run", "--vectors", tmp_path / "cases", "--where"
    assert kernelrig(*run, TYPO, out=out).status == 2
    assert kernelrig(*run, "padding in ('valid', 'same')", out=out).status == 0


def test_in_a_stored_file_it_is_a_warning(tmp_path, out):
    entry = {"engine": "builtin", "op": "MAX_POOL_2D", "verdicts": "crash", "reason": "r"}
    known = write_yaml(tmp_path / "known.yaml", failures=[entry | {"where": TYPO}])
    done = kernelrig("run", "--op", "MAX_POOL_2D", "--cases", 2, "--known", known, out=out)
    assert done.status == 0
    assert "warning: entry 1 of known.yaml: padding is never 'saem'" in done.output
    assert len(done.results["run"]["warnings"]) == 1
    with pytest.warns(UserWarning, match="did you mean same"):
        Rig(known=[known]).close()


def test_the_shipped_known_failures_have_no_such_value():
    assert not [
        text for each in load_known(["shipped"], load_suite("full")) for text in each.warnings
    ]


def test_no_value_that_a_case_does_take_is_refused():
    operators = load_operators()
    for name in operators:
        params = draw_case(operators, name, (7, 3))[0].params
        text = " and ".join([f"{k} == {v!r}" for k, v in params.items() if k.isidentifier()][:25])
        assert not impossible_values(parse_condition(text), operators, [(name, True)])


@pytest.mark.parametrize(
    ("name", "draws"), [("pading", range(1, 61)), ("stride_padding", range(600, 601))]
)
def test_a_name_with_a_word_that_no_operator_has_is_refused_at_a_glance(name, draws):
    kinds = [("CONV_2D", True), ("MAX_POOL_2D", True)]
    with (
        mock.patch.object(typos, "draw_case", side_effect=draw_case) as drawn,
        pytest.raises(InputError, match=f"unknown choice '{name}'.*did you mean padding"),
    ):
        impossible_values(parse_condition(f"{name} == 'same'"), load_operators(), kinds)
    assert drawn.call_count in draws


@pytest.mark.parametrize("count", [4, beyond_ci(SAMPLE)])
def test_every_name_of_a_shipped_operator_is_made_of_words_in_their_code(count):
    operators, names = shipped_operators(), set()
    for op, valid, index in itertools.product(operators, (True, False), range(count)):
        names.update(draw_case(operators, op, (0, index), valid)[0].params)
    assert len(names) > 300 and [*itertools.filterfalse(typos.may_be_shipped, names)] == []
