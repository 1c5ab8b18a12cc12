"""The default run of a target that has kernels of the user's: only those, and in every way."""

from collections.abc import Sequence
from dataclasses import dataclass

from kernelrig.cases.selection import Selection
from kernelrig.cases.suite import Suite


@dataclass(frozen=True)
class Focus:
    suite: Suite
    selection: Selection
    named: Sequence[str]
    is_endless: bool

    def recipes(self, shard, usual, reach):
        return usual(reach)

    def in_words(self, reach):
        return None
