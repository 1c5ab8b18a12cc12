"""A model's output as a firmware printed it: which lines of a log hold it, and their values."""

import decimal
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from kernelrig.diagnose.model.inputs import read_numpy
from kernelrig.diagnose.model.load import describe
from kernelrig.diagnose.model.monitor import MAX_LINES, Line, Number, monitor_lines
from kernelrig.errors import InputError
from kernelrig.model import Array, Tensor
from kernelrig.model.graph import storage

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


Series = list[Printed]
"""What one statement of the firmware printed, invoke after invoke."""
_Group = list[list[Line]]
"""The lines of each result of a series."""


def read_printed(
    path: Path, outputs: Sequence[Tensor], steps: int = 1, index: int | None = None
) -> list[Series]:
    """`index` says which element a lone score is."""
    size = sum(tensor.size for tensor in outputs)
    if index is not None and index >= size:
        raise InputError(f"--score-index is {index}, and the model's output has {size} values")
    if path.suffix.casefold() in (".npy", ".npz"):
        return [_from_numpy(path, outputs, size, steps)]
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_TEXT_BYTES} bytes for text")
    # A chip that starts at another baud rate prints bytes that are no text.
    text = path.read_text("utf-8-sig", "replace")
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{path} is over the limit of {MAX_LINES} lines")
    if "\0\n\0" in text or (text.startswith("\ufffd\ufffd") and "\0" in text[:5]):
        raise InputError(f"{path} is not text in UTF-8: save it so")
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
) -> list[Series]:
    size = sum(tensor.size for tensor in outputs)
    lines = _without_indices(list(monitor_lines(text)), size)
    groups = _whole(lines, size, steps)
    if in_hex := _in_bare_hex(text, outputs, steps, groups):
        return in_hex
    groups = groups or _scattered(lines, size)
    if not groups:
        return _some_scores(path, lines, outputs, steps, index)
    if len(groups) > 1 and not _is_named(groups):
        places = " and ".join(f"line {group[0][0].number}" for group in groups[:4])
        raise InputError(f"{path}: the output may start at {places}: keep only its own lines")
    _check_none_left(path, lines, groups)
    return [[each for lines in group for each in _printed(path, lines, size)] for group in groups]


def _without_indices(lines: Sequence[Line], size: int) -> list[Line]:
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


def _indexed(line: Line) -> Line:
    *others, value = line.numbers
    if value.index is not None or any(each.text != str(line.lead) for each in others):
        return line
    return replace(line, numbers=(replace(value, index=line.lead),))


def _check_none_left(path: Path, lines: Sequence[Line], groups: Sequence[_Group]) -> None:
    """A result that cannot be read may be the wrong one. Only a log's two ends may be cut short."""
    read = {line.number: line for group in groups for result in group for line in result}
    counts = {line.words: len(line.numbers) for line in read.values() if line.words}
    first, last = min(read), max(read)
    for line in lines:
        if not line.numbers or line.words not in counts or line.number in read:
            continue
        lacking = counts[line.words] - len(line.numbers)
        is_cut = lacking == 0 or (lacking > 0 and line in (lines[0], lines[-1]))
        if not is_cut or first < line.number < last:
            raise InputError(
                f"{path}, line {line.number}, looks like the output but is no whole result: "
                "mend it or leave it out"
            )


def _from_numpy(path: Path, outputs: Sequence[Tensor], size: int, steps: int) -> Series:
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


def _runs(lines: Sequence[Line]) -> Iterator[tuple[bool, list[Line]]]:
    """Lines of one style in a row, and whether they or their heading say that they are outputs."""

    def style(line: Line) -> object:
        return line.numbers and (bool(line.words), line.names_output, line.names_the_top)

    heading = False
    for has_numbers, group in itertools.groupby(lines, style):
        run = list(group)
        if has_numbers:
            yield heading or run[0].names_output, run
        heading = not has_numbers and any(line.names_output for line in run[-2:])


def _results(run: list[Line], size: int, steps: int) -> _Group:
    """A result ends where a line does, so a column of times cannot pass for further results."""
    results: _Group = []
    rest: list[Line] = []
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


