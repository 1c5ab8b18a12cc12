"""The params of many cases, as columns of numbers."""

import keyword
import math
from array import array

import numpy as np

from kernelrig.choices import Params, Value
from kernelrig.tflite import Array

MAX_TEXT = 40


class ChoiceTable:
    """Text is stored as its place among the column's options, and NaN stands for no value."""

    def __init__(self) -> None:
        self._rows: list[tuple[tuple[str, ...], tuple[Value, ...]]] = []
        self._shared_names: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._columns: dict[str, array[float]] = {}
        self._kinds: dict[str, set[type]] = {}
        self._options: dict[str, dict[str, int]] = {}
        self._filled = 0

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, params: Params) -> int:
        """Returns the number of its row."""
        names = self._shared_names.setdefault(tuple(params), tuple(params))
        self._rows.append((names, tuple(params.values())))
        return len(self._rows) - 1

    def params(self, row: int) -> Params:
        return dict(zip(*self._rows[row], strict=True))

    @property
    def names(self) -> list[str]:
        """Those that a condition can hold, and whose values are all of one kind."""
        self._fill()
        return [name for name, kinds in self._kinds.items() if len(kinds) == 1 and _is_word(name)]

    def kind(self, name: str) -> type:
        """`bool`, `str`, or `float` for any number."""
        return next(iter(self._kinds[name]))

    def options(self, name: str) -> list[str]:
        return [*self._options[name]]

    def column(self, name: str) -> Array:
        self._fill()
        column = np.full(len(self), np.nan)
        stored = self._columns.get(name, ())
        column[: len(stored)] = stored
        return column

    def _fill(self) -> None:
        for row in range(self._filled, len(self)):
            for name, value in zip(*self._rows[row], strict=True):
                if (column := self._columns.get(name)) is None:
                    column = self._columns[name] = array("d")
                    self._kinds[name], self._options[name] = set(), {}
                if len(column) < row:
                    column.extend([math.nan] * (row - len(column)))
                self._kinds[name].add(float if type(value) is int else type(value))
                options = self._options[name]
                is_text = isinstance(value, str)
                column.append(
                    options.setdefault(str(value), len(options)) if is_text else _as(value)
                )
        self._filled = len(self)


def _as(number: Value) -> float:
    """A user's own case may have an integer that no float holds."""
    return float(max(-1e300, min(number, 1e300)))


def _is_word(name: str) -> bool:
    reserved = keyword.iskeyword(name) or name in ("true", "false")
    return name.isascii() and name.isidentifier() and len(name) <= MAX_TEXT and not reserved
