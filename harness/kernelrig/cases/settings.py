"""The choices that --set fixes: reading them, and refusing those that no case can have."""

import contextlib
import math
from collections.abc import Iterable

from kernelrig.cases.select import SAMPLE
from kernelrig.cases.selection import Selection
from kernelrig.cases.suite import Suite
from kernelrig.cases.typos import check_condition
from kernelrig.choices import Params, Value
from kernelrig.choices.condition import parse_condition
from kernelrig.choices.record import ANY_SIZE
from kernelrig.errors import InputError

_DRAWS = 20 * SAMPLE
"""For one operator, before the settings are called impossible."""


def parse_settings(texts: Iterable[str]) -> Params:
    settings: dict[str, Value] = {}
    for text in texts:
        name, _, typed = (part.strip().casefold() for part in text.partition("="))
        if not (name.isidentifier() and name.isascii() and typed) or typed.startswith("="):
            raise InputError(f"--set takes NAME=VALUE, such as out_channels=300, not {text!r}")
        value = _value(typed)
        if settings.setdefault(name, value) != value:
            raise InputError(f"--set gives {name} twice, as {settings[name]} and as {value}")
    return settings


def _value(typed: str) -> Value:
    if typed in ("true", "false"):
        return typed == "true"
    for kind in int, float:
        with contextlib.suppress(ValueError):
            if math.isfinite(number := kind(typed)):
                return number
    return typed.strip("'\"")


def check_settings(suite: Suite, selection: Selection) -> None:
    """Raises InputError unless some operator of the suite has a case with them all."""
    settings = selection.settings
    for name, value in settings.items():
        is_number = type(value) in (int, float)
        if is_number and abs(float(value)) > ANY_SIZE:
            raise InputError(f"--set {name}={value} is over the limit of {ANY_SIZE}")
        # A number may lie outside the usual range, so only its name is looked up.
        test = name if is_number else f"{name} == {value!r}"
        try:
            check_condition(parse_condition(test), suite.operators, suite.kinds)
        except InputError as error:
            raise InputError(f"--set {name}={value}: {error}") from None
    alone = Selection(settings=settings)
    for index in range(max(SAMPLE, _DRAWS // len(suite.ops))):
        if any(alone.draw(suite.operators, op.name, (0, index), suite.valid) for op in suite.ops):
            return
    listed = " and ".join(f"{name}={value}" for name, value in settings.items())
    raise InputError(
        f"no case can have {listed}: the operator's definition rules that out, or it follows "
        "from other choices, which you can set instead (see `kernelrig list ops OPERATOR`)"
    )
