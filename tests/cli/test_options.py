"""No option is ignored in silence, and --help says all of what it has to say."""

import pytest

from kernelrig import cli
from rig import kernelrig
from small_models import conv_net, save

_OBSERVED = "model net.tflite --input in.txt --observed out.txt"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        *(
            (f"{_OBSERVED} {option}", f"{option.split()[0]} has no use with --observed")
            for option in (
                *("--out o", "--history h.db", "--commit c", "--strict", "--allow-unchecked"),
                *("--no-sanitize", "--known shipped", "--export e", "--target sim-m4"),
                # It is the default, and would be as idle.
                "--out kernelrig-out",
            )
        ),
        ("model net.tflite --score-index 0", "--score-index has no use without --observed"),
        ("model net.tflite --layout bgr", "--layout has no use without --input"),
        ("model net.tflite --input in.txt --resize crop", "no --input is one"),
        ("list targets NOPE", "leave out NOPE"),
        ("list chips NOPE", "leave out NOPE"),
        ("list targets --suite full", "--suite has no use"),
        ("build -t sim-m4 -t qemu-m4", "--target is given 2 times"),
        ("doctor -t sim-m4 --target qemu-m4", "--target is given 2 times"),
        ("run --where batch>1 --where has_bias", "--where is given 2 times"),
        ("run --suite full --suite large", "--suite is given 2 times"),
    ],
)
def test_an_option_that_would_have_no_effect_is_refused(line, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "net.tflite", conv_net())
    done = kernelrig(*line.split())
    assert done.status == 2 and words in done.output, done.output
    assert [each.name for each in tmp_path.iterdir()] == ["net.tflite"]


def test_a_later_value_overrides_an_earlier_one_and_says_so(out):
    done = kernelrig("run", "--op", "FILL", "--cases", 9, "--cases", 2, out=out)
    assert len(done.cases) == 2 and "--cases is given 2 times" in done.output


def test_a_suite_without_plugins_is_said_to_change_nothing(tmp_path, out):
    model = save(tmp_path / "net.tflite", conv_net())
    assert "full has none" in kernelrig("model", model, "--suite", "full", out=out).output


def test_the_help_has_each_description_whole_and_each_option_under_a_heading():
    shown = " ".join(kernelrig("--help").output.split())
    commands = cli.application().registered_commands
    assert len(commands) >= 13 and all(each.callback.__doc__ in shown for each in commands)
    for name in "run", "bench", "model":
        _, unsorted = kernelrig(name, "--help").output.split("\nOptions:\n")
        assert unsorted.split()[:2] == ["-h,", "--help"] and unsorted.count("--") == 1
