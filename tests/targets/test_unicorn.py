"""What is particular to the way in which `sim-m4` runs and watches a kernel."""

from contextlib import closing

import pytest

import rig
from devices import detail, ending, run_one
from kernelrig.outcome import Inspection
from kernelrig.targets.load import load_target
from stunts import stunt

JUMP_TO_RAM, SKIPPED_READ, STRAY_READ, PAGES = 1, 2, 3, 100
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
