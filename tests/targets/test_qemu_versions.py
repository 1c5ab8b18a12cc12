"""The plugin on other QEMUs than the system's, and on other systems."""

import subprocess
from pathlib import Path

import pytest

from kernelrig.shipped import FIRMWARE
from kernelrig.targets.installed_qemu import installed_qemu
from kernelrig.toolchain.compiler import find_compiler
from rig import NEWER_QEMU, beyond_ci, kernelrig, write_yaml


@pytest.mark.parametrize("release", ["11.1.0", "11.0.50"])
def test_a_model_of_qemu_11_1_loads_the_plugin_and_is_understood(tmp_path, release):
    source, program = Path(__file__).with_name("later_qemu.c"), tmp_path / "qemu"
    flags = "-Wall", "-Wextra", "-Werror", "-rdynamic", f'-DRELEASE="{release}"'
    subprocess.run(["gcc", *flags, source, "-o", program], check=True)
    plugin = installed_qemu(str(program)).plugin
    assert subprocess.check_output([program, *plugin]) == b"it asked about the block\n"


@pytest.mark.parametrize(
    ("name", "system"), [("qemu-m55", "arm"), beyond_ci("qemu-rv32v", "riscv32")]
)
def test_a_newer_qemu_gives_the_same_verdicts_counts_and_coverage(tmp_path, name, system):
    def seen(**keys):
        target, out = write_yaml(tmp_path / "t.yaml", extends=name, **keys), tmp_path / "out"
        done = kernelrig("run", "-t", target, "--cases", 2, "--sanitize", "--coverage", out=out)
        assert done.status == 0, done.output
        return done.cases, (out / "coverage.info").read_text()

    assert seen() == seen(emulator=str(NEWER_QEMU / f"qemu-system-{system}"))


def test_further_arguments_reach_the_emulator(tmp_path, out):
    keys = {
        "extends": "qemu-m4",
        "emulator_arguments": ["-d", "in_asm", "-D", str(tmp_path / "log")],
    }
    done = kernelrig("run", "-t", write_yaml(tmp_path / "t.yaml", **keys), "--op", "FILL", out=out)
    assert done.status == 0 and "kr_serve" in (tmp_path / "log").read_text()


def flags_for(system):
    return "-target", system, "-O2", "-Wall", "-Wextra", "-Werror", "-DKR_PLUGIN_VERSION=7"


@pytest.mark.parametrize("system", ["aarch64-macos", beyond_ci("x86_64-windows")])
def test_the_instrument_links_for(system):
    """For Windows, zig must first build a C library, which takes minutes."""
    sources = map(str, (FIRMWARE / "instrument").glob("*.c"))
    library = find_compiler("zig").linked("instrument", [*flags_for(system), "-shared", *sources])
    assert b"qemu_plugin_install" in library


def test_on_windows_the_instrument_opens_its_files_by_their_wide_names():
    zig, flags = find_compiler("zig"), flags_for("x86_64-windows")
    objects = [zig.compile(each, flags) for each in (FIRMWARE / "instrument").glob("*.c")]
    needed = subprocess.check_output(["llvm-nm-19", "--undefined-only", *objects], text=True)
    names = {word.removeprefix("__imp_") for word in needed.split()}
    assert {"_wfopen", "_wgetenv"} <= names and "fopen" not in names


def test_an_emulator_that_hangs_when_it_is_tried_out_is_the_rigs_failure(tmp_path, monkeypatch):
    monkeypatch.setattr("kernelrig.targets.installed_qemu.EMULATOR_BOOT", 0.2)
    (emulator := tmp_path / "qemu").write_text("#!/bin/sh\nexec sleep 10\n")
    emulator.chmod(0o755)
    target = write_yaml(tmp_path / "t.yaml", extends="qemu-m4", emulator=str(emulator))
    done = kernelrig("run", "-t", target, "--op", "FILL", out=tmp_path / "out")
    assert done.status == 3 and "did not end within 0.2 s" in done.output
