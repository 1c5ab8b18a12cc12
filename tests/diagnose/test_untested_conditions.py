"""What a run's cases alone suggest, with no experiments."""

import random
from pathlib import Path

import pytest

from kernelrig.cases.selection import EVERY_CASE
from kernelrig.choices.condition import parse_condition
from kernelrig.diagnose.findings import evidence
from kernelrig.diagnose.findings.counts import count
from kernelrig.diagnose.findings.joining import joined
from kernelrig.diagnose.findings.laboratory import Laboratory, Setting
from kernelrig.diagnose.findings.untested import add_untested_causes
from kernelrig.numerics import Arithmetic
from kernelrig.results.record import Result

FACTS = {
    "mismatch": {"kind": "wrong_values"},
    "crash": {"kind": "fault", "site": {"address": 64, "file": "a.c", "line": 3}},
}


def rows(count, seed=0):
    rng = random.Random(seed)
    for _ in range(count):
        row = {name: rng.randint(1, 4) for name in ("batch", "stride", "kernel", "rows", "rank")}
        row |= {name: rng.random() < 0.5 for name in ("has_bias", "padded", "large")}
        row |= {"channels": rng.randint(1, 40), "mode": rng.choice(["same", "valid", "it's"])}
        yield row | ({"rare": rng.randint(0, 3)} if row["large"] else {})


def results(cases, verdict_of):
    for i, row in enumerate(cases):
        verdict = verdict_of(row)
        fields = {"failed": verdict != "exact", "facts": FACTS.get(verdict)}
        yield Result(str(i), "t", "OP", "int8", verdict, row, **fields)


def laboratory(results):
    lab = Laboratory("OP", Setting({}, Path(), lambda _: None, lambda _: ()), EVERY_CASE)
    for result in results:
        lab.evidence.sample(result)
    add_untested_causes(lab)
    joined([lab], Arithmetic(), False)
    return lab


def derived(cases, fails):
    lab = laboratory(results(cases, lambda row: "mismatch" if fails(row) else "exact"))
    return [cause.stated_where for cause in lab.causes]


@pytest.mark.parametrize(
    "planted",
    [
        "batch > 1",
        "batch == 3",
        "not has_bias",
        "channels % 4 != 0",
        "channels < 8",
        "stride > kernel",
        "rows % stride != 0",
        'mode == "it\'s"',
        "rare > 1",
        "padded and channels > 16",
        "stride > kernel and stride > rows",
        "channels % 16 == 0",
    ],
)
def test_the_planted_condition_is_found(planted):
    (found,) = derived(rows(400), parse_condition(planted).holds)
    assert sorted(found.split()) == sorted(planted.split())


@pytest.mark.parametrize(
    ("count", "share"), [(4, 0.25), (8, 0.3), (16, 0.1), (200, 0.01), (200, 0.4)]
)
def test_failures_at_random_get_no_condition(count, share):
    stated = 0
    for seed in range(20):
        cases = list(rows(count, seed))
        failures = max(1, round(count * share))
        failing = {id(row) for row in cases[:failures]}
        stated += any(derived(cases, lambda row, failing=failing: id(row) in failing))
    assert stated <= 1


def test_a_condition_under_which_many_cases_pass_is_not_stated_untested():
    rng = random.Random(1)
    assert derived(rows(600), lambda row: row["batch"] > 1 and rng.random() < 0.4) == [None]


def test_a_stray_failure_does_not_spoil_the_condition():
    cases = list(rows(300))
    stray = next(row for row in cases if row["has_bias"])
    assert derived(cases, lambda row: not row["has_bias"] or row is stray) == ["not has_bias", None]


def test_two_conditions_are_two_causes_and_not_one_with_an_or():
    found = derived(rows(400), parse_condition("rank == 1 or mode == 'same'").holds)
    assert sorted(found) == ["mode == 'same'", "rank == 1"]


def test_names_that_no_condition_can_hold_are_left_out():
    cases = [dict.fromkeys(("in", "a b", "true", ""), i % 2) for i in range(100)]
    assert derived(cases, lambda row: row["in"]) == [None]


def test_two_verdicts_are_two_causes_until_an_experiment_joins_them():
    rng = random.Random(0)

    def verdict_of(row):
        return "exact" if row["batch"] == 1 else rng.choice(("crash", "mismatch"))

    causes = laboratory(results(rows(300), verdict_of)).causes
    assert sorted(each.symptom.verdict for each in causes) == ["crash", "mismatch"]


def test_a_crash_that_hides_a_mismatch_is_a_cause_of_its_own():
    lab = laboratory(results(rows(300), lambda row: "mismatch" if row["has_bias"] else "crash"))
    assert {each.symptom.verdict: each.where for each in lab.causes} == {
        "crash": "not has_bias",
        "mismatch": "true",
    }


def test_two_failures_are_too_few_for_any_condition():
    cases = [row | {"odd": i < 2} for i, row in enumerate(rows(500))]
    assert derived(cases, lambda row: row["odd"]) == [None]


def test_counts_cover_the_whole_run_though_the_evidence_is_a_sample(monkeypatch):
    monkeypatch.setattr(evidence, "MAX_SAMPLE", 100)
    run = [*results(rows(1000), lambda row: "mismatch" if row["padded"] else "exact")]
    lab, padded = laboratory(run), sum(each.failed for each in run)
    (counts,) = count([lab], ((lab, each) for each in run)).values()
    assert len(lab.evidence.table) == 200
    assert counts.by_type == {("int8", True, True): padded, ("int8", False, False): 1000 - padded}


def test_two_axes_are_compared_although_some_cases_have_only_one():
    cases = [
        row | {"block_h": row["stride"]} | ({"block_w": row["kernel"]} if row["padded"] else {})
        for row in rows(400)
    ]
    fails = parse_condition("block_h != block_w").holds
    assert derived(cases, lambda row: "block_w" in row and fails(row)) == ["block_h != block_w"]


def test_a_long_condition_is_not_stated_untested():
    fails = parse_condition("batch > 1 and has_bias and padded").holds
    assert derived(rows(600), fails) == [None]
