"""Cases that are sent ahead get the outcomes that they get one at a time."""

import random
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from kernelrig.errors import RigError
from kernelrig.link.backlog import DEPTH
from kernelrig.link.process import Process
from kernelrig.targets.load import load_target
from rig import write_yaml
from stunts import stunt

PLAIN, WRONG, TRAP, HANG, OVERRUN, UNWRITTEN, REFUSE, COUNT = range(8)
GREEDY, SEVERAL_FRAMES = 7, 9000


def started(folder, extends="native", **keys):
    source = str(Path(__file__).with_name("moods.c"))
    keys |= {"extends": extends, "sources": [source], "operators": ["FILL"]}
    return closing(load_target(str(write_yaml(folder / "t.yaml", **keys))).start())


def cases_of(*moods):
    """Each logs a letter of its own. A mood may come with a number of elements."""
    pairs = (each if isinstance(each, tuple) else (each, 2) for each in moods)
    return [stunt(number % 26 * 100 + mood, size) for number, (mood, size) in enumerate(pairs)]


def ahead(device, cases):
    device.expect(cases)
    return [device.run(case) for case in cases]


def first_value(outcome):
    return int.from_bytes(outcome.outputs[0][0].data[:4], "little")


@pytest.mark.parametrize("target", ["native", "sim-m4", "qemu-m4"])
def test_any_order_of_faults_gives_each_case_its_own_outcome_and_log(tmp_path, target):
    rng = random.Random(3)
    moods = [PLAIN] * 5 + [WRONG, TRAP, OVERRUN, UNWRITTEN, UNWRITTEN, REFUSE]
    sizes = [2] * 5 + [GREEDY, SEVERAL_FRAMES]
    count = 120 if target == "native" else 24
    cases = cases_of(*((rng.choice(moods), rng.choice(sizes)) for _ in range(count)))
    with started(tmp_path, target) as device:
        alone = [device.run(case) for case in cases]
        together = ahead(device, cases)
    assert {each.ending for each in alone} == {"ran", "crash", "refused"}
    assert any(each.damage for each in alone) and any(each.second_outputs for each in alone)
    assert [each.log[0] for each in alone] == [chr(ord("A") + i % 26) for i in range(count)]
    # The first case after a start finds the stack as no other does.
    assert [replace(o, stack=0) for o in together] == [replace(o, stack=0) for o in alone]


def test_requests_go_in_one_write_and_sequence_numbers_do_not_run_out(tmp_path):
    cases = cases_of(*[PLAIN] * 600)
    with started(tmp_path) as device:
        with mock.patch.object(Process, "write", autospec=True, side_effect=Process.write) as write:
            device.expect(cases)
        outcomes = [device.run(case) for case in cases]
    assert [call.args[1].count(0) for call in write.call_args_list] == [2 * DEPTH]
    assert list(map(first_value, outcomes)) == [i % 26 * 100 for i in range(600)]


def test_a_hang_is_that_of_one_case(tmp_path):
    with started(tmp_path, timeout=0.5) as device:
        outcomes = ahead(device, cases_of(UNWRITTEN, PLAIN, HANG, PLAIN))
    assert [(o.ending, o.log, o.retries) for o in outcomes] == [
        *(("ran", "A", 0), ("ran", "B", 0), ("hang", "C", 0), ("ran", "D", 0))
    ]
    assert outcomes[0].second_outputs


@pytest.mark.parametrize("detour", [UNWRITTEN, (PLAIN, GREEDY), (PLAIN, SEVERAL_FRAMES)])
def test_a_result_that_has_come_is_never_asked_for_again(tmp_path, detour):
    with started(tmp_path) as device:
        outcomes = ahead(device, cases_of(COUNT, detour, COUNT, COUNT))
    assert [first_value(outcomes[i]) for i in (0, 2, 3)] == [0, 1, 2]


def test_a_case_that_is_announced_during_a_large_one_waits_for_its_report(tmp_path):
    large, small = stunt(300, SEVERAL_FRAMES), stunt(COUNT)
    with started(tmp_path) as device:
        outcome = device.run(large, lambda: device.expect([small]))
        later = device.run(small)
    assert (outcome.log, later.log, later.retries, first_value(later)) == ("D", "A", 0, 0)


def test_nothing_is_believed_of_a_device_after_damage(tmp_path):
    with started(tmp_path) as device:
        before, damaged, after = ahead(device, cases_of(COUNT, OVERRUN, COUNT))
    assert damaged.damage and (first_value(before), first_value(after)) == (0, 0)


def test_a_spoilt_request_is_a_retry_and_no_hang(tmp_path):
    real = Process.write

    def spoil_the_second(process, data):
        frames = data.split(b"\0\0")
        frames[1] = frames[1][:-1]
        real(process, b"\0\0".join(frames))

    cases = cases_of(PLAIN, PLAIN, PLAIN)
    with started(tmp_path, timeout=0.5) as device:
        with mock.patch.object(Process, "write", spoil_the_second):
            device.expect(cases)
        outcomes = [device.run(case) for case in cases]
    assert [(first_value(o), o.retries) for o in outcomes] == [(0, 0), (100, 1), (200, 0)]


def test_a_failure_of_the_rig_waits_for_its_case_and_costs_no_finding(tmp_path):
    first, second = cases_of(UNWRITTEN, HANG)
    with started(tmp_path, timeout=0.5) as device:
        device.expect([first, second])
        with mock.patch.object(Process, "__init__", side_effect=RigError("no emulator")):
            assert device.run(first).fills_differ
            with pytest.raises(RigError, match="did not come back"):
                device.run(second)


def test_cases_that_are_never_asked_for_do_no_harm(tmp_path):
    with started(tmp_path) as device:
        device.expect(cases_of(PLAIN, TRAP, OVERRUN))
        outcome = device.run(stunt(500))
    assert (first_value(outcome), outcome.log, outcome.retries) == (500, "F", 0)


def test_nothing_is_sent_ahead_to_a_uart(tmp_path):
    with started(tmp_path, "qemu-m4-uart") as device:
        device.expect(cases_of(COUNT, COUNT))
        assert first_value(device.run(stunt(COUNT))) == 0
