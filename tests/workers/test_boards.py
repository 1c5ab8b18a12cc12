"""A list of boards shares a run, and outlives the loss of any but the last."""

from cable import board_image
from kernelrig.targets.load import load_target
from processes import until
from rig import kernelrig, write_yaml
from simulated_boards import boards, run_on
from wired import OPERATORS, small_board

SELECTION = "--op", "FILL", "--op", "MIRROR_PAD", "--cases", 150


def essence(done):
    return [(case["id"], case["verdict"], case["digest"]) for case in done.cases]


def pulling(cable):
    return lambda: (until(lambda: cable.invokes > 10), cable.pull())


def test_three_boards_of_which_one_is_unplugged_give_the_verdicts_of_one(tmp_path):
    with boards(tmp_path, [small_board()] * 3, baud=921_600) as (target, cables):
        one = run_on(target, *SELECTION, "-j", 1, out=tmp_path / "one")
        assert (one.verdicts, cables[1].invokes) == ({"exact": 300}, 0)
        three = run_on(target, *SELECTION, out=tmp_path / "three", meanwhile=pulling(cables[1]))
    assert (three.status, essence(three)) == (0, essence(one))
    assert cables[2].invokes > 10
    assert f"{cables[1].port} was lost, and the others ran its cases" in three.output
    assert f"{cables[1].port} was lost" in str(three.results["targets"][0]["notes"])


def test_the_loss_of_the_last_board_is_the_rigs_failure(tmp_path, out):
    with boards(tmp_path, [small_board()] * 2, baud=115_200) as (target, cables):
        done = run_on(target, *SELECTION, out=out, meanwhile=lambda: [pulling(c)() for c in cables])
    assert done.status == 3 and done.verdicts.keys() == {"exact", "error"}
    assert all(str(cable.port) in done.output for cable in cables)


def test_a_failure_says_on_which_board_it_was(tmp_path, out):
    with boards(tmp_path, [small_board()] * 2, baud=921_600) as (target, cables):
        cables[1].plan("WW")
        done = run_on(target, *SELECTION, out=out)
    assert done.status == 1
    assert f"0 on {cables[0].port}, 1 on {cables[1].port}" in done.output


def test_boards_with_different_firmware_are_not_mixed(tmp_path, out):
    with boards(tmp_path, [small_board(), board_image(OPERATORS[:2])]) as (target, _):
        done = run_on(target, *SELECTION, out=out)
    assert done.status == 3 and "do not all run the same firmware" in done.output


def test_two_targets_on_one_board_take_turns(tmp_path, out):
    with boards(tmp_path, [small_board()]) as (target, _):
        first = write_yaml(tmp_path / "first.yaml", extends=str(target), wait=30)
        second = write_yaml(tmp_path / "second.yaml", extends=str(first))
        done = run_on(first, "-t", second, "--op", "FILL", out=out)
    assert (done.status, done.verdicts) == (0, {"exact": 32})


def test_probes_and_ports_are_paired_in_order(tmp_path):
    keys = {"extends": "nrf52840dk", "probe": ["A1", "B2"], "port": ["/dev/a", "/dev/b"]}
    target = load_target(str(path := write_yaml(tmp_path / "t.yaml", **keys)))
    assert [(b.probes, b.port) for b in target.boards()] == [
        (("A1",), "/dev/a"),
        (("B2",), "/dev/b"),
    ]
    for wrong, message in (
        ({"port": "/dev/a"}, "for each board"),
        ({"probe": ["A1", "A1"]}, "twice"),
    ):
        done = kernelrig("build", "-t", write_yaml(path, **keys | wrong))
        assert done.status == 2 and message in done.output
