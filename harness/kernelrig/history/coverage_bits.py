"""A run's coverage as a history keeps it: a bit for each line, function and way out of a branch."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernelrig.coverage.tracefile import Coverage, FileCoverage, merge_tracefile
from kernelrig.results.ownership import own_coverage_files
from kernelrig.results.stored import TRACEFILE


@dataclass(frozen=True)
class CoverageBits:
    layout: str
    """A digest of what each bit stands for. Shards of one build have the same."""
    totals: dict[str, int]
    reached: dict[str, str]
    """Both are by kind. These are the bits, in hexadecimal."""


def read_coverage(folders: Iterable[Path]) -> Coverage:
    """That of all the run folders that have any."""
    coverage: Coverage = {}
    for path in (path for folder in folders for path in own_coverage_files(folder, False)):
        if path.name == TRACEFILE:
            merge_tracefile(coverage, path)
    return coverage


def bits_of(coverage: Coverage, target: str) -> CoverageBits | None:
    # A tracefile's test names have only letters, digits and underscores.
    files = coverage.get(re.sub(r"\W", "_", target, flags=re.ASCII))
    return _packed(files) if files else None


def _packed(files: Mapping[str, FileCoverage]) -> CoverageBits:
    layout = hashlib.sha256()
    bits: dict[str, list[bool | None]] = {"lines": [], "functions": [], "branches": []}
    for _, file in sorted(files.items()):
        functions = {name: ran for name, (_, ran) in file.functions.items()}
        kinds: list[Mapping[Any, bool | None]] = [file.lines, functions, file.branches]
        for kind, items in zip(bits, kinds, strict=True):
            # Not the file's name: two machines may have built it in different folders.
            layout.update(ascii(list(items)).encode())
            bits[kind] += items.values()
    reached = {
        kind: f"{int('0' + ''.join('1' if ran else '0' for ran in each), 2):x}"
        for kind, each in bits.items()
    }
    return CoverageBits(layout.hexdigest()[:16], {k: len(v) for k, v in bits.items()}, reached)


def united(runs: Sequence[CoverageBits]) -> dict[str, tuple[int, int]]:
    """For each kind, how many were reached and how many there are, in the last run's build."""
    alike = [each for each in runs if each.layout == runs[-1].layout]
    counts = {}
    for kind, total in runs[-1].totals.items():
        bits = 0
        for each in alike:
            bits |= int(each.reached[kind], 16)
        counts[kind] = bits.bit_count(), total
    return counts
