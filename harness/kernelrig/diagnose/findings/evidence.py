"""What is known of one operator on one target: a sample of the run, and every trial since."""

from collections import Counter
from collections.abc import Callable
from typing import Literal

import numpy as np

from kernelrig.choices import Value
from kernelrig.conditions.table import ChoiceTable
from kernelrig.diagnose.findings.footprints import Footprints
from kernelrig.diagnose.findings.symptom import SPOILT, StopKey, Symptom, shows_a_fault, symptom_of
from kernelrig.results.record import Result
from kernelrig.tflite import Array

MAX_SAMPLE = 1000
"""Of the run's cases of one operator that ended in the same way."""
FAMILIES = ("neighbours", "off_spec")
"""Params that set a case apart. Its failure is news only if no plain case's failure explains it."""

Source = Literal["run", "fresh", "probe"]
"""A fresh case is drawn anew, and a probe is another case with a choice or its values changed."""


def family_of(result: Result) -> str | None:
    return next((name for name in FAMILIES if result.params.get(name) is True), None)


class Evidence:
    """Each case is a row of `table`. The methods that mark rows give one boolean for each."""

    def __init__(self) -> None:
        self.table = ChoiceTable()
        self.symptoms: list[Symptom | None] = []
        """None for a case that passed."""
        self.failures: dict[int, Result] = {}
        """The run's, by their rows."""
        self.neighbours: list[Result] = []
        """The run's failing cases of neighbours, which have no row."""
        self.footprints: Footprints | None = None
        self._sources: list[Source] = []
        self._silent: set[int] = set()
        self._close: set[int] = set()
        self._float_passes = 0
        self._sampled: Counter[object] = Counter()
        self._set_apart: set[object] = set()
        self._compared_types: set[tuple[str, Value]] = set()
        self._skipped_types: set[tuple[str, Value]] = set()

    @property
    def lacking_types(self) -> list[str]:
        """Conditions for the types that the target seems not to have."""
        return sorted(f"{n} == {v!r}" for n, v in self._skipped_types - self._compared_types)

    def sample(self, result: Result) -> None:
        """The first so many cases, which are drawn like any others."""
        types = (each for each in result.params.items() if each[0].endswith("type"))
        (self._compared_types if result.compared else self._skipped_types).update(types)
        if not result.compared:
            return
        family = family_of(result)
        symptom = symptom_of(result) if shows_a_fault(result) else None
        kind = family, bool(result.known), result.dtype, symptom and (symptom.verdict, symptom.stop)
        self._sampled[kind] += 1
        if self._sampled[kind] > MAX_SAMPLE:
            return
        if family != "neighbours":
            self.add(result, "run")
        elif result.failed:
            self.neighbours.append(result)

    def add(self, result: Result, source: Source, footprint: bytes = b"") -> int:
        """A known failure says nothing, unless it got further than a cause would let it."""
        row = self.table.add(result.params)
        self.symptoms.append(self.symptom(result) if shows_a_fault(result) else None)
        self._sources.append(source)
        if result.known and self.symptoms[row]:
            self._silent.add(row)
        elif source == "run" and result.failed:
            self.failures[row] = result
        if not self.symptoms[row] and result.dtype == "float32":
            self._float_passes += 1
            self._close.update([row] * (result.verdict == "close"))
        if self.footprints and footprint:
            self.footprints.add(row, footprint)
        return row

    def symptom(self, result: Result) -> Symptom:
        return self._refined(symptom_of(result))

    def set_apart(self, site: object) -> None:
        """From now on, failures at this site have a stop of their own."""
        self._set_apart.add(site)
        self.symptoms = [each and self._refined(each) for each in self.symptoms]

    def _refined(self, symptom: Symptom) -> Symptom:
        if symptom.stop == SPOILT and symptom.site in self._set_apart:
            return symptom._replace(stop=("site", symptom.site), is_placed=True)
        return symptom

    def silence(self, rows: list[int]) -> None:
        """For cases that passed only because of their values."""
        self._silent.update(rows)

    def rows(self, *some: int) -> Array:
        marks = np.zeros(len(self.table), bool)
        marks[[*some]] = True
        return marks

    def is_probe(self, row: int) -> bool:
        return self._sources[row] == "probe"

    def came_as(self, source: Source) -> Array:
        return np.array([each == source for each in self._sources], bool)

    def showing(self, stop: StopKey) -> Array:
        return self.marks(lambda each: each.stop == stop)

    def marks(self, is_wanted: Callable[[Symptom], bool]) -> Array:
        """The cases that failed so, and were not excused."""
        marks = np.array([bool(each and is_wanted(each)) for each in self.symptoms], bool)
        return np.asarray(marks & ~self.rows(*self._silent))

    def free_of(self, symptom: Symptom) -> Array:
        """The cases that passed, and those that failed only after this would have shown."""
        # Where floats are usually exact, one that is only close may be this fault, but small.
        is_odd = symptom.stop == SPOILT and 3 * len(self._close) < self._float_passes
        silent = self._silent | self._close if is_odd else self._silent
        marks = [
            each.rules_out(symptom) if each else row not in silent
            for row, each in enumerate(self.symptoms)
        ]
        return np.array(marks, bool)

    def symptoms_of(self, marks: Array) -> list[Symptom]:
        return [each for row in np.flatnonzero(marks) if (each := self.symptoms[row])]
