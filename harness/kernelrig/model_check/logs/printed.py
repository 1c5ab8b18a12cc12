"""A model's output as a firmware printed it: which lines of a log hold it, and their values."""

import decimal
import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from kernelrig.errors import InputError
from kernelrig.files import read_text
from kernelrig.model_check.files.inputs import read_numpy
from kernelrig.model_check.files.load import describe
from kernelrig.model_check.logs.monitor import MAX_LINES, LogLine, Number, monitor_lines
from kernelrig.model_check.logs.result_lines import (
    Group,
    are_named,
    check_none_left,
    runs_of,
    scattered_result,
    whole_results,
    without_indices,
)
from kernelrig.tflite import Array, Tensor
from kernelrig.tflite.graph import storage

MAX_TEXT_BYTES = 16 << 20
MAX_RESULTS = 10_000

# What TFLM and its examples print when a model does not run.
_FAILURE = re.compile(
    r"(?:invoke|allocatetensors)(?:\(\))? failed|didn't find op|arena size is too small|"
    r"failed to (?:prepare|invoke) with status|failed to resize buffer|"
    r"failed to allocate (?:tail|temp) memory",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Printed:
    """The outputs of one invoke, or some of their values."""

    values: Array
    """Flat, as float64."""
    slack: Array
    """How far each may be from what it stands for: half a unit of its last digit."""
    notation: Literal["whole", "real", "bits"]
    """`bits` is hexadecimal."""
    lines: tuple[int, ...] = ()
    places: tuple[int, ...] | None = None
    """The element of the outputs that each value is. None is the largest, as for a top score."""
    texts: tuple[str, ...] = ()
    """The values as the log has them."""
    as_hex: "Printed | None" = None
    """The other way to read numbers that all have two digits."""


PrintedSeries = list[Printed]
"""What one statement of the firmware printed, invoke after invoke."""


def read_printed(
    path: Path, outputs: Sequence[Tensor], steps: int = 1, index: int | None = None
) -> list[PrintedSeries]:
    """`index` says which element a lone score is."""
    size = sum(tensor.size for tensor in outputs)
    if index is not None and index >= size:
        raise InputError(f"--score-index is {index}, and the model's output has {size} values")
    if path.suffix.casefold() in (".npy", ".npz"):
        return [_from_numpy(path, outputs, size, steps)]
    text = read_text(path, MAX_TEXT_BYTES)
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{path} is over the limit of {MAX_LINES} lines")
    if found := re.search(r"[,;]\([\d.]{1,40}\)", text):
        raise InputError(f"{path}: {found[0][1:]} may be negative: drop its brackets")
    if found := _FAILURE.search(text):
        number = text.count("\n", 0, found.start()) + 1
        raise InputError(
            f"{path}, line {number}, says that the model did not run ({found[0]!r}): run it "
            "with -t in place of --observed, which gives the cause and the arena that it needs"
        )
    log = _from_text(path, text, outputs, steps, index)
    if (count := sum(map(len, log))) > MAX_RESULTS:
        raise InputError(f"{path} has {count} results, over the limit of {MAX_RESULTS}: keep fewer")
    return log


def _from_text(
    path: Path, text: str, outputs: Sequence[Tensor], steps: int, index: int | None
) -> list[PrintedSeries]:
    size = sum(tensor.size for tensor in outputs)
    lines = without_indices(list(monitor_lines(text)), size)
    groups = whole_results(lines, size, steps)
    if in_hex := _in_bare_hex(path, text, outputs, steps, groups):
        return in_hex
    groups = groups or scattered_result(lines, size)
    if not groups:
        return _some_scores(path, lines, outputs, steps, index)
    if len(groups) > 1 and not are_named(groups):
        places = " and ".join(f"line {group[0][0].number}" for group in groups[:4])
        raise InputError(f"{path}: the output may start at {places}: keep only its own lines")
    check_none_left(path, lines, groups)
    return [[each for lines in group for each in _printed(path, lines, size)] for group in groups]


def _from_numpy(path: Path, outputs: Sequence[Tensor], size: int, steps: int) -> PrintedSeries:
    arrays = list(read_numpy(path).values())
    if not arrays or any(array.dtype.kind not in "biuf" for array in arrays):
        raise InputError(f"{path} does not hold real numbers")
    values = np.concatenate([array.astype(float).ravel() for array in arrays])
    if values.size not in (size, size * steps):
        raise InputError(_wrong_count(path, values.size, outputs, steps))
    is_real = any(array.dtype.kind == "f" for array in arrays)
    return [
        Printed(each, np.zeros(size), "real" if is_real else "whole", (), tuple(range(size)))
        for each in values.reshape(-1, size)
    ]


def _wrong_count(path: Path, count: int, outputs: Sequence[Tensor], steps: int) -> str:
    size = sum(tensor.size for tensor in outputs)
    each = f", or {size * steps} in all {steps} steps" * (steps > 1)
    return (
        f"{path} has {count} numbers, and the model's output ({', '.join(map(describe, outputs))}) "
        f"has {size}{each}: keep only the output's values, with a point for decimals"
    )


def _in_bare_hex(
    path: Path, text: str, outputs: Sequence[Tensor], steps: int, in_decimal: Sequence[Group]
) -> list[PrintedSeries]:
    """Only where the numbers cannot be decimal ones: some have letters, or a leading zero."""
    size = sum(tensor.size for tensor in outputs)
    widths = np.repeat([storage(t.type).itemsize for t in outputs], [t.size for t in outputs])
    decimal_lines = {line.number for group in in_decimal for result in group for line in result}
    lines = list(monitor_lines(text, is_hex=True))
    for count in dict.fromkeys((size, int(widths.sum()), 1)):
        groups = whole_results(lines, count, steps)
        if not groups or (len(groups) > 1 and not are_named(groups)):
            continue
        sign = r"[a-f]" if in_decimal else r"[a-f]|^0\d"
        groups = [g for g in groups if any(re.search(sign, w) for r in g for w in _digits(r))]
        results = [result for group in groups for result in group]
        numbers = {line.number for result in results for line in result}
        words = list(map(_digits, results))
        # A column of `a` and `b` names the classes.
        names = {each[0] for each in words if each[0].isalpha() and "".join(each[1:]).isdigit()}
        if not groups or not numbers >= decimal_lines or (in_decimal and len(names) == size > 1):
            continue
        if count != size:
            if any(len("".join(each)) != 2 * widths.sum() for each in words):
                continue
            words = [_from_memory(bytes.fromhex("".join(each)), widths) for each in words]
        if all(len(word) <= 16 for each in words for word in each):
            check_none_left(path, lines, groups)
            read = zip(words, results, strict=True)
            return [
                [
                    _of_bits(each[start : start + size], result)
                    for each, result in itertools.islice(read, len(group))
                    for start in range(0, len(each), size)
                ]
                for group in groups
            ]
    return []


def _digits(lines: Sequence[LogLine]) -> list[str]:
    """Of each hexadecimal number."""
    return [number.text.removeprefix("0x") for line in lines for number in line.numbers]


def _from_memory(content: bytes, widths: Array) -> list[str]:
    ends = np.cumsum(widths).tolist()
    return [content[a:b][::-1].hex() for a, b in itertools.pairwise([0, *ends])]


def _of_bits(words: Sequence[str], lines: Sequence[LogLine]) -> Printed:
    values = np.array([int(word, 16) for word in words], float)
    numbers = tuple(line.number for line in lines)
    return Printed(values, np.zeros(values.size), "bits", numbers, tuple(range(values.size)))


def _some_scores(
    path: Path, lines: Sequence[LogLine], outputs: Sequence[Tensor], steps: int, index: int | None
) -> list[PrintedSeries]:
    """Where no whole result was printed, each line may still have one value."""
    size = sum(tensor.size for tensor in outputs)
    runs = list(runs_of(lines))
    named = [line for is_named, run in runs if is_named for line in run]
    found = named or [line for _, run in runs for line in run]
    is_prose = not named and any(each.words and not each.numbers[0].is_value for each in found)
    indices = [line.numbers[0].index if index is None else index for line in found]
    is_lone = all(len(line.numbers) == 1 and not line.names_several for line in found)
    # A bare column may as well be a whole output with a value too many or too few.
    kinds = {(line.words, line.numbers[0].text * (not line.words)) for line in found}
    is_alike = len(kinds) == 1 or None not in indices or all(e.names_the_top for e in found)
    if not found or is_prose or not (is_lone and is_alike) or any(i and i >= size for i in indices):
        count = sum(len(line.numbers) for line in found)
        where = f" (read from {line_ranges([line.number for line in found])})" * bool(found)
        raise InputError(_wrong_count(path, count, outputs, steps) + where)
    dropped = {line.number for line in lines if line.drops_value and not line.numbers}
    for line in found if index is None else ():
        beside = dropped & {line.number - 1, line.number + 1}
        if beside and line.words and not line.names_output and line.numbers[0].index is None:
            raise InputError(
                f"{path}, line {min(beside)}, may or may not hold a score: keep only the output's "
                "values, without their labels"
            )
    series: dict[int | None, PrintedSeries] = defaultdict(list)
    for line, place in zip(found, indices, strict=True):
        places = None if place is None else (place,)
        series[place].append(_of_numbers(path, line.numbers, (line.number,), places))
    return list(series.values())


def _printed(path: Path, lines: Sequence[LogLine], size: int) -> PrintedSeries:
    """More than one if the lines hold every step."""
    numbers = [number for line in lines for number in line.numbers]
    # A list of classes may be sorted by score.
    indices = [-1 if number.index is None else number.index for number in numbers]
    places = tuple(indices if sorted(indices) == [*range(size)] else range(size))
    where = tuple(line.number for line in lines)
    starts = range(0, len(numbers), size)
    return [_of_numbers(path, numbers[at : at + size], where, places) for at in starts]


def _of_numbers(
    path: Path, numbers: Sequence[Number], lines: tuple[int, ...], places: tuple[int, ...] | None
) -> Printed:
    words = [number.text for number in numbers]
    if all(word.startswith("0x") for word in words):
        values = np.array([int(word, 16) for word in words], float)
        return Printed(values, np.zeros(values.size), "bits", lines, places)
    if any(word.startswith("0x") for word in words):
        raise InputError(f"{path}, line {lines[0]}: decimal and hexadecimal numbers are mixed")
    exact = [decimal.Decimal(word) for word in words]
    values, is_percent = np.array(exact, float), np.array([n.is_percent for n in numbers])
    is_whole = all(word.lstrip("+-").isdigit() for word in words)
    slack = _slack(exact, values)
    if is_whole:
        # A whole percentage may have been rounded, or cut off by a cast.
        values, slack = values + is_percent / 4, slack + is_percent / 4
    unit = np.where(is_percent, 100, 1)
    notation: Literal["whole", "real"] = "whole" if is_whole and not is_percent.any() else "real"
    texts = tuple(number.text + "%" * number.is_percent for number in numbers)
    printed = Printed(values / unit, slack / unit, notation, lines, places, texts)
    if notation != "whole" or len(words) < 2 or not all(re.fullmatch(r"\d\d", w) for w in words):
        return printed
    bits = np.array([int(word, 16) for word in words], float)
    return replace(printed, as_hex=Printed(bits, np.zeros(bits.size), "bits", lines, places))


def _slack(numbers: list[decimal.Decimal], values: Array) -> Array:
    """%g drops trailing zeros, so `1` beside `0.25` has as many digits as that."""
    finite = [each.as_tuple() for each in numbers if each.is_finite()]
    last_place = min((int(each.exponent) for each in finite), default=0)
    digits = max((len(each.digits) for each in finite), default=1)
    places = [
        max(last_place, each.adjusted() - digits + 1) if each else last_place for each in numbers
    ]
    return np.where(np.isfinite(values), 0.5 * 10.0 ** np.clip(places, -300, 300), 0)


def line_ranges(numbers: Sequence[int]) -> str:
    """Such as `lines 3-5, 9`."""
    ordered = sorted(set(numbers))
    runs = [
        [n for _, n in run]
        for _, run in itertools.groupby(enumerate(ordered), lambda p: p[1] - p[0])
    ]
    texts = [f"{run[0]}" + f"-{run[-1]}" * (len(run) > 1) for run in runs]
    return f"line{'s' * (len(ordered) > 1)} {', '.join(texts[:8])}{', ...' * (len(texts) > 8)}"
