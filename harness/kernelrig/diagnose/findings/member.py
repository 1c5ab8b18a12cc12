"""A cause as a member of a finding, with the marks by which it is compared with others."""

import functools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kernelrig.diagnose.findings.cause import Cause, has_a_16_bit_size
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
    def sites(self) -> set[object]:
        """Only the usual ones, since a few of its cases may fail through another cause too."""
        counts = Counter(each.site for each in self.symptoms if each.site)
        least = max(counts.total() / 3, len(self.symptoms) / 10)
        return {site for site, count in counts.items() if count >= least}

    @property
    def lacks_a_clamp(self) -> bool:
        unclamped = sum(each.manner == ("wrong_values", "unclamped") for each in self.symptoms)
        return unclamped >= 0.9 * len(self.symptoms)

    @property
    def needs_16_bits(self) -> bool:
        """If it has not been shrunk and tested, its failures in the run must tell."""
        if self.cause.is_tested:
            return self.cause.needs_16_bits
        failures = self.lab.evidence.failures
        own = [f for row, f in failures.items() if self.rows[row] or f.id in self.cause.claimed]
        return bool(own) and all(map(has_a_16_bit_size, own))


def overlap(a: set[SourceLine], b: set[SourceLine]) -> float:
    return len(a & b) / max(len(a | b), 1)


def standing(member: Member) -> tuple[bool, bool, int]:
    """The part that best stands for a whole finding comes first."""
    cause = member.cause
    in_run = member.rows & member.lab.evidence.came_as("run")
    return bool(cause.layer), not cause.shrinking, -int(in_run.sum())


def grouped(members: list[Member], pairs: Iterable[tuple[Member, Member]]) -> list[list[Member]]:
    group_of = {each: [each] for each in members}
    for a, b in [*pairs]:
        if (kept := group_of[a]) is not (moved := group_of[b]):
            kept += moved
            group_of |= dict.fromkeys(moved, kept)
    return [*{id(group): group for group in group_of.values()}.values()]
