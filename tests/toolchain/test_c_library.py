"""Portable C builds with zig, or the error gives the line that makes it build."""

import re
import subprocess

import pytest

from kernelrig.shipped import FIRMWARE
from rig import kernelrig, write_yaml

# `one` is volatile, so that each call is made on the device.
KERNEL = """
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include "kr_kernel.h"
static volatile float one = 1;
static bool eval(kr_node *node) {
  %s
  memmove(node->outputs[0]->data, node->inputs[0]->data, node->inputs[0]->bytes);
  return true;
}
KR_KERNEL(RESHAPE) = {KR_ANY_TYPE, NULL, NULL, eval, NULL};
"""
PORTABLE = """
  char text[4] = "ab";
  int exponent;
  memset(text + 2, (int)one - 1, 2);
  memcpy(text, text + 1, (size_t)one);
  assert(strlen(text) == 2 && !strcmp(text, "bb") && memcmp(text, "bc", (size_t)one + 1) < 0);
  assert(strncmp(text, "ba", 1) == 0 && memchr(text, 'b', 4) == text && abs(-(int)one) == 1);
  assert(sqrtf(4 * one) == 2 && fabs(log(exp(one)) - 1) < 1e-9 && floorf(-one / 2) == -1);
  assert(lroundf(2.5f * one) == 3 && rint(2.5 * one) == 2 && fmaxf(one, NAN) == 1);
  assert(frexp(6 * one, &exponent) == 0.75 && ldexpf(one, exponent) == 8 && isinf(one / 0));
  assert(fabsf(sinf(one) * sinf(one) + cosf(one) * cosf(one) - tanf(one / 4 * M_PI)) < 1e-6f);
  assert(exp2f(one) + log2(2 * one) + log10f(one) + fmodf(3, 2 * one) + ceil(one / 2) == 5);
  assert(fmaf(one, one, one) == 2 && fma(one, 2, 1) == 3 && fmin(one, trunc(one / 2)) == 0);
"""
EXACT_FUNCTIONS = """
#include <stdio.h>
#include <math.h>
int main(void) {
  unsigned long long state = 1;
  for (int i = 0; i < 3000; i++) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    union { unsigned long long bits; double value; } any = {state >> (i % 5 ? 0 : 12)};
    const double x = i % 2 ? any.value : (i - 1500) / 4.0;
    int exponent;
    if (isnan(x)) continue;
    printf("%a %a %a ", frexp(x, &exponent), rint(x), (double)rintf((float)x));
    printf("%d %a %a\\n", exponent, ldexp(x, i - 1500), ldexp(x, -1060 - exponent - i % 20));
  }
}
"""


def run(folder, statements, name="k.c", **keys):
    (folder / name).write_text(KERNEL % statements)
    # zig defines NDEBUG whenever it optimises.
    keys = {
        "extends": "sim-m4",
        "sources": name,
        "operators": "RESHAPE",
        "flags": "-UNDEBUG",
    } | keys
    target = write_yaml(folder / "t.yaml", **keys)
    return kernelrig("run", "-t", target, "--op", "RESHAPE", "--cases", 2, out=folder / "out")


@pytest.mark.parametrize(
    ("extends", "name"), [("sim-m4", "k.c"), ("sim-m4", "k.cc"), ("qemu-rv32", "k.c")]
)
def test_the_usual_functions_work_with_zig(tmp_path, extends, name):
    done = run(tmp_path, PORTABLE, name, extends=extends)
    assert (done.status, done.verdicts) == (0, {"exact": 2}), done.output


def test_a_failed_assertion_is_a_crash_at_its_line(tmp_path):
    done = run(tmp_path, "assert(one == 2);")
    assert done.verdicts == {"crash": 2}
    assert "k.c:9" in done.output and "assertion failed: one == 2" in done.cases[0]["log"]


@pytest.mark.parametrize("statements", ["one = tanhf(powf(one, 2));", "#include <ctype.h>"])
def test_the_line_that_the_error_gives_is_enough(tmp_path, statements):
    failed = run(tmp_path, statements)
    assert failed.status == 3
    key, value = re.search(r"add the line `(\w+): (\S+)`", failed.output).groups()
    assert run(tmp_path, statements, **{key: value}).verdicts == {"exact": 2}


@pytest.mark.parametrize("compiler", ["zig", "arm-none-eabi-gcc"])
def test_the_heap_is_explained(tmp_path, compiler):
    done = run(tmp_path, "node->state = malloc(4);", compiler=compiler)
    assert done.status == 3 and "no heap" in done.output and "kr_persistent" in done.output


def test_our_exact_functions_agree_with_the_hosts_library(tmp_path):
    ours = EXACT_FUNCTIONS.replace("<math.h>", f'"{FIRMWARE / "libc" / "math.h"}"')
    printed = []
    for code in (EXACT_FUNCTIONS, ours):
        (tmp_path / "main.c").write_text(code)
        subprocess.run(["gcc", "-fno-builtin", "main.c", "-lm"], cwd=tmp_path, check=True)
        printed.append(subprocess.check_output([tmp_path / "a.out"], text=True).splitlines())
    assert printed[0] == printed[1] and len(printed[0]) > 2900
