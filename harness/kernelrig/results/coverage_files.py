"""Writing coverage.info and coverage.html, for a run or for several together."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from kernelrig.coverage.reached import Share
from kernelrig.coverage.tracefile import Coverage, tracefile
from kernelrig.folders import replacing
from kernelrig.results.coverage_page import coverage_page
from kernelrig.results.stored import COVERAGE_PAGE, TRACEFILE


class CoverageOutputs(NamedTuple):
    with_source: bool = False
    corpus: bool = False
    """Whether each case that reaches new code is kept."""


def write_coverage(
    folder: Path,
    coverage: Coverage,
    without_lines: Mapping[str, Mapping[str, Share]],
    with_source: bool,
) -> None:
    with replacing(folder / TRACEFILE) as draft:
        draft.write_bytes(tracefile(coverage))
    with replacing(folder / COVERAGE_PAGE) as draft:
        draft.write_bytes(coverage_page(coverage, without_lines, with_source))
