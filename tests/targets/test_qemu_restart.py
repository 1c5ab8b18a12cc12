"""After a crash QEMU's firmware starts again without a reset, unless that would leave a trace."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import rig
from devices import ending, run_one
from kernelrig.targets.load import load_target
from stunts import stunt

LOOK, NOTHING, CONSTANT, DIVISION_TRAP, PROTECTION, INTERRUPT, PRIORITY, ROUNDING = range(8)


def started(target, kernel, folder):
    keys = {"sources": [str(Path(__file__).with_name(kernel))], "operators": ["FILL"]}
    path = rig.write_yaml(folder / "target.yaml", extends=target, **keys)
    return closing(load_target(str(path)).start())


@pytest.fixture(
    scope="module", params=rig.sample(["qemu-m4", "qemu-m33", "qemu-m55"], ["qemu-m4", "qemu-m55"])
)
def cortex_m(request, tmp_path_factory):
    with started(request.param, "vandal.c", tmp_path_factory.mktemp("vandal")) as device:
        yield device


def state(device):
    return [*np.frombuffer(run_one(device, stunt(LOOK, 7)).outputs[0][0].data, "<u4")]


def assert_restored(device, change, needs_reset):
    _, *before = state(device)
    assert ending(run_one(device, stunt(change))) == "crash"
    was_spared_a_reset, *after = state(device)
    assert after == before
    assert was_spared_a_reset != needs_reset


@pytest.mark.parametrize("change", range(NOTHING, ROUNDING + 1))
def test_nothing_that_a_crashing_kernel_changed_reaches_the_next_case(cortex_m, change):
    assert_restored(cortex_m, change, needs_reset=change not in (NOTHING, ROUNDING))


def test_risc_v_gets_a_new_emulator_only_where_a_kernel_locked_its_protection(tmp_path):
    with started("qemu-rv32", "vandal_riscv.c", tmp_path) as device:
        for change in NOTHING, PROTECTION, INTERRUPT:
            assert_restored(device, change, needs_reset=change == PROTECTION)
