"""The numbers that a firmware printed, as a file."""

import decimal
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from kernelrig.diagnose.model.inputs import read_numpy
from kernelrig.errors import InputError
from kernelrig.model import Array

MAX_TEXT_BYTES = 16 << 20

# As in `score: 5`, `Output 0: 5` and `out[3] = 5`.
_LABEL = re.compile(r"(?<![^\s,;])[^\s,;:=]{1,80}[ \t]{0,8}[:=]")
_SEPARATORS = re.compile(r"""[\s,;|()\[\]{}"']+""")
_NUMBER = re.compile(r"[-+]?(?:(?:\d{1,400}\.?\d{0,400}|\.\d{1,400})(?:e[-+]?\d{1,3})?f?|inf|nan)")
_HEX = re.compile(r"0x[0-9a-f]{1,16}")


@dataclass(frozen=True)
class Printed:
    values: Array
    """Flat, as float64."""
    slack: Array
    """How far each may be from what it stands for: half a unit of its last digit."""
    notation: Literal["whole", "real", "bits"]
    """`bits` is hexadecimal."""


def read_printed(path: Path) -> Printed:
    if path.suffix.casefold() in (".npy", ".npz"):
        arrays = list(read_numpy(path).values())
        if not arrays or any(array.dtype.kind not in "biuf" for array in arrays):
            raise InputError(f"{path} does not hold real numbers")
        values = np.concatenate([array.astype(float).ravel() for array in arrays])
        is_real = any(array.dtype.kind == "f" for array in arrays)
        return Printed(values, np.zeros(values.size), "real" if is_real else "whole")
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_TEXT_BYTES} bytes for text")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not text in UTF-8 ({error.reason}): save it so") from None
    return _from_text(path, text.casefold().replace("\N{MINUS SIGN}", "-"))


def _from_text(path: Path, text: str) -> Printed:
    """Labels and words are passed over; anything else that starts like a number is refused."""
    words = []
    for number, line in enumerate(text.splitlines(), 1):
        if found := re.search(r"\([\d.]{1,40}\)", line.partition("#")[0]):
            raise InputError(
                f"{path}, line {number}: {found[0]} may be negative: drop its brackets"
            )
        for word in _SEPARATORS.split(_LABEL.sub(" ", line.partition("#")[0])):
            if _HEX.fullmatch(word) or _NUMBER.fullmatch(word):
                words.append(word)
            elif re.match(r"[-+.]*\d", word):
                raise InputError(f"{path}, line {number}: {word[:40]!r} is not a plain number")
    if words and all(word.startswith("0x") for word in words):
        return Printed(
            np.array([int(word, 16) for word in words], float), np.zeros(len(words)), "bits"
        )
    if any(word.startswith("0x") for word in words):
        raise InputError(f"{path} mixes decimal and hexadecimal numbers: keep only the output")
    numbers = [decimal.Decimal(re.sub(r"(?<!n)f$", "", word)) for word in words]
    values = np.array(numbers, float)
    is_whole = all(word.lstrip("+-").isdigit() for word in words)
    return Printed(values, _slack(numbers, values), "whole" if is_whole else "real")


def _slack(numbers: list[decimal.Decimal], values: Array) -> Array:
    """%g drops trailing zeros, so `1` beside `0.25` has as many digits as that."""
    finite = [each.as_tuple() for each in numbers if each.is_finite()]
    last_place = min((int(each.exponent) for each in finite), default=0)
    digits = max((len(each.digits) for each in finite), default=1)
    places = [
        max(last_place, each.adjusted() - digits + 1) if each else last_place for each in numbers
    ]
    return np.where(np.isfinite(values), 0.5 * 10.0 ** np.clip(places, -300, 300), 0)
