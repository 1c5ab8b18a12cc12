"""The pattern of a difference: where the wrong elements lie, and how they are wrong."""

from collections.abc import Iterator, Sequence

import numpy as np

from kernelrig.cases.case import Case
from kernelrig.judge.authorship import authorship
from kernelrig.judge.compare import Difference, element_bytes
from kernelrig.judge.facts import AxisName, Element, Manner, Region, WrongElements, WrongValues
from kernelrig.numerics.fused import activation_range
from kernelrig.outcome import Stores
from kernelrig.tflite import Array, Node

_CHANCE = 0.01
_FILLED_CHANCE = 0.4
_FEW_LAST_PLACES = 16
_WIDEST_VECTOR = 16
_LATER_BATCHES = Region("after first", "batch")


def wrong_values(case: Case, found: Difference, stores: Sequence[Stores]) -> WrongValues:
    place, tensor = place_of(found, stores), case.graph.outputs[found.output]
    node = next((each for each in case.graph.nodes if tensor in each.outputs), None)
    changed: Array = element_bytes(found.expected) ^ element_bytes(found.actual)
    expected, actual = (
        Element(str(each[place.first]), element_bytes(each)[place.first][::-1].tobytes().hex())
        for each in (found.expected, found.actual)
    )
    first_reset = min(filter(None, case.draft.reset_before), default=None)
    return WrongValues(
        place,
        int(np.unpackbits(changed[found.wrong]).sum()),
        expected,
        actual,
        "after reset"
        if found.step == first_reset
        else "after first invoke"
        if found.step
        else None,
        _manner(found, node),
    )


def place_of(found: Difference, stores: Sequence[Stores]) -> WrongElements:
    wrong = found.wrong
    first = tuple(int(i) for i in np.unravel_index(np.argmax(wrong), wrong.shape))
    return WrongElements(
        *(found.step, found.output, int(wrong.sum()), wrong.size, first, _region(wrong)),
        authorship(found, stores),
    )


def _region(wrong: Array) -> Region | None:
    """The smallest region that holds every wrong element, unless it may do so by chance."""
    count = int(wrong.sum())
    telling = []
    for region, mask in _regions(wrong):
        inside = np.broadcast_to(mask, wrong.shape)
        size = int(inside.sum())
        if size == wrong.size or (wrong & ~inside).any():
            continue
        chance = (size / wrong.size) ** count
        is_filled = 2 * count > size and (chance < _FILLED_CHANCE or region == _LATER_BATCHES)
        if is_filled or chance < _CHANCE:
            telling.append((size, region))
    return min(telling, key=lambda each: each[0])[1] if telling else None


def _regions(wrong: Array) -> Iterator[tuple[Region, Array]]:
    if not wrong.ndim:
        return
    names: dict[int, AxisName] = {0: "batch"}
    names[wrong.ndim - 1] = "channel" if wrong.ndim > 1 else "element"
    if wrong.ndim == 4:
        names[1], names[2] = "row", "column"
    places: Sequence[Array] = np.indices(wrong.shape, sparse=True)
    hits = np.nonzero(wrong)
    for axis, name in sorted(names.items()):
        at, size = places[axis], wrong.shape[axis]
        low, high = int(hits[axis].min()), int(hits[axis].max())
        if name == "batch":
            yield _LATER_BATCHES, at > 0
        yield Region("last", name), at == size - 1
        yield Region("first", name), at == 0
        if low == 1 and name != "batch":
            yield Region("after first", name), at > 0
        if low == high:
            yield Region("at", name, low), at == low
        elif high == size - 1:
            yield Region("last", name, size - low), at >= low
    if wrong.ndim == 4 and min(wrong.shape[1:3]) > 2:
        rows, columns = (places[axis] % (wrong.shape[axis] - 1) == 0 for axis in (1, 2))
        yield Region("border"), rows | columns
    tail = wrong.size - int(np.argmax(wrong))
    if tail < _WIDEST_VECTOR:
        flat = np.arange(wrong.size).reshape(wrong.shape)
        yield Region("last", "element", tail), flat >= wrong.size - tail


def _manner(difference: Difference, node: Node | None) -> Manner | None:
    if difference.expected.dtype.kind not in "iuf":
        return None
    expected, actual = (each[difference.wrong] for each in (difference.expected, difference.actual))
    with np.errstate(all="ignore"):
        if node and _misses_clamp(node, expected, actual):
            return Manner("unclamped")
        by_kind = _of_floats if expected.dtype.kind == "f" else _of_integers
        if manner := by_kind(expected, actual):
            return manner
    if expected.size > 1 and np.array_equal(np.sort(expected), np.sort(actual)):
        return Manner("misplaced")
    if expected.size > 2 and (actual == actual[0]).all():
        return Manner("constant", str(actual[0]))
    return None


def _misses_clamp(node: Node, expected: Array, actual: Array) -> bool:
    code = {"RELU": 1, "RELU6": 3}.get(node.op, node.options.get("fused_activation_function"))
    if not code or node.output.type not in ("float32", "int8", "int16", "int32"):
        return False
    low, high = activation_range(code, node.output)
    below, above = (expected == low) & (actual < low), (expected == high) & (actual > high)
    return bool((below | above).all())


def _of_integers(expected: Array, actual: Array) -> Manner | None:
    # Python's integers, since the difference of two int64 values may not be one.
    errors = set(actual.astype(object) - expected.astype(object))
    if errors <= {-1, 1}:
        return Manner("off by one", sum(errors))
    if expected.size < 3:
        return None
    if len(errors) == 1:
        return Manner("offset", errors.pop())
    rails = np.iinfo(expected.dtype)
    return Manner("unsaturated") if np.isin(expected, (rails.min, rails.max)).all() else None


def _of_floats(expected: Array, actual: Array) -> Manner | None:
    if np.isnan(actual).all():
        return Manner("nan bits" if np.isnan(expected).all() else "nan")
    if (actual == -expected).all():
        return Manner("sign" if expected.any() else "sign of zero")
    places = np.max(np.abs(actual - expected) / np.spacing(np.abs(expected)))
    if places <= _FEW_LAST_PLACES:
        return Manner("last places", int(np.ceil(places)))
    if not actual.any() and (np.abs(expected) < np.finfo(expected.dtype).tiny).all():
        return Manner("flushed")
    return None
