"""Whatever the user lists is in the firmware, or the build says why not."""

import subprocess

import pytest

from rig import kernelrig, planted

_GCC = "arm-none-eabi-gcc"
_FLAGS = ["-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard", "-O2", "-ffunction-sections"]
_COPY = "(uint8_t *to, const uint8_t *from, size_t bytes)"
_HEAD = "#include <stddef.h>\n#include <stdint.h>\n"
# As in TFLM, the library's own wrapper calls the function that the user means to replace.
_STOCK = {
    "wrapper.c": f"void copy{_COPY};\nvoid wrapper{_COPY} {{ copy(to, from, bytes); helper(); }}",
    "stock.c": f"void copy{_COPY} {{ while (bytes--) *to++ = *from++; }}\nvoid helper(void) {{}}",
}
_DOES_NOTHING = f"void copy{_COPY} {{ (void)to, (void)from, (void)bytes; }}"
_EDITS = {
    "memcpy(to + at,": "wrapper(to + at,",
    "static bool prepare": f"void wrapper{_COPY};\nstatic bool prepare",
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mine.c").write_text(_HEAD + _DOES_NOTHING)
    archive(tmp_path, "libstock.a", {n: f"void helper(void);\n{c}" for n, c in _STOCK.items()})
    archive(tmp_path, "libmine.a", {"in_library.c": _DOES_NOTHING})
    return tmp_path


def archive(folder, name, sources, compiler=(_GCC, *_FLAGS), mode="rcs"):
    for file, code in sources.items():
        (folder / file).write_text(_HEAD + code)
    subprocess.run([*compiler, "-c", *sources], cwd=folder, check=True)
    (folder / name).unlink(missing_ok=True)
    objects = [file.rpartition(".")[0] + ".o" for file in sources]
    subprocess.run(["ar", mode, name, *objects], cwd=folder, check=True)


def run(folder, sources=(), libraries=("libstock.a",), **keys):
    keys |= {"sources": ["fill.c", *sources], "libraries": [*libraries], "operators": "FILL"}
    target = planted(folder, "fill.c", _EDITS, **keys)
    return kernelrig("run", "-t", target, "--op", "FILL", "--cases", 3, out=folder / "out")


def assert_mine_ran(done, winner):
    assert (done.status, done.verdicts) == (1, {"memory": 3}), done.output
    assert f"copy from {winner} takes the place of the same in libstock.a" in done.output


def test_the_library_alone_passes(folder):
    done = run(folder)
    assert done.status == 0 and "takes the place" not in done.output


@pytest.mark.parametrize("keys", [{}, {"compiler": _GCC}, {"compiler": _GCC, "flags": "-flto"}])
def test_the_first_definition_wins_from_a_library_or_a_source(folder, keys):
    assert_mine_ran(run(folder, libraries=["libmine.a", "libstock.a"], **keys), "libmine.a")
    assert_mine_ran(run(folder, ["mine.c"], **keys), "mine.c")


def test_the_first_definition_wins_on_the_host_and_from_a_thin_archive(folder):
    archive(
        folder, "libstock.a", {n: f"void helper(void);\n{c}" for n, c in _STOCK.items()}, ["gcc"]
    )
    archive(folder, "libmine.a", {"in_library.c": _DOES_NOTHING}, ["gcc"], "rcsT")
    keys = {"extends": "native", "compiler": "gcc"}
    assert_mine_ran(run(folder, libraries=["libmine.a", "libstock.a"], **keys), "libmine.a")
    assert run(folder, libraries=["libstock.a", "libmine.a"], **keys).status == 2


def test_a_library_that_comes_too_late_is_refused(folder):
    done = run(folder, libraries=["libstock.a", "libmine.a"])
    assert done.status == 2 and "libmine.a is in the firmware" in done.output
    assert "libstock.a also defines copy" in done.output


@pytest.mark.parametrize(
    ("name", "code", "cause"),
    [
        ("other.cc", _DOES_NOTHING, 'Declare yours `extern "C"`'),
        (
            "other.cc",
            f'{_DOES_NOTHING}\nextern "C" void helper() {{}}',
            'Declare yours `extern "C"`',
        ),
        ("other.c", _DOES_NOTHING.replace("copy", "cpoy"), "nothing calls what it defines (cpoy)"),
        ("other.c", f"#ifdef FAST\n{_DOES_NOTHING}\n#endif", "Check any `#if`"),
        ("other.c", f"__attribute__((weak)) {_DOES_NOTHING}", "not weak wins"),
        ("other.c", '#include "kr_kernel.h"\nKR_KERNEL(RELU) = {0};', "leaves out its kernel RELU"),
    ],
)
def test_a_source_that_is_not_linked_is_refused_with_the_likely_cause(folder, name, code, cause):
    (folder / name).write_text(_HEAD + code)
    done = run(folder, [name], compiler=_GCC)
    assert done.status == 2 and cause in done.output and name in done.output, done.output


def test_a_pattern_needs_only_one_file_that_is_linked(folder):
    (more := folder / "more").mkdir()
    (more / "unused.c").write_text("int unused(void) { return 1; }")
    assert "unused.c is in the firmware" in run(folder, ["more/*.c"]).output
    (folder / "mine.c").rename(more / "mine.c")
    assert_mine_ran(run(folder, ["more/*.c"]), "mine.c")


def test_a_file_that_leaves_no_symbol_is_still_seen_to_be_linked(folder):
    code = "static volatile int n;\n__attribute__((constructor)) static void start(void) { n++; }"
    (folder / "other.c").write_text(code)
    assert run(folder, ["other.c"]).status == 0


def test_a_truncated_library_is_bad_input(folder):
    content = (folder / "libmine.a").read_bytes()
    (folder / "libmine.a").write_bytes(content[: len(content) * 2 // 3])
    done = run(folder, libraries=["libmine.a", "libstock.a"])
    assert done.status == 2 and "libmine.a is truncated or corrupt" in done.output
