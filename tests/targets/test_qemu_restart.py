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


@pytest.fixture(
    scope="module", params=rig.sample(["qemu-m4", "qemu-m33", "qemu-m55"], ["qemu-m4", "qemu-m55"])
)
def device(request, tmp_path_factory):
    keys = {"sources": [str(Path(__file__).with_name("vandal.c"))], "operators": ["FILL"]}
    path = tmp_path_factory.mktemp("vandal") / "target.yaml"
    with closing(
        load_target(str(rig.write_yaml(path, extends=request.param, **keys))).start()
    ) as started:
        yield started


def state(device):
    return [*np.frombuffer(run_one(device, stunt(LOOK, 7)).outputs[0][0].data, "<u4")]


@pytest.mark.parametrize("change", range(NOTHING, ROUNDING + 1))
def test_nothing_that_a_crashing_kernel_changed_reaches_the_next_case(device, change):
    _, *before = state(device)
    assert ending(run_one(device, stunt(change))) == "crash"
    was_spared_a_reset, *after = state(device)
    assert after == before
    assert was_spared_a_reset == (change in (NOTHING, ROUNDING))
