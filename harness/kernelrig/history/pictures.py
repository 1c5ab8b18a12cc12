"""A failure folder boiled down to what its page shows, in a few kilobytes at most."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from kernelrig.cases.folder import read_arrays, read_description
from kernelrig.errors import InputError
from kernelrig.judge.compare import Difference, element_bytes
from kernelrig.tflite import Array

MAX_ROWS, MAX_COLUMNS = 32, 96
MAX_ELEMENTS = 16
"""How many differing elements have their bits shown."""
MAX_WRITTEN = 96
"""A tensor up to this size has its values written in the heat map."""
LEVELS = 4


def read_evidence(run_folder: Path, case_folder: str, target: str) -> dict[str, Any] | None:
    """None if the case's folder is not at hand."""
    folder = run_folder / case_folder
    path = folder / f"on-{target}.npz"
    # Both names come from a results file, which may be a stranger's.
    if not (folder / "case.json").is_file() or not path.resolve().is_relative_to(
        run_folder.resolve()
    ):
        return None
    params = read_description(folder).params
    evidence: dict[str, Any] = {"folder": case_folder, "params": as_pairs(params)}
    if path.is_file() and (difference := _first_difference(path)):
        evidence["difference"] = picture(difference)
    return evidence


def as_pairs(mapping: dict[str, Any]) -> list[tuple[str, str]]:
    def text(value: object) -> str:
        if isinstance(value, list | tuple):
            return " ".join(map(text, value))
        return str(value).lower() if isinstance(value, bool) else str(value)

    return [(name, text(value)) for name, value in mapping.items()]


def _first_difference(path: Path) -> Difference | None:
    """Two NaNs that differ count only if nothing else does: then the operator moves data."""
    arrays, only_nans = read_arrays(path), None
    for name, actual in arrays.items():
        kind, *place = name.split("_")
        if kind != "actual":
            continue
        expected = arrays.get(name.replace("actual", "expected"))
        if (
            expected is None
            or (expected.shape, expected.dtype) != (actual.shape, actual.dtype)
            or actual.dtype.kind not in "biufc"
            or [word.isdecimal() for word in place] != [True, True]
        ):
            raise InputError(f"{path} is corrupt: {name} has no expected array like it")
        step, output = map(int, place)
        wrong = np.asarray((element_bytes(expected) != element_bytes(actual)).any(axis=-1))
        if (values := np.asarray(wrong & ~(np.isnan(expected) & np.isnan(actual)))).any():
            return Difference(step, output, expected, actual, values)
        if wrong.any():
            only_nans = only_nans or Difference(step, output, expected, actual, wrong)
    return only_nans


def picture(difference: Difference) -> dict[str, Any]:
    shape = difference.wrong.shape
    expected, actual = difference.expected.ravel(), difference.actual.ravel()
    wrong = difference.wrong.ravel()
    with np.errstate(all="ignore"):
        error = _distance(expected[wrong], actual[wrong])
        finite = np.isfinite(error)
        largest = float(error[finite].max(initial=0))
        share = np.where(finite, error / (largest or 1), 1)
    levels = np.zeros(wrong.size, np.uint8)
    levels[wrong] = np.clip(np.ceil(share * LEVELS), 1, LEVELS)
    # Leading axes go down and the rest across, split so that the map is about thrice as wide.
    split = min(
        range(max(len(shape), 1)),
        key=lambda at: abs(math.log(math.prod(shape[at:]) / math.prod(shape[:at]) / 3)),
    )
    grid = levels.reshape(math.prod(shape[:split]), -1)
    if len(grid) == 1 and grid.size > MAX_COLUMNS:
        # One long axis reads better wrapped like text.
        width = 64 * math.ceil(grid.size / 64 / MAX_ROWS)
        grid = np.pad(levels, (0, -levels.size % width)).reshape(-1, width)
        split = -1
    rows, tall = _binned(grid, MAX_ROWS)
    columns, wide = _binned(rows.T, MAX_COLUMNS)
    small = wrong.size <= MAX_WRITTEN and grid.shape[1] <= 16 and tall == 1
    by_axis = (np.moveaxis(difference.wrong, i, 0).reshape(n, -1) for i, n in enumerate(shape))
    return {
        "place": f"output {difference.output} of step {difference.step}",
        "dtype": str(expected.dtype),
        "shape": shape,
        "wrong": int(wrong.sum()),
        "largest": f"{largest:.6g}" if finite.any() else None,
        "split": split,
        "width": grid.shape[1],
        "bin": [tall, wide],
        "map": [_digits(row) for row in columns.T],
        "axes": [_digits(_binned(each.max(axis=1), MAX_COLUMNS)[0]) for each in by_axis],
        "values": [list(map(str, each)) for each in (expected, actual)] if small else None,
        "elements": [
            [int(i), *(text for each in (expected, actual) for text in _element(each[i]))]
            for i in np.flatnonzero(wrong)[:MAX_ELEMENTS]
        ],
    }


def _distance(a: Array, b: Array) -> Array:
    if a.dtype.kind in "fc":
        return np.asarray(np.abs(a.astype(np.complex128) - b))
    # Two large integers may be one float, and their difference fits only an unsigned type.
    return np.asarray(np.maximum(a, b).astype(np.uint64) - np.minimum(a, b).astype(np.uint64))


def _binned(array: Array, most: int) -> tuple[Array, int]:
    """The maximum of each run of rows, so that no lone difference is lost; and a run's length."""
    length = math.ceil(len(array) / most)
    return np.maximum.reduceat(array, np.arange(0, len(array), length)), length


def _digits(row: Array) -> str:
    return (row.astype(np.uint8) + ord("0")).tobytes().decode()


def _element(value: np.generic) -> tuple[str, str]:
    return str(value), value.tobytes()[::-1].hex()
