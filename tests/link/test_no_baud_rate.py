"""A port that may lose bytes and has no baud rate, as an RTT server's."""

import rig
from cable import Cable, Noise
from wired import small_board


def test_what_it_damages_is_sent_again(tmp_path):
    with Cable(small_board(), tmp_path) as cable:
        cable.to_board.filter = Noise(1, 500)
        target = rig.write_yaml(tmp_path / "t.yaml", port=str(cable.port), link="rtt")
        done = rig.kernelrig("run", "-t", target, "--op", "MIRROR_PAD", out=tmp_path / "out")
    assert done.status == 0 and "retries" in done.output


def test_its_silence_is_not_blamed_on_a_baud_rate(tmp_path):
    with Cable(small_board(), tmp_path) as cable:
        cable.from_board.filter = lambda data: b"\xfe" * len(data)
        target = rig.write_yaml(tmp_path / "t.yaml", port=str(cable.port), link="rtt")
        done = rig.kernelrig("run", "-t", target, out=tmp_path / "out")
    assert done.status == 3 and "none a frame" in done.output
    assert "baud" not in done.output.replace(str(tmp_path), "")
