"""Which lines of a stock kernel ran on the same cases, by our instrument and by gcov."""

import json
import subprocess

from kernelrig.coverage.tracefile import merge_tracefile
from kernelrig.shipped import FIRMWARE
from rig import kernelrig, planted, write_yaml

# The runner is killed when a run ends, so its counts are written after each invoke.
_DUMPING = """
#include "kr_engine.h"
void __gcov_dump(void), __gcov_reset(void);
uint32_t __real_kr_engine_invoke(void);
uint32_t __wrap_kr_engine_invoke(void) {
  const uint32_t status = __real_kr_engine_invoke();
  __gcov_dump();
  __gcov_reset();
  return status;
}
"""


def lines_by_both(folder, kernel, op, level, cases):
    """Each maps a line's number to whether it ran. gcov's kernel is never optimised."""
    selection = "--op", op, "--cases", cases
    keys = {"extends": "qemu-m4", "compiler": "arm-none-eabi-gcc", "flags": level, "operators": op}
    target = planted(folder, kernel, {}, **keys)
    assert kernelrig("run", "-t", target, *selection, "--coverage", out=folder / "ours").status == 0
    merge_tracefile(coverage := {}, folder / "ours" / "coverage.info")

    include = f"-I{FIRMWARE / 'include'}", f"-I{FIRMWARE / 'engines' / 'builtin'}"
    subprocess.run(["gcc", "-O0", "--coverage", *include, "-c", kernel], cwd=folder, check=True)
    (folder / "dumping.c").write_text(_DUMPING)
    keys = {"extends": "native", "compiler": "gcc", "operators": op, "sources": "dumping.c"}
    keys |= {"libraries": kernel.replace(".c", ".o"), "flags": "-lgcov -Wl,--wrap=kr_engine_invoke"}
    native = write_yaml(folder / "native.yaml", **keys)
    done = kernelrig("run", "-t", native, *selection, out=folder / "theirs")
    assert done.status == 0, done.output
    report = json.loads(subprocess.check_output(["gcov", "-jt", kernel], cwd=folder))
    (file,) = (each for each in report["files"] if each["file"] == kernel)
    theirs = {line["line_number"]: line["count"] > 0 for line in file["lines"]}
    return coverage["planted"][str(folder / kernel)].lines, theirs
