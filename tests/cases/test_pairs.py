import itertools
from dataclasses import replace

import pytest

from kernelrig.cases.draw import draw_case
from kernelrig.cases.pair_coverage import pair_coverage
from kernelrig.cases.select import draw_cases
from kernelrig.cases.selection import Selection
from kernelrig.cases.suite import load_suite
from kernelrig.ops import Operator, Sketch
from kernelrig.ops.sketch import like
from rig import kernelrig

FULL = load_suite("full")


def draw_toy(c):
    """Has rare options, a choice behind two of them, and a range that depends on a choice."""
    dtype = c.pick("dtype", ("int8",) * 200 + ("float32",))
    rare, rarer = c.flag("rare", 2), c.flag("rarer", 1)
    if rare and rarer:
        c.pick("hidden", ("a", "b", "c"))
    c.flag("never", 0)
    c.integer("size", 1, 900 if rare else 500, edges=(16,))
    sketch = Sketch(c, invokes=1)
    x = sketch.input("input", dtype, (1,), patterns=("bits",))
    return sketch.one_node("ZEROS_LIKE", [x], like(x, (1,)))


TOY = Operator("TOY", draw_toy)


def toy_suite(**changes):
    return replace(FULL, ops=(TOY,), operators={**FULL.operators, "TOY": TOY}, cases=1, **changes)


def pairs_in(records):
    return {frozenset(pair) for each in records for pair in itertools.combinations(each.items(), 2)}


def every_toy():
    both = (False, True)
    for dtype, rare, rarer, size in itertools.product(
        ("int8", "float32"), both, both, (1, 16, "max")
    ):
        record = {"dtype": dtype, "rare": rare, "rarer": rarer, "size": size}
        yield from [record | {"hidden": h} for h in "abc"] if rare and rarer else [record]


@pytest.mark.parametrize("seed", range(5))
def test_few_cases_hold_every_pair_that_enumeration_finds(seed):
    records = [dict(case.params) for case in draw_cases(toy_suite(seed=seed))]
    for record in records:
        if record["size"] == (900 if record["rare"] else 500):
            record["size"] = "max"
    assert pairs_in(every_toy()) <= pairs_in(records)
    assert not any(record["never"] for record in records)
    assert len(records) < 30


def test_the_report_names_what_random_cases_miss():
    random = pair_coverage(toy_suite(pairs=False), TOY, probes=0)
    assert "dtype = int8 with rare = True" in random.missed
    assert pair_coverage(toy_suite(), TOY, probes=300).missed == []


def test_probes_find_pairs_that_the_suite_never_met():
    suite = replace(FULL, cases=1, pairs=False)
    alone, probed = (pair_coverage(suite, FULL.operators["PAD"], n) for n in (0, 50))
    assert alone.reached == probed.reached
    assert set(alone.missed) < set(probed.missed)


def test_a_pair_case_is_the_same_under_any_selection_and_can_be_redrawn():
    suite = replace(
        FULL, ops=(FULL.operators["GATHER"],), cases=1, large=False, neighbours=0, patterns=0
    )
    digests = {case.id: case.digest for case in draw_cases(suite)}
    chosen = list(draw_cases(replace(suite, cases=3), Selection(("float32",))))[3:]
    assert len(chosen) > 10
    for case in chosen:
        again, _ = draw_case(suite.operators, case.op, case.origin, given=case.params)
        assert case.dtype == "float32"
        assert case.digest == digests[case.id] == again.digest


def test_the_command_counts_pairs_and_lists_those_missed():
    full = kernelrig("pairs", "--op", "broadcast_args")
    few = kernelrig("pairs", "--op", "broadcast_args", "--cases", "1")
    assert (full.status, few.status) == (0, 0)
    assert "misses" not in full.output
    assert full.output.splitlines()[-2].split()[::3] == ["total", "0"]
    assert "BROADCAST_ARGS misses dtype = int64 with rank = 1" in few.output
