"""What is particular to the way in which `sim-m4` runs and watches a kernel."""

from contextlib import closing

import pytest

import rig
from devices import detail, ending, run_one
from kernelrig.outcome import Inspection
from kernelrig.targets.load import load_target
from stunts import stunt

JUMP_TO_RAM, SKIPPED_READ, STRAY_READ, PAGES = 1, 2, 3, 100
OF_OTHER_CORES = {"vrinta": 4, "vmaxnm": 5, "lda": 6, "vld1": 7, "a store to a literal": 8}
KERNEL = r"""
#include "kr_kernel.h"

static const uint8_t ones[100][1024] = {[0 ... 99] = {1}};

static int32_t read_if(bool is_wanted, const uint8_t *byte) {
  int32_t value = 0;
  __asm__ volatile("cmp %1, #0\n itt ne\n ldrbne %0, [%2]\n addne %0, #0\n b 1f\n1: cmp %0, %0\n"
                   : "+r"(value) : "r"(is_wanted), "r"(byte) : "cc");
  return value;
}

// As an SDK has some: it makes the firmware's code reach from flash to RAM.
__attribute__((section(".data.fast"), noinline)) static void in_ram(void) { __asm__ volatile(""); }

static bool eval(kr_node *node) {
  const int32_t value = *(const int32_t *)node->inputs[1]->data;
  int32_t *output = node->outputs[0]->data;
  void (*volatile function)(void) = in_ram;
  if (value == 1) function();
  if (value == 4) __asm__ volatile(".inst.w 0xFEB80A40" ::: "s0");
  if (value == 5) __asm__ volatile(".inst.w 0xFE800A20" ::: "s0");
  if (value == 6) __asm__ volatile("mov r0, sp\n .inst.w 0xE8D00FAF" ::: "r0");
  if (value == 7) __asm__ volatile("mov r0, sp\n .inst.w 0xF920070F" ::: "r0", "d0");
  if (value == 8) __asm__ volatile(".inst.w 0xF8CF0000");
  read_if(value == 3, (const uint8_t *)(output + 1));
  *output = 0;
  for (int32_t page = 0; page < value; page++) *output += read_if(true, ones[page]);
  return true;
}

KR_KERNEL(FILL) = {.types = KR_TYPE_BIT(KR_INT32), .eval = eval};
"""


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unicorn")
    (folder / "fill.c").write_text(KERNEL)
    keys = {"extends": "sim-m4", "sources": ["fill.c"], "operators": ["FILL"]}
    return load_target(str(rig.write_yaml(folder / "target.yaml", **keys)))


@pytest.fixture(scope="module")
def device(target):
    with closing(target.inspecting(Inspection(sanitize=True)).start()) as started:
        yield started


def value_of(outcome):
    assert (ending(outcome), outcome.damage, outcome.fills_differ) == ("ran", None, False)
    return int.from_bytes(outcome.outputs[0][0].data, "little")


def test_a_conditional_load_from_a_fresh_page_leaves_the_later_instructions_alone(device):
    assert value_of(run_one(device, stunt(PAGES))) == PAGES


def test_a_conditional_load_is_checked_only_if_its_condition_holds(device):
    assert not run_one(device, stunt(SKIPPED_READ)).stray_reads
    (read,) = run_one(device, stunt(STRAY_READ)).stray_reads
    assert (read.side, read.distance, read.site.function) == ("after", 1, "read_if")


@pytest.mark.parametrize("sanitize", [True, False])
def test_a_jump_into_ram_is_a_crash_that_costs_one_case(target, sanitize):
    with closing(target.inspecting(Inspection(sanitize=sanitize)).start()) as device:
        outcome = run_one(device, stunt(JUMP_TO_RAM))
        assert "jump to an address with no memory in in_ram" in detail(outcome)
        assert value_of(run_one(device, stunt(SKIPPED_READ))) == SKIPPED_READ


@pytest.mark.parametrize("name", OF_OTHER_CORES)
def test_an_instruction_that_a_cortex_m4_lacks_is_a_crash_at_its_line(device, name):
    value = OF_OTHER_CORES[name]
    line = next(n for n, text in enumerate(KERNEL.split("\n"), 1) if f"value == {value})" in text)
    assert f"undefined instruction in eval at fill.c:{line}," in detail(
        run_one(device, stunt(value))
    )
    assert value_of(run_one(device, stunt(PAGES))) == PAGES
