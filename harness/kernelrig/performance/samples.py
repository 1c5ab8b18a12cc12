"""Each instruction that ran, with its layer and the whole chain of calls that led to it."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kernelrig.binary.elf import Elf
from kernelrig.binary.machine_code import MachineCode
from kernelrig.binary.source_frames import Frame, Frames, frames_at
from kernelrig.cases.case import Case
from kernelrig.outcome import Call, Outcome

_NO_KERNEL = re.compile(r"Allocator::|Profiler")
"""TFLM's loop over the layers also calls these through a pointer."""
_BUILTIN_CALLS_KERNEL = "call"


class Context(NamedTuple):
    """One function under one chain of calls."""

    callers: Frames
    """From the engine's invoke inwards, each at the line of its call. A layer is a frame too."""
    layer: int | None
    calls: int
    times: Counter[int]
    """By the address of an instruction."""


@dataclass(frozen=True)
class Samples:
    contexts: list[Context]
    frames: dict[int, Frames]
    """By address."""
    steps: set[tuple[int, int]]
    has_layers: bool
    """False if the engine's calls could not be matched with the model's layers."""

    @property
    def times(self) -> Counter[int]:
        total = Counter[int]()
        for context in self.contexts:
            total.update(context.times)
        return total


def samples_of(case: Case, outcome: Outcome, elf: Elf) -> Samples:
    code, calls = MachineCode(elf), outcome.calls
    times, steps = [Counter[int]() for _ in calls], set[tuple[int, int]]()
    blocks = {(block.start, block.size) for call in calls for block in call.blocks}
    last_before = {start + size: code.addresses(start, size)[-1] for start, size in blocks}
    for start, size in blocks:
        steps.update(itertools.pairwise(code.addresses(start, size)))
    for call, counter in zip(calls, times, strict=True):
        for block in call.blocks:
            counter.update(dict.fromkeys(code.addresses(block.start, block.size), block.times))
            if block.came_from:
                steps.add((last_before[block.came_from], block.start))
    frames = frames_at(elf, itertools.chain(*times))
    # A function that runs on into the next has no instruction that calls it.
    sites = [last_before.get(call.site, last_before.get(call.site - 2)) for call in calls]

    def is_layer(index: int) -> bool:
        name, site = frames[min(times[index])][0].function, sites[index]
        by_pointer = site and code.calls_through_register(site) and not _NO_KERNEL.search(name)
        return calls[index].is_dispatched and bool(by_pointer or name == _BUILTIN_CALLS_KERNEL)

    layers = _layers(calls, [*filter(is_layer, range(len(calls)))], case, outcome)
    contexts: list[Context] = []
    for index, (call, site) in enumerate(zip(calls, sites, strict=True)):
        callers, layer = Frames(), None
        if call.parent is not None and site:
            parent = contexts[call.parent]
            callers, layer = (*parent.callers, *frames[site]), parent.layer
        if layers and index in layers:
            layer = layers[index]
            callers += (Frame(f"layer {layer} ({case.graph.nodes[layer].op})"),)
        contexts.append(Context(callers, layer, call.times, times[index]))
    return Samples(contexts, frames, steps, layers is not None)


def _layers(
    calls: Sequence[Call], kernels: list[int], case: Case, outcome: Outcome
) -> dict[int, int] | None:
    """The layer that each of these calls ran. An invoke that aborts by design ends early."""
    starts = [index for index, call in enumerate(calls) if call.parent is None]
    if len(starts) != len(outcome.statuses):
        return None
    layers, nodes = dict[int, int](), len(case.graph.nodes)
    for start, end, status in zip(starts, [*starts[1:], len(calls)], outcome.statuses, strict=True):
        made = [index for index in kernels if start < index < end]
        if len(made) > nodes or (len(made) < nodes and not status):
            return None
        layers |= {index: layer for layer, index in enumerate(made)}
    return layers