def _repeats_an_element(lines: Sequence[Line]) -> bool:
    """`out[0]` on two lines is one score of two invokes."""
    numbers = [number for line in lines for number in line.numbers]
    labels = {(each.label, each.index) for each in numbers}
    return len(numbers) == len(lines) > 1 and len(labels) == 1 and numbers[0].index is not None


def _whole(lines: Sequence[Line], size: int, steps: int) -> list[_Group]:
    """The series that have every value. If some are named as outputs, only those."""
    groups: dict[tuple[bool, object], _Group] = defaultdict(list)
    headed = {b.number for a, b in itertools.pairwise(lines) if a.is_heading}
    for is_named, run in _runs(lines):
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


class _Named(_Group):
    """The log says that these are outputs."""


def _is_named(groups: Sequence[_Group]) -> bool:
    return any(isinstance(group, _Named) for group in groups)


def _scattered(lines: Sequence[Line], size: int) -> list[_Group]:
    """One result with other text between its lines, if nothing else has numbers."""
    runs = list(_runs(lines))
    if any(is_named for is_named, _ in runs):
        runs = [(is_named, run) for is_named, run in runs if is_named]
    elif len({bool(run[0].words) for _, run in runs}) > 1:
        return []
    result = [line for _, run in runs for line in run]
    labels = {number.label for line in result for number in line.numbers}
    is_loop = len(labels) == 1 and len(result) > 1
    return [[result]] if sum(len(line.numbers) for line in result) == size and not is_loop else []


def _in_bare_hex(
    text: str, outputs: Sequence[Tensor], steps: int, in_decimal: Sequence[_Group]
) -> list[Series]:
    """Only where the numbers cannot be decimal ones: some have letters, or a leading zero."""
    size = sum(tensor.size for tensor in outputs)
    widths = np.repeat([storage(t.type).itemsize for t in outputs], [t.size for t in outputs])
    decimal_lines = {line.number for group in in_decimal for result in group for line in result}
    lines = list(monitor_lines(text, is_hex=True))
    for count in dict.fromkeys((size, int(widths.sum()), 1)):
        groups = _whole(lines, count, steps)
        if not groups or (len(groups) > 1 and not _is_named(groups)):
            continue
        numbers = {line.number for result in groups[0] for line in result}
        words = [[n.text[2:] for line in result for n in line.numbers] for result in groups[0]]
        sign = r"[a-f]" if in_decimal else r"[a-f]|^0\d"
        is_hex = any(re.search(sign, word) for each in words for word in each)
        # A column of `a` and `b` names the classes.
        names = {each[0] for each in words if each[0].isalpha() and "".join(each[1:]).isdigit()}
        if not is_hex or not numbers >= decimal_lines or (in_decimal and len(names) == size > 1):
            continue
        if count != size:
            if any(len("".join(each)) != 2 * widths.sum() for each in words):
                continue
            words = [_from_memory(bytes.fromhex("".join(each)), widths) for each in words]
        if all(len(word) <= 16 for each in words for word in each):
            return [
                [
                    _of_bits(each[start : start + size], result)
                    for each, result in zip(words, groups[0], strict=True)
                    for start in range(0, len(each), size)
                ]
            ]
    return []


def _from_memory(content: bytes, widths: Array) -> list[str]:
    ends = np.cumsum(widths).tolist()
    return [content[a:b][::-1].hex() for a, b in itertools.pairwise([0, *ends])]


def _of_bits(words: Sequence[str], lines: Sequence[Line]) -> Printed:
    values = np.array([int(word, 16) for word in words], float)
    numbers = tuple(line.number for line in lines)
    return Printed(values, np.zeros(values.size), "bits", numbers, tuple(range(values.size)))


def _some_scores(
    path: Path, lines: Sequence[Line], outputs: Sequence[Tensor], steps: int, index: int | None
) -> list[Series]:
    """Where no whole result was printed, each line may still have one value."""
    size = sum(tensor.size for tensor in outputs)
    runs = list(_runs(lines))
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
    series: dict[int | None, Series] = defaultdict(list)
    for line, place in zip(found, indices, strict=True):
        places = None if place is None else (place,)
        series[place].append(_of_numbers(path, line.numbers, (line.number,), places))
    return list(series.values())


def _printed(path: Path, lines: Sequence[Line], size: int) -> Series:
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
