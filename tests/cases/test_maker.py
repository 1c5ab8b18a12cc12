"""Cases from the second process are those of the first, and a lost one is never passed over."""

import itertools
import json
import shutil
import time
from contextlib import closing
from dataclasses import replace
from functools import partial

import pytest

from kernelrig import run
from kernelrig.cases import maker as maker_module
from kernelrig.cases.draw import Selection, draw_cases, draw_without_end
from kernelrig.cases.maker import Maker
from kernelrig.cases.stored import stored_cases
from kernelrig.cases.suite import load_suite
from kernelrig.choices.condition import parse_condition
from kernelrig.errors import InputError
from kernelrig.results.record import RunRecord
from kernelrig.results.recorder import Recorder
from kernelrig.targets.load import load_target
from rig import kernelrig, write_yaml

MANY = ("run", "-t", "native", "--op", "FILL", "--cases", 500)


@pytest.fixture
def maker():
    with closing(Maker("kernelrig.cases.draw")) as maker:
        yield maker


@pytest.fixture
def children(monkeypatch):
    """The processes that the command line starts."""
    started, start = [], maker_module._start
    monkeypatch.setattr(maker_module, "_start", lambda m: started.append(start(m)) or started[-1])
    return started


def essence(case):
    goldens = [array.tobytes() for step in case.outputs for array in step]
    return case.id, case.dtype, json.dumps(case.params), case.origin, case.digest, goldens


@pytest.mark.parametrize("name", ["smoke", "invalid"])
def test_every_operators_cases_arrive_whole(maker, name):
    source = partial(draw_cases, replace(load_suite(name), cases=3))
    assert list(map(essence, maker.take_over(source)())) == list(map(essence, source()))


def test_each_pass_starts_again_though_the_last_was_left(maker):
    suite = load_suite("smoke")
    selection = Selection(("int8",), parse_condition("invokes == 1"))
    source = partial(draw_without_end, replace(suite, ops=suite.ops[:3]), selection)
    theirs = maker.take_over(source)
    passes = [[case.id for case in itertools.islice(s(), 40)] for s in (theirs, theirs, source)]
    assert passes[0] == passes[1] == passes[2] and len(passes[0]) == 40


def test_cases_that_are_slow_to_make_do_not_wait_for_a_batch(maker, monkeypatch):
    monkeypatch.setattr(run, "PROMPT", 0)
    made = []
    cases = (made.append(case) or case for case in draw_cases(load_suite("smoke")))
    target, recorder = load_target("native"), Recorder(RunRecord("run"))
    run.with_rig(target, recorder, lambda rig: next(run.run_cases(rig, cases, recorder)) and ())
    assert len(made) == 1 == recorder.tallies["native"].verdicts.total()
    # Each None is a nap.
    slow = maker.take_over(partial(map, time.sleep, [0.2, 3600]))
    assert next(slow()) is None


def test_stored_cases_arrive_up_to_a_bad_one_and_then_its_error(maker, tmp_path):
    kernelrig("vectors", tmp_path, "--op", "SignalOverlapAdd", "--op", "WHILE", "--cases", 10)
    (sorted(tmp_path.iterdir())[18] / "data.npz").write_bytes(b"PK")
    source, _ = stored_cases(tmp_path, load_suite("smoke").operators, (), Selection())
    theirs = maker.take_over(source)()
    assert [essence(next(theirs)) for _ in range(18)] == [
        essence(case) for case in itertools.islice(source(), 18)
    ]
    with pytest.raises(InputError, match=r"0008.data\.npz is truncated"):
        next(theirs)


def test_a_large_run_gives_each_target_the_results_of_a_small_one(tmp_path, children):
    shutil.copy(write_yaml(tmp_path / "a.yaml", extends="native"), tmp_path / "b.yaml")
    targets = "-t", tmp_path / "a.yaml", "-t", tmp_path / "b.yaml"
    small = kernelrig("run", *targets, "--op", "FILL", "--cases", 499, out=tmp_path / "small")
    assert len(children) == 1
    large = kernelrig("run", *targets, "--op", "FILL", "--cases", 500, out=tmp_path / "large")
    assert len(children) == 3 and all(child.poll() is not None for child in children)
    assert (large.status, large.verdicts) == (0, {"exact": 1000})
    assert [case for case in large.cases if not case["id"].endswith("499")] == small.cases


def test_a_maker_that_dies_is_the_rigs_failure_and_no_pass(out, children, monkeypatch):
    real = Maker._receive

    def receive(maker):
        for case in real(maker):
            yield case
            children[-1].kill()

    monkeypatch.setattr(Maker, "_receive", receive)
    done = kernelrig(*MANY, out=out)
    assert done.status == 3 and "the process that makes the cases ended early" in done.output
    assert 0 < done.verdicts["exact"] < 500


def test_a_users_operator_is_drawn_where_its_prints_are_seen(tmp_path, out):
    (tmp_path / "mine.py").write_text(
        "from kernelrig.ops import Operator\n"
        "from kernelrig.ops.movement.fill import FILL\n"
        "MINE = Operator('Mine', lambda c: print('drawing') or FILL.draw(c))\n"
    )
    suite = write_yaml(tmp_path / "s.yaml", plugins=["mine.py"], ops=["Mine"], cases=500)
    done = kernelrig("run", "-t", "native", "--suite", suite, out=out)
    assert (done.status, done.output.count("drawing")) == (0, 500)
