"""Every operator that the tflite-micro wheel registers has a reference."""

import contextlib
import importlib.util
import re
from pathlib import Path

import numpy as np
import pytest

from devices import run_one
from kernelrig.cases.case import Case
from kernelrig.ops import Draft, Graph, Node, Tensor
from kernelrig.ops.registry import load_operators
from kernelrig.targets.load import load_target
from kernelrig.tflite.schema import BUILTIN_CODES

OURS = {name for name, op in load_operators().items() if op.reference}


@pytest.fixture(scope="module")
def is_registered():
    def probe(op):
        x, y = Tensor("float32", (1,)), Tensor("float32", (1,))
        draft = Draft(Graph((Node(op, (x,), (y,)),), (x,), (y,)), ((np.float32([1]),),))
        outcome = run_one(device, Case(op, op, "float32", {}, draft, {}, valid=False))
        return "Failed to get registration" not in outcome.log

    with contextlib.closing(load_target("tflm-host").start()) as device:
        yield probe


def test_the_probe_tells_registered_operators_from_others(is_registered):
    assert is_registered("ABS")
    assert not is_registered("TOPK_V2")
    assert not is_registered("SignalOfNoKind")


def test_builtin_operators(is_registered):
    assert [op for op in BUILTIN_CODES.keys() - OURS - {"CUSTOM"} if is_registered(op)] == []


def test_custom_operators():
    # The wheel cannot list them, but their names are among its strings.
    package = Path(importlib.util.find_spec("tflite_micro").submodule_search_locations[0])
    (library,) = package.rglob("_runtime.so")
    pattern = rb"(?<=\0)(Signal[A-Z]\w+|CIRCULAR_BUFFER|TFLM_[A-Z]+|TFLite_\w+)(?=\0)"
    names = {name.decode() for name in re.findall(pattern, library.read_bytes())}
    assert len(names) >= 17
    assert names <= OURS
