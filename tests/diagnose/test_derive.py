import random
import tracemalloc
from dataclasses import replace

import pytest
from kernelrig.diagnose.condition import derive

from kernelrig.choices.condition import parse_condition
from kernelrig.diagnose import groups
from kernelrig.results.record import Result


def rows(count, seed=0):
    rng = random.Random(seed)
    for _ in range(count):
        row = {name: rng.randint(1, 4) for name in ("batch", "stride", "kernel", "rows", "rank")}
        row |= {name: rng.random() < 0.5 for name in ("has_bias", "padded", "large")}
        row |= {"channels": rng.randint(1, 40), "mode": rng.choice(["same", "valid", "it's"])}
        yield row | ({"rare": rng.randint(0, 3)} if row["large"] else {})


def derived(cases, fails, probes=()):
    sides = {True: [], False: []}
    for row in cases:
        sides[bool(fails(row))].append(row)
    return derive(sides[True], sides[False], probes).text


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
        "rank == 1 or mode == 'same'",
    ],
)
def test_the_planted_condition_is_found(planted):
    found = derived(rows(400), parse_condition(planted).holds)
    assert sorted(found.split()) == sorted(planted.split())


@pytest.mark.parametrize(
    ("count", "share"), [(4, 0.25), (8, 0.3), (16, 0.1), (200, 0.01), (200, 0.4)]
)
def test_failures_at_random_get_no_condition(count, share):
    stated = 0
    for seed in range(20):
        cases = list(rows(count, seed))
        failures = max(1, round(count * share))
        stated += derive(cases[:failures], cases[failures:]).text is not None
    assert stated <= 1


def test_a_failure_that_also_needs_certain_values_gets_the_condition_that_all_meet():
    rng = random.Random(1)
    assert derived(rows(600), lambda row: row["batch"] > 1 and rng.random() < 0.4) == "batch > 1"


def test_a_stray_failure_does_not_spoil_the_condition():
    cases = list(rows(300))
    stray = next(row for row in cases if row["has_bias"])
    assert derived(cases, lambda row: not row["has_bias"] or row is stray) == "not has_bias"


def test_probes_place_a_threshold_that_the_run_leaves_open():
    cases = [row for row in rows(300) if not 17 < row["channels"] < 30]
    probes = [(cases[0] | {"channels": n}, n > 21) for n in (21, 22)]
    assert derived(cases, lambda row: row["channels"] > 21, probes) == "channels > 21"


def test_names_that_no_condition_can_hold_are_left_out():
    cases = [dict.fromkeys(("in", "a b", "true", ""), i % 2) for i in range(100)]
    assert derived(cases, lambda row: row["in"]) is None


def results(count, verdict_of):
    for i, row in enumerate(rows(count)):
        verdict = verdict_of(row, i)
        yield Result(str(i), "t", "OP", "int8", verdict, row, failed=verdict != "exact")


def grouped(count, verdict_of):
    found = groups.group(results(count, verdict_of))
    groups.count(found, results(count, verdict_of))
    return found


def test_one_bug_with_two_verdicts_is_one_group():
    (found,) = grouped(
        300, lambda row, i: "exact" if row["batch"] == 1 else ("crash", "mismatch")[i % 2]
    )
    assert (found.condition, set(found.verdicts)) == ("batch > 1", {"crash", "mismatch"})


def test_a_crash_that_hides_a_mismatch_is_a_group_of_its_own():
    found = grouped(300, lambda row, _: "mismatch" if row["has_bias"] else "crash")
    assert {each.verdicts: each.condition for each in found} == {
        ("crash",): "not has_bias",
        ("mismatch",): "true",
    }


def test_a_type_with_one_failure_takes_the_condition_of_the_others():
    def verdict_of(row, _):
        return "crash" if row["rank"] > 3 else "exact"

    cases = list(results(60, verdict_of))
    few = [each for each in cases if not each.failed][:9] + [each for each in cases if each.failed][
        :1
    ]
    found = groups.group(replace(each, dtype="int32") if each in few else each for each in cases)
    assert {each.first.dtype: each.condition for each in found}["int32"] is None
    groups.pool(found)
    assert [each.condition for each in found] == ["rank > 3"] * 2


def test_two_failures_are_too_few_for_any_condition():
    cases = [row | {"odd": i < 2} for i, row in enumerate(rows(500))]
    assert derived(cases, lambda row: row["odd"]) is None


def test_counts_cover_the_whole_run_in_memory_that_does_not_grow(monkeypatch):
    monkeypatch.setattr(groups, "MAX_SAMPLE", 100)
    peaks = []
    for count in (400, 4000):
        tracemalloc.start()
        (found,) = grouped(count, lambda row, _: "mismatch" if row["padded"] else "exact")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        padded = sum(row["padded"] for row in rows(count))
        assert found.counts == {(True, True): padded, (False, False): count - padded}
    assert peaks[1] < peaks[0] + 100_000
