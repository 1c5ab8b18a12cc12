"""The shape of a difference, in words: where the wrong elements lie, and how they are wrong."""

from collections.abc import Iterator, Sequence

import numpy as np

from kernelrig.cases.case import Case
from kernelrig.judge.compare import Difference
from kernelrig.model import Array, Node
from kernelrig.numerics.fused import activation_range

_CHANCE = 0.01
_FILLED_CHANCE = 0.4
_FEW_LAST_PLACES = 16
_WIDEST_VECTOR = 16


def shape_of(case: Case, found: Sequence[Difference]) -> str:
    """Of the first difference. Empty if it has no pattern."""
    first = found[0]
    tensor = case.graph.outputs[first.output]
    node = next((each for each in case.graph.nodes if tensor in each.outputs), None)
    phrases = _when(case, first.step), where(first.wrong), _how(first, node)
    return ", ".join(filter(None, phrases))


def _when(case: Case, step: int) -> str:
    resets = [each for each in case.draft.reset_before if each]
    if resets and step == min(resets):
        return "only after a reset"
    return "only after the first invoke" if step else ""


def where(wrong: Array) -> str:
    """Names the smallest region that holds every wrong element, unless it may do so by chance."""
    count = int(wrong.sum())
    telling = []
    for name, region in _regions(wrong):
        inside = np.broadcast_to(region, wrong.shape)
        size = int(inside.sum())
        if size == wrong.size or (wrong & ~inside).any():
            continue
        chance = (size / wrong.size) ** count
        is_filled = 2 * count > size and (chance < _FILLED_CHANCE or name.startswith("batches"))
        if is_filled or chance < _CHANCE:
            telling.append((size, name))
    return f"only {min(telling, key=lambda each: each[0])[1]}" if telling else ""


def _regions(wrong: Array) -> Iterator[tuple[str, Array]]:
    """Axes are named as in an NHWC image."""
    if not wrong.ndim:
        return
    names = {0: "batch"} | {wrong.ndim - 1: "channel" if wrong.ndim > 1 else "element"}
    if wrong.ndim == 4:
        names |= {1: "row", 2: "column"}
    places: Sequence[Array] = np.indices(wrong.shape, sparse=True)
    hits = np.nonzero(wrong)
    for axis, name in sorted(names.items()):
        at, size = places[axis], wrong.shape[axis]
        low, high = int(hits[axis].min()), int(hits[axis].max())
        plural = f"{name}es" if name == "batch" else f"{name}s"
        if name == "batch":
            yield "batches after the first", at > 0
        yield f"the last {name}", at == size - 1
        yield f"the first {name}", at == 0
        if low == 1 and name != "batch":
            yield f"{plural} after the first", at > 0
        if low == high:
            yield f"{name} {low}", at == low
        elif high == size - 1:
            yield f"the last {size - low} {plural}", at >= low
    if wrong.ndim == 4 and min(wrong.shape[1:3]) > 2:
        rows, columns = (places[axis] % (wrong.shape[axis] - 1) == 0 for axis in (1, 2))
        yield "the border of the image", rows | columns
    tail = wrong.size - int(np.argmax(wrong))
    if tail < _WIDEST_VECTOR:
        name = f"the last {tail} elements" if tail > 1 else "the last element"
        yield name, np.arange(wrong.size).reshape(wrong.shape) >= wrong.size - tail


def _how(difference: Difference, node: Node | None) -> str:
    if difference.expected.dtype.kind not in "iuf":
        return ""
    expected, actual = (each[difference.wrong] for each in (difference.expected, difference.actual))
    with np.errstate(all="ignore"):
        if node and _misses_clamp(node, expected, actual):
            return "a missing clamp: all lie beyond the activation's range"
        by_kind = _of_floats if expected.dtype.kind == "f" else _of_integers
        if phrase := by_kind(expected, actual):
            return phrase
    if expected.size > 1 and np.array_equal(np.sort(expected), np.sort(actual)):
        return "the right values in the wrong places"
    if expected.size > 2 and (actual == actual[0]).all():
        return f"all are {actual[0]!s}"
    return ""


def _misses_clamp(node: Node, expected: Array, actual: Array) -> bool:
    code = {"RELU": 1, "RELU6": 3}.get(node.op, node.options.get("fused_activation_function"))
    if not code or node.output.type not in ("float32", "int8", "int16", "int32"):
        return False
    low, high = activation_range(code, node.output)
    below, above = (expected == low) & (actual < low), (expected == high) & (actual > high)
    return bool((below | above).all())


def _of_integers(expected: Array, actual: Array) -> str:
    # Python's integers, since the difference of two int64 values may not be one.
    errors = set(actual.astype(object) - expected.astype(object))
    if errors <= {-1, 1}:
        way = {(1,): " (too high)", (-1,): " (too low)"}.get(tuple(errors), "")
        return f"all off by one{way}"
    if expected.size < 3:
        return ""
    if len(errors) == 1:
        return f"all off by {errors.pop():+}"
    rails = np.iinfo(expected.dtype)
    if np.isin(expected, (rails.min, rails.max)).all():
        return "all should have saturated"
    return ""


def _of_floats(expected: Array, actual: Array) -> str:
    if np.isnan(actual).all():
        return "other bits of a NaN" if np.isnan(expected).all() else "all are NaN"
    if (actual == -expected).all():
        return "the wrong sign" if expected.any() else "the wrong sign of zero"
    places = np.max(np.abs(actual - expected) / np.spacing(np.abs(expected)))
    if places <= _FEW_LAST_PLACES:
        return f"all within {np.ceil(places):.0f} ulp"
    if not actual.any() and (np.abs(expected) < np.finfo(expected.dtype).tiny).all():
        return "subnormals became zero"
    return ""
