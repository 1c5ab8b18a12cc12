"""Targets that run stunts.c, and cases for them."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

import rig
from devices import detail, ending, run_one
from kernelrig.cases.case import Case
from kernelrig.cases.select import draw_cases
from kernelrig.cases.suite import load_suite
from kernelrig.ops import Draft
from kernelrig.ops.registry import load_operators
from kernelrig.ops.sketch import constant
from kernelrig.targets.load import load_target
from kernelrig.tflite import Graph, Node, Tensor

TRAP, NULL_WRITE, CODE_WRITE, OVERFLOW, HANG, SHALLOW_TRAP = range(-1, -7, -1)
STOCK = ("MIRROR_PAD", "SPACE_TO_BATCH_ND")
SOURCE = Path(__file__).with_suffix(".c")


def started(folder, extends, **keys):
    keys |= {"extends": extends, "sources": [str(SOURCE)], "operators": ["FILL", *STOCK]}
    path = rig.write_yaml(folder / "stunts.yaml", **keys)
    return closing(load_target(str(path)).start())


def stunt(value, elements=1):
    given, output = Tensor("int32", ()), Tensor("int32", (elements,))
    node = Node("FILL", (constant(np.array([elements], "int32")), given), (output,))
    draft = Draft(Graph((node,), (given,), (output,)), ((np.array(value, "int32"),),))
    return Case("stunt", "FILL", "int32", {}, draft, load_operators())


def place(function, code):
    """How a fault report should name the line of stunts.c that has `code`."""
    lines = SOURCE.read_text().splitlines()
    (number,) = (i + 1 for i, line in enumerate(lines) if code in line)
    return f"in {function} at stunts.c:{number}"


def assert_twenty_cases_give_their_goldens(device):
    smoke = load_suite("smoke")
    cases = list(
        draw_cases(replace(smoke, ops=tuple(smoke.operators[op] for op in STOCK), cases=10))
    )
    assert len(cases) == 20
    for case in cases:
        outcome = run_one(device, case)
        assert (ending(outcome), outcome.damage, outcome.fills_differ) == ("ran", None, False)
        assert [step[0].data for step in outcome.outputs] == [s[0].tobytes() for s in case.outputs]


def assert_crashes(device, value, *words):
    outcome = run_one(device, stunt(value))
    assert ending(outcome) == "crash", outcome
    for word in words:
        assert word in detail(outcome)
    assert run_one(device, stunt(9)).outputs[0][0].data == b"\x09\0\0\0"


def assert_counts_instructions(device):
    loops = (1, 2, 3, 1001, 1, 1001, 250_001)
    outcomes = [run_one(device, stunt(n)) for n in loops]
    assert {outcome.count_unit for outcome in outcomes} == {"instructions"}
    assert [o.count - outcomes[0].count for o in outcomes] == [2 * (n - 1) for n in loops]
    return outcomes[0].count
