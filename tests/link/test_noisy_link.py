import pytest

from cable import Cable, Noise
from devices import run_one
from wired import OPERATORS, attach, copying, drawn, essence, is_right, raw_bytes, small_board


@pytest.fixture
def cable(tmp_path):
    with Cable(small_board(), tmp_path) as cable:
        yield cable


def test_noise_changes_no_outcome_and_runs_nothing_twice(cable):
    cases = drawn(OPERATORS, 125)
    assert sum(len(case.draft.inputs) > 1 for case in cases) > 50
    with attach(cable) as device:
        clean = [run_one(device, case) for case in cases]
    assert all(map(is_right, clean, cases))
    invokes = cable.invokes
    assert invokes == 2 * sum(len(case.draft.inputs) for case in cases)

    down, up = cable.to_board.filter, cable.from_board.filter = Noise(1), Noise(2)
    with attach(cable) as device:
        noisy = [run_one(device, case) for case in cases]
    assert list(map(essence, noisy)) == list(map(essence, clean))
    assert cable.invokes == 2 * invokes
    assert min(down.faults, up.faults) > 15
    assert sum(outcome.retries for outcome in noisy) > (down.faults + up.faults) / 2


@pytest.mark.parametrize(("rarity", "floats"), [(5000, 12_000), (300, 600)])
def test_a_tensor_far_longer_than_the_gap_between_faults_gets_through(cable, rarity, floats):
    case = copying(floats)
    with attach(cable) as device:
        down, up = cable.to_board.filter, cable.from_board.filter = (
            Noise(3, rarity),
            Noise(4, rarity),
        )
        assert is_right(run_one(device, case), case)
    assert min(down.faults, up.faults) > 3
    assert cable.invokes == 2


def test_every_frame_sent_twice_runs_once(cable):
    cases = [*drawn(("SignalOverlapAdd",), 10), copying(2000)]
    cable.to_board.filter = cable.from_board.filter = lambda data: data + data
    with attach(cable) as device:
        assert all(is_right(run_one(device, case), case) for case in cases)
    assert cable.invokes == 2 * sum(len(case.draft.inputs) for case in cases)


def lose(count):
    """Drops the next `count` bytes."""

    def drop(data):
        nonlocal count
        kept, count = data[count:], max(0, count - len(data))
        return kept

    return drop


@pytest.mark.parametrize("wire", ["to_board", "from_board"])
@pytest.mark.parametrize("count", [1, 5, 12, 200])
def test_a_lost_request_start_notice_or_result_runs_once(cable, wire, count):
    case = copying(20)
    with attach(cable) as device:
        getattr(cable, wire).filter = lose(count)
        assert is_right(run_one(device, case), case)
    assert cable.invokes == 2


def test_banner_and_printf_are_the_log(cable):
    case = copying()
    with attach(cable) as device:
        run_one(device, case)
        cable.plan("P")
        printed = run_one(device, case)
        assert run_one(device, case).log == ""
        cable.plan("PWP")
        assert run_one(device, case).log == "printf says héllo\n"
        cable.plan("R")
        restarted = run_one(device, case)
    assert is_right(printed, case)
    assert printed.log == "printf says héllo\n"
    assert "Test board, booting\n" in restarted.log


def test_a_link_far_slower_than_its_baud_rate_works(tmp_path):
    case = copying(300)
    with Cable(small_board(), tmp_path, baud=19200) as cable, attach(cable) as device:
        assert is_right(run_one(device, case), case)
    assert cable.invokes == 2


def test_small_cases_cost_the_wire_little_more_than_their_own_bytes(cable):
    cases = drawn(OPERATORS, 10)
    with attach(cable) as device:
        assert all(is_right(run_one(device, case), case) for case in cases)
    # At 115200 baud, 2 ms each way is as long as 46 bytes.
    cost = cable.to_board.count + cable.from_board.count + 46 * cable.turns
    assert cost <= 1.15 * sum(map(raw_bytes, cases))
