"""Bad input gets one message that names the cause, and untidy input the same result as tidy."""

import platform
import sys
import venv

import pytest

from kernelrig.targets.load import load_target
from rig import kernelrig, write_yaml

_BOMB = "a: &a [1,1,1,1,1,1,1,1,1,1]\n" + "".join(
    f"{new}: &{new} [{','.join(['*' + old] * 10)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--op", "MIROR_PAD"], "did you mean MIRROR_PAD?"),
        (["-t", "qemu-m44"], "did you mean qemu-m4?"),
        (["-t", "missing.yaml"], "there is no target file missing.yaml"),
        (["--suite", "smok"], "did you mean smoke?"),
        (["--dtype", "float"], "did you mean float"),
        (["--shard", "0/4"], "I from 1 to N"),
        (["--cases", "0"], "--cases"),
        (["--for", "10"], "with its unit"),
        (["--known", "nowhere.yaml"], "nowhere.yaml"),
        (["--vectors", "nowhere"], "not a folder"),
        (["--op", "FILL", "--where", "rnak > 1"], "did you mean rank?"),
        (["--where", "__import__('os').getcwd()"], "cannot read the condition"),
        (["--op", "FILL", "--where", "dtype > 1"], "mixes text and numbers"),
    ],
)
def test_a_wrong_argument(arguments, message, out):
    done = kernelrig("run", *arguments, out=out)
    assert done.status == 2 and message in done.output


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: sim-m4\ntimout: 3", "did you mean timeout?"),
        ("extend: sim-m4", "did you mean extends?"),
        ("extends: sim-m4\ntimeout: soon", "`timeout`"),
        ("extends: sim-m4\nrequire: [FIL]", "did you mean FILL?"),
        ("extends: sim-m4\nlacks: [{FILL: in8}]", "did you mean int8?"),
        ("extends: sim-m4\narithmetic: single-round", "did you mean single-rounding?"),
        ("extends: sim-m4\nsources: [gone.c]", "gone.c"),
        ("extends: sim-m4\nflags: ${KERNELRIG_UNSET}", "set that environment variable"),
        ("extends: sim-m4\nstack: 2048\nSTACK: 4096", "given twice"),
        ("extends: t.yaml", "extends itself"),
        ("format: 2\nextends: sim-m4", "upgrade kernelrig"),
        ("extends: [sim-m4", "not valid YAML"),
        ("", "expected `key: value`"),
        pytest.param("a: " + "[" * 5000, "limit of 16", id="deep"),
        pytest.param(_BOMB, "limit of 100000 values", id="aliases"),
        pytest.param("#" * 2**21, "over the limit", id="large"),
    ],
)
def test_a_wrong_target_file(tmp_path, out, text, message):
    (tmp_path / "t.yaml").write_text(text)
    done = kernelrig("run", "-t", tmp_path / "t.yaml", "--op", "FILL", out=out)
    assert done.status == 2 and message in done.output


def test_a_wrong_suite_file(tmp_path, out):
    done = kernelrig("run", "--suite", write_yaml(tmp_path / "s.yaml", casse=3), out=out)
    assert done.status == 2 and "did you mean cases?" in done.output


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_target_file_as_people_save_it(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("KERNELS", "my kernels")
    tidy = write_yaml(tmp_path / "a" / "t.yaml", extends="sim-m4", sources=["../my kernels/k.c"])
    untidy = tmp_path / "a" / "u.yaml"
    text = "\r\n# Prüfstand\r\nName: t\r\n\r\nEXTENDS: Sim-M4 \r\nSources: ../${KERNELS}/k.c\r\n"
    untidy.write_bytes(text.encode(encoding))
    assert vars(load_target(str(untidy))) == vars(load_target(str(tidy)))


def test_a_missing_qemu_gives_the_install_command(monkeypatch, tmp_path, out):
    monkeypatch.setenv("PATH", str(tmp_path))
    done = kernelrig("run", "-t", "qemu-m4", out=out)
    assert done.status == 3 and "apt-get install qemu-system-arm" in done.output


@pytest.mark.parametrize(("system", "message"), [("Darwin", "-t litert"), ("Linux", "pip install")])
def test_tflm_host_without_its_wheel(tmp_path, out, monkeypatch, system, message):
    hidden = tmp_path / "hidden" / "tflite_micro.py"
    hidden.parent.mkdir()
    hidden.write_text("raise ModuleNotFoundError(\"No module named 'tflite_micro'\")")
    monkeypatch.setenv("PYTHONPATH", str(hidden.parent))
    monkeypatch.setattr(platform, "system", lambda: system)
    done = kernelrig("run", "-t", "tflm-host", out=out)
    assert done.status == 3 and message in done.output


def test_python_picks_the_interpreter_of_tflm_host(tmp_path, out):
    venv.create(tmp_path / "env", symlinks=sys.platform != "win32")
    target = write_yaml(tmp_path / "t.yaml", extends="tflm-host", python="env/bin/python")
    done = kernelrig("run", "-t", target, out=out)
    assert done.status == 3 and "No module named 'numpy'" in done.output


def test_an_out_that_is_a_file(tmp_path):
    (tmp_path / "notes").write_text("mine")
    done = kernelrig("run", out=tmp_path / "notes")
    assert done.status == 2 and (tmp_path / "notes").read_text() == "mine"
