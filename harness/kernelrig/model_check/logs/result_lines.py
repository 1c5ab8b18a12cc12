"""Which lines of a monitor's text make up each result that a firmware printed."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kernelrig.errors import InputError
from kernelrig.model_check.logs.monitor import LogLine

Group = list[list[LogLine]]
"""The lines of each result of a series."""


def without_indices(lines: Sequence[LogLine], size: int) -> list[LogLine]:
    """Where `size` lines in a row start with each index once, that is no value but says which."""
    found, start = list(lines), 0
    for end, line in enumerate(lines, 1):
        if line.lead is None or line.lead >= size or len(line.numbers) not in (1, 2):
            start = end
        elif end - start == size:
            block, start = lines[start:end], end
            if size > 1 and len({each.lead for each in block}) == size:
                found[end - size : end] = map(_indexed, block)
    return found


def _indexed(line: LogLine) -> LogLine:
    *others, value = line.numbers
    if value.index is not None or any(each.text != str(line.lead) for each in others):
        return line
    return replace(line, numbers=(replace(value, index=line.lead),))


def check_none_left(path: Path, lines: Sequence[LogLine], groups: Sequence[Group]) -> None:
    """A result that cannot be read may be the wrong one.

    Only a log's two ends may be cut short, and what is left of them must repeat a whole result.
    """

    def values(line: LogLine) -> str:
        return " ".join(f"{number.label} {number.text}" for number in line.numbers)

    read = {line.number: line for group in groups for result in group for line in result}
    compared = set(map(values, read.values()))
    words = {line.words for line in read.values()}
    labels = {line.numbers[0].label for line in read.values()} - {""}
    first, last = min(read), max(read)
    for is_named, run in runs_of(lines):
        # Where the output has a heading, bare numbers elsewhere are something else.
        for line in run if run[0].words or is_named == are_named(groups) else ():
            if line.number in read or not (line.words in words or line.numbers[0].label in labels):
                continue
            own, may_be_cut = values(line), line in (lines[0], lines[-1])
            repeats = own in compared or (may_be_cut and any(e.startswith(own) for e in compared))
            if not repeats or first < line.number < last:
                raise InputError(
                    f"{path}, line {line.number}, looks like the output but is no whole result: "
                    "mend it or leave it out"
                )


def runs_of(lines: Sequence[LogLine]) -> Iterator[tuple[bool, list[LogLine]]]:
    """Lines of one style in a row, and whether they or their heading say that they are outputs."""

    def style(line: LogLine) -> object:
        return line.numbers and (bool(line.words), line.names_output, line.names_the_top)

    heading = False
    for has_numbers, group in itertools.groupby(lines, style):
        run = list(group)
        if has_numbers:
            yield heading or run[0].names_output, run
        heading = not has_numbers and any(line.names_output for line in run[-2:])


def _results(run: list[LogLine], size: int, steps: int) -> Group:
    """A result ends where a line does, so a column of times cannot pass for further results."""
    results: Group = []
    rest: list[LogLine] = []
    count = 0
    for line in run:
        rest.append(line)
        count += len(line.numbers)
        if count == size or (not results and count == size * steps):
            if _repeats_an_element(rest) and count == size:
                return []
            results.append(rest)
            rest, count = [], 0
    # A loop's last result may be cut short, which only labels can show.
    is_cut = (
        results
        and count < size
        and all(a.words and a.words == b.words for a, b in zip(rest, results[0], strict=False))
    )
    return results if not rest or is_cut else []


def _repeats_an_element(lines: Sequence[LogLine]) -> bool:
    """`out[0]` on two lines is one score of two invokes."""
    numbers = [number for line in lines for number in line.numbers]
    labels = {(each.label, each.index) for each in numbers}
    return len(numbers) == len(lines) > 1 and len(labels) == 1 and numbers[0].index is not None


def whole_results(lines: Sequence[LogLine], size: int, steps: int) -> list[Group]:
    """The series that have every value. If some are named as outputs, only those."""
    groups: dict[tuple[bool, object], Group] = defaultdict(list)
    headed = {b.number for a, b in itertools.pairwise(lines) if a.is_heading}
    for is_named, run in runs_of(lines):
        results = _results(run, size, steps)
        if not results and run[0].words:
            # Lines of other numbers may stand next to it: take each kind of line by itself.
            alike = (list(each) for _, each in itertools.groupby(run, lambda line: line.words))
            results = [result for each in alike for result in _results(each, size, steps)]
        for result in results:
            # A loop may print its heading only once.
            goes_on = (True, result[0].words) in groups and run[0].number not in headed
            groups[is_named or goes_on, result[0].words].append(result)
    named = [_Named(group) for (is_named, _), group in groups.items() if is_named]
    return [*named] or list(groups.values())


class _Named(Group):
    """The log says that these are outputs."""


def are_named(groups: Sequence[Group]) -> bool:
    return any(isinstance(group, _Named) for group in groups)


def scattered_result(lines: Sequence[LogLine], size: int) -> list[Group]:
    """One result with other text between its lines, if nothing else has numbers."""
    runs = list(runs_of(lines))
    if any(is_named for is_named, _ in runs):
        runs = [(is_named, run) for is_named, run in runs if is_named]
    elif len({bool(run[0].words) for _, run in runs}) > 1:
        return []
    result = [line for _, run in runs for line in run]
    labels = {number.label for line in result for number in line.numbers}
    is_loop = len(labels) == 1 and len(result) > 1
    return [[result]] if sum(len(line.numbers) for line in result) == size and not is_loop else []
