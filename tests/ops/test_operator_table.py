"""docs/operators.md is current. If not, run bench/operator_table.py."""

import runpy
from dataclasses import replace
from types import SimpleNamespace

import pytest

from kernelrig.cases.select import draw_cases
from kernelrig.cases.suite import load_suite
from rig import ROOT

script = SimpleNamespace(**runpy.run_path(str(ROOT / "bench" / "operator_table.py")))
FULL = load_suite("full")


@pytest.fixture(scope="module")
def rows():
    table = script.PAGE.read_text("utf-8").partition("| Operator |")[2].splitlines()[2:]
    cells = [tuple(cell.strip() for cell in line.split("|")[1:-1]) for line in table]
    return {each[0]: each for each in cells}


@pytest.fixture(scope="module")
def rigs():
    with script.started() as started:
        yield started


def test_it_has_every_operator_with_its_types(rows):
    assert list(rows) == list(FULL.operators)
    for op in FULL.ops:
        _, exact, bounded, *_ = (set(cell.split(", ")) - {""} for cell in rows[op.name])
        types, with_bound = set(), set()
        for count, case in enumerate(draw_cases(replace(FULL, ops=(op,)))):
            types.add(script.type_of(case))
            with_bound |= {script.type_of(case)} if script.is_bounded(case) else set()
            if count >= 24 and (types - with_bound, with_bound) == (exact, bounded):
                break
        assert (types - with_bound, with_bound) == (exact, bounded), op.name


def test_it_has_the_kernels_of_builtin(rows, rigs):
    listed = {name for name, cells in rows.items() if cells[3] and FULL.operators[name].reference}
    assert listed == set(rigs[0].device.engine.kernels)


@pytest.mark.parametrize("op", ["FILL", "ZEROS_LIKE", "EXP"])
def test_a_new_run_gives_the_same_row(rows, rigs, op):
    assert script.row(FULL, FULL.operators[op], rigs) == rows[op]
