"""Rewrites the table in docs/operators.md from runs of suite `full`."""

import contextlib
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from devices import Checker
from kernelrig.cases.case import Case
from kernelrig.cases.select import draw_cases
from kernelrig.cases.suite import Suite, load_suite
from kernelrig.judge.verdict import Judgement
from kernelrig.ops import Operator
from kernelrig.targets.load import load_target

PAGE = Path(__file__).parents[1] / "docs" / "operators.md"
TARGETS = {"`builtin`": "native", "TFLM": "tflm-host", "LiteRT": "litert"}
HEADER = ("Operator", "Exact", "Bounded", *TARGETS)


@contextlib.contextmanager
def started() -> Iterator[list[Checker]]:
    with contextlib.ExitStack() as stack:
        targets = map(load_target, TARGETS.values())
        yield [Checker(t, stack.enter_context(contextlib.closing(t.start()))) for t in targets]


def type_of(case: Case) -> str:
    packed = case.dtype != "int4" and any(tensor.type == "int4" for tensor in case.graph.tensors)
    return f"{case.dtype}/int4" if packed else case.dtype


def is_bounded(case: Case) -> bool:
    floats = any(tensor.type == "float32" for tensor in case.graph.outputs)
    return floats and case.operators[case.op].bound is not None


def _agreement(judgements: dict[str, list[Judgement]]) -> str:
    agreed = []
    for name, each in judgements.items():
        passes = [judgement.verdict in ("exact", "close") for judgement in each]
        if any(passes):
            agreed.append(name if all(passes) else f"({name})")
    return "all" if agreed == list(judgements) else ", ".join(agreed)


def row(suite: Suite, op: Operator, rigs: list[Checker]) -> tuple[str, ...]:
    by_type = defaultdict(list)
    for case in draw_cases(replace(suite, ops=(op,))):
        by_type[type_of(case)].append(case)
    types = sorted(by_type)
    bounded = [name for name in types if any(map(is_bounded, by_type[name]))]
    exact = [name for name in types if name not in bounded]
    runs = (
        {name: [rig.check(case)[0] for case in by_type[name]] for name in types} for rig in rigs
    )
    return op.name, ", ".join(exact), ", ".join(bounded), *map(_agreement, runs)


def main() -> None:
    suite = load_suite("full")
    with started() as rigs:
        rows = [HEADER, ("---",) * len(HEADER), *(row(suite, op, rigs) for op in suite.ops)]
    prose = PAGE.read_text("utf-8").partition(f"| {HEADER[0]} |")[0]
    table = "".join(f"| {' | '.join(cells)} |\n" for cells in rows)
    PAGE.write_text(prose + table, "utf-8", newline="\n")
    print(f"{PAGE.name} has {len(suite.ops)} operators")


if __name__ == "__main__":
    main()
