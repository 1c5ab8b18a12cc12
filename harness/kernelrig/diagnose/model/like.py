"""Cases with the shapes and options of a model's layers."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kernelrig.cases.case import Case
from kernelrig.cases.draw import Selection
from kernelrig.cases.typos import check_condition
from kernelrig.choices.stream import Stream
from kernelrig.diagnose.model.load import load_model
from kernelrig.diagnose.model.parts import layer_case, separable
from kernelrig.diagnose.model.synthetic import synthetic
from kernelrig.diagnose.model.trace import trace_model
from kernelrig.ops.registry import Operators

_GAINS = (1, 1, 4)


def templates(
    path: Path, operators: Operators, ops: Collection[str], selection: Selection
) -> list[Case]:
    """The layers that are selected, of those that can be checked alone."""
    trace = trace_model(load_model(path), operators, (), 0, None)
    layers = [layer_case(trace, index) for index in separable(trace)]
    check_condition(selection.where, operators, (), (layer.params for layer in layers))
    return [each for each in layers if (not ops or each.op in ops) and selection.takes(each)]


def cases_like(layers: Sequence[Case], seed: int, count: int | None) -> Iterator[Case]:
    """One of each layer in turn, `count` times or without end."""
    for index in itertools.islice(itertools.count(), count if layers else 0):
        gain = _GAINS[index % len(_GAINS)]
        for layer in layers:
            case = synthetic(layer, Stream(f"{seed}/like/{layer.params['layer']}/{index}"), gain)
            params = {**layer.params, "input_gain": gain}
            yield replace(case, id=f"{layer.id}-s{seed}-{index:04}", params=params)
