"""However the user's code defines a kernel, it runs, and ours never passes in its place."""

import subprocess

import pytest

from kernelrig.shipped import FIRMWARE
from kernelrig.toolchain.compiler import find_compiler
from kernelrig.toolchain.own_kernels import own_kernels
from rig import kernelrig, planted

_GCC = "arm-none-eabi-gcc"
_WRONG = {"at = 0;": "at = value->bytes;"}
_OTHER = '#include "kr_kernel.h"\nKR_KERNEL(RELU) = {.types = KR_ANY_TYPE};\n'


def assert_the_wrong_fill_ran(target, out):
    done = kernelrig("run", "-t", target, "--op", "FILL", "--cases", 3, out=out)
    assert (done.status, done.verdicts) == (1, {"memory": 3}), done.output


def test_a_kernel_in_an_included_file(tmp_path, out):
    (tmp_path / "all.c").write_text(f'{_OTHER}#include "fill.c"\n')
    assert_the_wrong_fill_ran(planted(tmp_path, "fill.c", _WRONG, sources="all.c"), out)


@pytest.mark.parametrize("keys", [{}, {"flags": "-flto"}, {"compiler": "gcc", "flags": "-flto"}])
def test_a_kernel_that_a_macro_defines(tmp_path, out, keys):
    edits = _WRONG | {"KR_KERNEL(FILL)": "#define MINE(op) KR_KERNEL(op)\nMINE(FILL)"}
    keys = keys | {"extends": "native", "operators": "FILL"}
    assert_the_wrong_fill_ran(planted(tmp_path, "fill.c", edits, **keys), out)


def test_a_kernel_in_a_library(tmp_path, out):
    target = planted(tmp_path, "fill.c", _WRONG, sources=[], libraries="lib.a")
    flags = ["-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard", "-O2", "-c", "fill.c"]
    subprocess.run([_GCC, *flags, f"-I{FIRMWARE / 'include'}"], cwd=tmp_path, check=True)
    subprocess.run(["ar", "rcs", "lib.a", "fill.o"], cwd=tmp_path, check=True)
    assert_the_wrong_fill_ran(target, out)


def test_a_kernel_that_the_preprocessor_leaves_out_is_refused(tmp_path):
    edits = {"KR_KERNEL(FILL)": "#if FAST\nKR_KERNEL(FILL)", "eval,\n};": "eval,\n};\n#endif"}
    done = kernelrig("build", "-t", planted(tmp_path, "fill.c", edits))
    assert done.status == 2 and "check any `#if`" in done.output


@pytest.mark.parametrize("compiler", ["zig", _GCC])
def test_two_kernels_for_one_operator_are_refused(tmp_path, compiler):
    (tmp_path / "again.c").write_text(_OTHER.replace("RELU", "FILL"))
    keys = {"sources": ["fill.c", "again.c"], "compiler": compiler, "operators": "FILL"}
    done = kernelrig("build", "-t", planted(tmp_path, "fill.c", {}, **keys))
    assert done.status == 3 and "two files define the kernel FILL" in done.output


@pytest.mark.parametrize("system", ["x86_64-linux", "aarch64-macos", "x86_64-windows"])
def test_the_object_files_of_every_host_are_read(tmp_path, system):
    source = tmp_path / "kernels.c"
    source.write_text(f"{_OTHER}KR_CUSTOM_KERNEL(Mine) = {{0}};\n")
    flags = ["-target", system, "-ffreestanding", "-fdata-sections", f"-I{FIRMWARE / 'include'}"]
    found = own_kernels({source: find_compiler("zig").compile(source, flags)})
    assert found == {"RELU": "kr_kernel_RELU", "Mine": "kr_custom_kernel_Mine"}
