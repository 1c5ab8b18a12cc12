import re

import pytest

from cable import Cable
from devices import detail, ending, run_one
from kernelrig.errors import RigError
from wired import attach, copying, is_right, small_board


@pytest.fixture
def cable(tmp_path):
    with Cable(small_board(), tmp_path) as cable:
        yield cable


def run_with(cable, plan, case=None, timeout=20):
    """The outcome under a plan of faults, after which the device must work as before."""
    case = case or copying()
    with attach(cable, timeout) as device:
        cable.plan(plan)
        outcome = run_one(device, case)
        cable.plan("")
        assert is_right(run_one(device, case), case)
    return outcome


@pytest.mark.parametrize("plan", ["R", ".R", "U"])
def test_one_restart_in_mid_case_costs_a_retry(cable, plan):
    outcome = run_with(cable, plan)
    assert is_right(outcome, copying())
    assert outcome.retries >= 1


@pytest.mark.parametrize("plan", ["RR", "UU", "R.U"])
def test_a_case_that_restarts_the_board_again_is_a_crash(cable, plan):
    outcome = run_with(cable, plan)
    assert (ending(outcome), detail(outcome)) == (
        "crash",
        "the device restarted during the case, twice",
    )


def test_a_restart_between_cases_is_not_held_against_the_next(cable):
    case = copying()
    with attach(cable) as device:
        cable.reset()
        cable.plan("R")
        outcome = run_one(device, case)
    assert is_right(outcome, case)
    assert outcome.retries >= 2


def wiggle_at_invokes(cable, counts):
    """Pulls the plug as the board answers, when it has done each of `counts` invokes."""
    counts = set(counts)

    def pull(data):
        if cable.invokes in counts:
            counts.remove(cable.invokes)
            cable.wiggle()
        return data

    cable.from_board.filter = pull


def test_a_port_that_vanishes_twice_under_a_running_board_is_no_crash(cable):
    wiggle_at_invokes(cable, [2, 4])
    outcome = run_with(cable, "")
    assert is_right(outcome, copying())
    assert outcome.retries >= 2
    assert cable.boots == 1


def test_a_port_that_always_vanishes_is_the_rigs_failure(cable):
    wiggle_at_invokes(cable, range(2, 100, 2))
    with attach(cable) as device, pytest.raises(RigError, match=r"lost .*4 times in one case"):
        run_one(device, copying())


@pytest.mark.parametrize("plan", ["W", ".W"])
def test_a_wrong_bit_that_never_repeats_stands(cable, plan):
    assert run_with(cable, plan).fills_differ


def test_a_wrong_bit_under_both_fills_that_never_repeats_stands(cable):
    outcome = run_with(cable, "WW")
    assert outcome.outputs[0][0].data[0] == copying().outputs[0][0].tobytes()[0] ^ 1


def test_a_guard_hit_that_never_repeats_stands_and_restarts_the_board(cable):
    assert detail(run_with(cable, "O")) == "write 1 byte past the end of output 0, in step 0"
    assert cable.boots == 2


def test_a_fault_that_never_repeats_stands_though_its_report_is_lost(cable):
    spoilt = []

    def spoil_first_fault(data):
        if cable.invokes and b"\x91" in data and not spoilt:
            spoilt.append(data)
            return data.replace(b"\x91", b"\x93")
        return data

    cable.from_board.filter = spoil_first_fault
    outcome = run_with(cable, "F")
    assert spoilt
    assert ending(outcome) == "crash"
    assert "division by zero" in detail(outcome)


@pytest.mark.parametrize(("plan", "stands"), [("WW", True), ("W", True), ("", False)])
def test_outputs_that_came_before_the_link_broke_stand(cable, plan, stands):
    case = copying(4000)
    start = []

    def pull_during_the_report(data):
        if cable.invokes == 2 and not start:
            start.append(cable.from_board.count)
        if len(start) == 1 and cable.from_board.count > start[0] + 6000:
            start.append("pulled")
            cable.wiggle()
        return data

    cable.from_board.filter = pull_during_the_report
    outcome = run_with(cable, plan, case)
    assert "pulled" in start
    assert bool(outcome.damage or outcome.fills_differ) == stands


def test_a_slow_kernel_is_waited_for_and_runs_once(cable):
    assert is_right(run_with(cable, "S"), copying())
    assert cable.invokes == 4


@pytest.mark.parametrize("plan", ["H", "T"])
def test_a_hang_on_a_board_that_nothing_can_reset_blames_nobody(cable, plan):
    with attach(cable, timeout=0.3) as device:
        cable.plan(plan)
        with pytest.raises(RigError, match=r"either the kernel hangs .* or the link broke"):
            run_one(device, copying())


def test_results_that_always_arrive_damaged_are_not_a_hang(cable):
    with attach(cable, timeout=0.1) as device:
        # Only where it is a frame's kind: a greeting's nonce may have that byte too.
        cable.from_board.filter = lambda data: re.sub(rb"(?s)(\0.\x83)", b"\\1!", data)
        with pytest.raises(RigError, match="only damaged frames"):
            run_one(device, copying())


def test_a_faulted_runner_with_no_reset_runs_no_more_cases(tmp_path):
    (tmp_path / "no-reset").touch()
    with Cable(small_board(), tmp_path) as cable, attach(cable) as device:
        cable.plan("F")
        assert ending(run_one(device, copying())) == "crash"
        with pytest.raises(RigError, match="cannot restart itself"):
            run_one(device, copying())


def test_a_case_too_large_gives_the_sizes(cable):
    with attach(cable) as device:
        outcome = run_one(device, copying(40_000))
    assert ending(outcome) == "no-room"
    assert "its tensors 320004" in detail(outcome)
