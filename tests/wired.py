"""Cases and devices for the tests that go through tests/cable.py."""

import functools
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from cable import Cable, board_image
from devices import ending
from kernelrig.cases.case import Case
from kernelrig.cases.select import draw_cases, endless_recipes
from kernelrig.cases.suite import load_suite
from kernelrig.judge.decide import judge
from kernelrig.judge.skip import why_skipped
from kernelrig.numerics import Arithmetic
from kernelrig.ops import Draft
from kernelrig.outcome import Engine, Outcome
from kernelrig.targets.kinds.port import PortTarget
from kernelrig.targets.load import load_target
from kernelrig.targets.target import Device
from kernelrig.tflite import Graph, Node, Tensor

OPERATORS = ("FILL", "MIRROR_PAD", "SPACE_TO_BATCH_ND", "SignalOverlapAdd")


@functools.cache
def small_board() -> Path:
    return board_image(OPERATORS)


def attach(cable: Cable, timeout: float = 20) -> closing[Device]:
    return closing(
        PortTarget(name="board", kind="port", port=str(cable.port), timeout=timeout).start()
    )


def drawn(operators: tuple[str, ...], count: int) -> list[Case]:
    """`count` cases of each."""
    suite = load_suite("smoke")
    ops = tuple(suite.operators[name] for name in operators)
    return list(draw_cases(replace(suite.without_extras, ops=ops, cases=count)))


def runnable(engine: Engine, total: int) -> Iterator[Case]:
    """The first `total` cases that the engine would not skip, taking its operators in turn."""
    suite = load_suite("smoke")
    ops = tuple(op for op in suite.ops if op.name in (engine.kernels or ()))
    cases = (each.make(suite.operators) for each in endless_recipes(replace(suite, ops=ops)))
    target = load_target("native")
    return islice((case for case in cases if not why_skipped(case, engine, target)), total)


def passes(outcome: Outcome, case: Case) -> bool:
    return not judge(case, outcome, Arithmetic()).fails(strict=False)


def raw_bytes(case: Case) -> int:
    steps = (*case.draft.inputs, *case.outputs)
    return len(case.model) + sum(array.nbytes for step in steps for array in step)


def copying(count: int = 4) -> Case:
    """One invoke that moves `count` random floats, and pads them with one more."""
    values = np.random.default_rng(count).random(count, np.float32)
    x, y = Tensor("float32", (count,)), Tensor("float32", (count + 1,))
    paddings = Tensor("int32", (1, 2), data=np.array([[0, 1]], np.int32))
    graph = Graph((Node("MIRROR_PAD", (x, paddings), (y,), {"mode": 1}),), (x,), (y,))
    draft = Draft(graph, ((values,),))
    return Case("copy", "MIRROR_PAD", "float32", {}, draft, load_suite("smoke").operators)


def is_right(outcome: Outcome, case: Case) -> bool:
    got = [[output.data for output in step] for step in outcome.outputs]
    wanted = [[array.tobytes() for array in step] for step in case.outputs]
    clean = not outcome.damage and not outcome.fills_differ
    return ending(outcome) == "ran" and got == wanted and clean


def essence(outcome: Outcome) -> Outcome:
    """All that a verdict is made from."""
    return replace(outcome, log="", retries=0)
