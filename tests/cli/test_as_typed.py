"""Text in a YAML file reaches the compiler and the results as it was typed."""

import pytest

from kernelrig.targets.load import load_target
from rig import kernelrig

_WORDS = ["1.0", "OFF", "yes", "No", "0x10", "010", "1_000", "1:30", "1.10", "1e3", "NULL"]
_WORDS += ["2024-01-05", "2024-13-45", ".inf", "+1"]


def loaded(tmp_path, text):
    (tmp_path / "t.yaml").write_text(text)
    return load_target(str(tmp_path / "t.yaml"))


@pytest.mark.parametrize("word", _WORDS)
def test_text_is_never_converted(tmp_path, word):
    keys = (
        f"defines: {{A: {word}}}\nlabels: {{{word}: {word}}}\nflags: [{word}]\ndescription: {word}"
    )
    target = loaded(tmp_path, f"extends: nrf52840dk\n{keys}")
    assert (target.defines, target.labels) == ((f"A={word}",), {word: word})
    assert (target.flags, target.description) == ((word,), word)
    assert loaded(tmp_path, f"port: p\nflash: [x, {word}]").flash == (("x", word),)


def test_only_true_and_false_become_numbers_and_only_as_defines(tmp_path):
    keys = "defines: {A: true, B: False, C: 'true', ON: , D: null}\nlabels: {a: true}"
    target = loaded(tmp_path, f"extends: sim-m4\n{keys}")
    assert target.defines == ("A=1", "B=0", "C=true", "ON", "D")
    assert target.labels == {"a": "true"}


def test_keys_that_take_numbers_still_read_them_as_yaml_does(tmp_path):
    keys = "stack: 0x1000\ntimeout: 1:30\nbaud: 1_000_000\nallow_mass_erase: yes\nport: null"
    target = loaded(tmp_path, f"format: 1\nextends: nrf52840dk\nprobe: 000623\n{keys}")
    assert (target.stack, target.timeout, target.baud) == (4096, 90, 10**6)
    assert target.allow_mass_erase is True and not target.port


def test_a_float_define_is_a_float_in_c(tmp_path, out):
    (tmp_path / "k.c").write_text(
        '#include "kr_kernel.h"\nenum { OFF = 7 };\n'
        '_Static_assert(sizeof(GAIN) == 8 && MODE == 7, "as typed");\nKR_KERNEL(RELU) = {0};'
    )
    keys = "name: 1.10\nsources: k.c\ndefines: {GAIN: 1.0, MODE: OFF}\nlabels: {sdk: 1.10}"
    (tmp_path / "t.yaml").write_text(f"extends: sim-m4\n{keys}")
    done = kernelrig("run", "-t", tmp_path / "t.yaml", "--op", "FILL", "--cases", 1, out=out)
    (target,) = done.results["targets"]
    assert done.verdicts == {"exact": 1}
    assert (target["name"], target["labels"]) == ("1.10", {"sdk": "1.10"})
