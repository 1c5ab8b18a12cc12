"""A cause as a member of a finding, with the marks by which it is compared with others."""

import functools
from collections import Counter
from dataclasses import dataclass

import numpy as np

from kernelrig.diagnose.findings.cause import Cause, without_types
from kernelrig.diagnose.findings.footprints import SourceLine
from kernelrig.diagnose.findings.laboratory import Laboratory
from kernelrig.diagnose.findings.symptom import Symptom
from kernelrig.judge.variants import Matches
from kernelrig.tflite import Array


@dataclass(eq=False)
class Member:
    lab: Laboratory
    cause: Cause

    @functools.cached_property
    def rows(self) -> Array:
        return self.lab.failures_of(self.cause)

    @functools.cached_property
    def symptoms(self) -> list[Symptom]:
        return self.lab.evidence.symptoms_of(self.rows) or [self.cause.symptom]

    @functools.cached_property
    def _code(self) -> tuple[set[SourceLine], set[SourceLine]]:
        evidence, footprints = self.lab.evidence, self.lab.evidence.footprints
        if not footprints or not (failing := footprints.traced(self.rows)):
            return set(), set()
        # A case that passes under any sure rule was lucky, and may have run the faulty code.
        sure = (each for each in self.lab.causes if each is self.cause or each.is_sure)
        inside = (self.lab.inside(each) for each in sure if each.stops & self.cause.stops)
        free = evidence.free_of(self.cause.symptom) & ~functools.reduce(np.logical_or, inside)
        common = footprints.run_by_nearly_all(failing)
        passing = footprints.traced(free)
        only = common & ~footprints.run_by_any(passing)
        return footprints.lines(common), footprints.lines(only) if passing else set()

    @property
    def path(self) -> set[SourceLine]:
        """The lines that its failures run."""
        return self._code[0]

    @property
    def own_lines(self) -> set[SourceLine]:
        """Those with an instruction that only failing cases run."""
        return self._code[1]

    @functools.cached_property
    def matches(self) -> Matches:
        matches = Matches()
        for each in self.symptoms:
            matches.add(each.matches, each.wrong_elements)
        return matches

    @functools.cached_property
    def met(self) -> Array:
        """Its failures that were not made from another by changing one choice."""
        return np.asarray(self.rows & ~self.lab.evidence.came_as("probe"))

    @functools.cached_property
    def choices(self) -> set[str]:
        """Those that its rule names, besides the type."""
        return {name for clause in without_types(self.cause.rule or ()) for name in clause.names}

    @functools.cached_property
    def site(self) -> object:
        """Where most of its failures fault or stray, if they do and that is known."""
        if self.cause.symptom.is_placed:
            return self.cause.symptom.stop
        return Counter(each.site for each in self.symptoms).most_common(1)[0][0]

    @functools.cached_property
    def place(self) -> tuple[object, object, object]:
        """Its verdict and stop, with its site or else the function that wrote its wrong values."""
        symptom, seen = self.cause.symptom, self.cause.authorship
        writer = seen and (seen.writer.site.file, seen.writer.site.function)
        return symptom.verdict, symptom.stop, self.site or writer

    @property
    def is_located(self) -> bool:
        return self.place[2] is not None

    def runs_apart_from(self, other: "Member") -> bool:
        """Whether it has lines of its own, of which the other's failures run none."""
        return bool(self.own_lines and other.path and not self.own_lines & other.path)
