"""Cases that are sent ahead get the outcomes that they get one at a time."""

import random
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

from devices import detail, ending, run_one
from kernelrig.errors import RigError
from kernelrig.link.process import Process
from kernelrig.targets.case_queue import MOST_AHEAD
from kernelrig.targets.load import load_target
from rig import write_yaml
from stunts import stunt

PLAIN, WRONG, TRAP, HANG, OVERRUN, UNWRITTEN, REFUSE, COUNT, RESET = range(9)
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
    """A device sends few cases ahead at first, so it is given some to warm up on."""
    assert not any(outcome.stop for outcome in device.run(cases_of(*[PLAIN] * MOST_AHEAD)))
    return list(device.run(cases))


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
        alone = [run_one(device, case) for case in cases]
        together = ahead(device, cases)
    assert {ending(each) for each in alone} == {"ran", "crash", "refused"}
    assert any(each.damage for each in alone) and any(each.second_outputs for each in alone)
    assert [each.log[0] for each in alone] == [chr(ord("A") + i % 26) for i in range(count)]
    assert together == alone


def test_requests_go_in_few_writes_and_sequence_numbers_do_not_run_out(tmp_path):
    with (
        started(tmp_path) as device,
        mock.patch.object(Process, "write", autospec=True, side_effect=Process.write) as write,
    ):
        outcomes = ahead(device, cases_of(*[PLAIN] * 600))
    assert write.call_count < 100
    assert list(map(first_value, outcomes)) == [i % 26 * 100 for i in range(600)]


def test_a_hang_is_that_of_one_case(tmp_path):
    with started(tmp_path, timeout=0.5) as device:
        outcomes = ahead(device, cases_of(UNWRITTEN, PLAIN, HANG, PLAIN))
    assert [(ending(o), o.log, o.retries) for o in outcomes] == [
        *(("ran", "A", 0), ("ran", "B", 0), ("hang", "CC", 1), ("ran", "D", 0))
    ]
    assert outcomes[0].second_outputs


@pytest.mark.parametrize("detour", [UNWRITTEN, (PLAIN, GREEDY), (PLAIN, SEVERAL_FRAMES)])
def test_a_result_that_has_come_is_never_asked_for_again(tmp_path, detour):
    with started(tmp_path) as device:
        outcomes = ahead(device, cases_of(COUNT, detour, COUNT, COUNT))
    assert [first_value(outcomes[i]) for i in (0, 2, 3)] == [0, 1, 2]


@pytest.mark.parametrize("target", ["native", "sim-m4", "qemu-m4", "qemu-m55", "qemu-rv32"])
@pytest.mark.parametrize("mood", [OVERRUN, TRAP])
def test_no_state_outlasts_damage_or_a_crash_and_an_emulator_is_only_reset(tmp_path, target, mood):
    with (
        started(tmp_path, target) as device,
        mock.patch.object(Process, "close", autospec=True, side_effect=Process.close) as close,
    ):
        outcomes = ahead(device, cases_of(COUNT, COUNT, mood, COUNT, COUNT))
        assert close.call_count == (target == "native")
    assert outcomes[2].damage or outcomes[2].stop
    assert [first_value(outcomes[i]) for i in (0, 1, 3, 4)] == [0, 1, 0, 1]
    assert [each.log for each in outcomes] == list("ABCDE")


@pytest.mark.parametrize("target", ["qemu-m4", "qemu-m0"])
def test_a_kernel_that_resets_the_chip_has_crashed(tmp_path, target):
    with started(tmp_path, target) as device:
        outcomes = ahead(device, cases_of(PLAIN, RESET, PLAIN, RESET))
    assert [(ending(o), o.retries) for o in outcomes] == [("ran", 0), ("crash", 0)] * 2
    assert detail(outcomes[3]) == "the device restarted during the case"


def test_a_spoilt_request_is_a_retry_and_no_hang(tmp_path):
    real = Process.write

    def spoil_the_second(process, data):
        """The first goes alone, and the other two together."""
        frames = data.split(b"\0\0")
        if len(frames) == 2:
            frames[0] = frames[0][:-1]
        real(process, b"\0\0".join(frames))

    with started(tmp_path, timeout=0.5) as device:
        ahead(device, [])
        with mock.patch.object(Process, "write", spoil_the_second):
            outcomes = list(device.run(cases_of(PLAIN, PLAIN, PLAIN)))
    assert [(first_value(o), o.retries) for o in outcomes] == [(0, 0), (100, 1), (200, 0)]


def test_a_failure_of_the_rig_waits_for_its_case_and_costs_no_finding(tmp_path):
    with started(tmp_path, timeout=0.5) as device:
        ahead(device, [])
        outcomes = device.run(cases_of(UNWRITTEN, HANG))
        with mock.patch.object(Process, "__init__", side_effect=RigError("no emulator")):
            assert next(outcomes).fills_differ
            with pytest.raises(RigError, match="did not come back"):
                next(outcomes)


def test_cases_that_are_never_asked_for_do_no_harm(tmp_path):
    with started(tmp_path) as device:
        ahead(device, [])
        next(device.run(cases_of(PLAIN, PLAIN, TRAP, OVERRUN)))
        outcome = run_one(device, stunt(500))
    assert (first_value(outcome), outcome.log, outcome.retries) == (500, "F", 0)


def test_nothing_is_sent_ahead_to_a_uart(tmp_path):
    with started(tmp_path, "qemu-m4-uart") as device:
        ahead(device, [])
        next(device.run(cases_of(COUNT, COUNT, COUNT)))
        assert first_value(run_one(device, stunt(COUNT))) == 1
