"""Single values that are changed in a drawn tensor, as the choice `<name>_edits` lists them.

Only the guided search gives that choice. Its text is pairs such as `0=42 -1=7`: a position, which
counts from the end if it is negative and wraps round, and the value that it gets.
"""

import re

import numpy as np

from kernelrig.choices.record import Choices
from kernelrig.tflite import Array

_EDIT = re.compile(r"(-?\d{1,9})=(-?\d{1,10})")


def parse_edits(text: str) -> dict[int, int]:
    return {int(position): int(value) for position, value in _EDIT.findall(text)}


def edits_text(edits: dict[int, int]) -> str:
    return " ".join(f"{position}={value}" for position, value in edits.items())


def edited(
    c: Choices, name: str, steps: list[Array], limits: tuple[int, int] | None
) -> list[Array]:
    """Call it where any value within `limits` is valid, before anything is fitted to the values.

    An integer outside them wraps round, since machine code may hold -1 as 255.
    """
    if not (text := c.text_if_given(f"{name}_edits")):
        return steps
    steps = [np.array(each) for each in steps]
    for position, value in parse_edits(text).items():
        wrapped = limits[0] + (value - limits[0]) % (limits[1] - limits[0] + 1) if limits else value
        for each in (each for each in steps if each.size):
            each.flat[position % each.size] = wrapped
    return steps
