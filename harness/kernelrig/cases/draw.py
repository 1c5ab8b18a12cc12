"""Draws one case of an operator."""

from collections.abc import Callable, Collection
from dataclasses import replace

from kernelrig.cases.case import Case
from kernelrig.cases.in_place import IN_PLACE, OVERWRITTEN, overwritable
from kernelrig.choices import Choices, Params
from kernelrig.choices.record import Budget, Domain, Steer
from kernelrig.choices.stream import Stream, UnfitError
from kernelrig.errors import InputError
from kernelrig.ops.registry import Operators, located


class AbandonedError(Exception):
    """Raised by a draw's `watch`, once it has seen enough of the choices."""


def case_id(name: str, origin: tuple[int, int], valid: bool) -> str:
    seed, index = origin
    number = f"{index:04}" if index >= 0 else f"p{-index:03}"
    return f"{name}{'' if valid else '-invalid'}-s{seed}-{number}"


def draw_case(
    operators: Operators,
    name: str,
    origin: tuple[int, int],
    valid: bool = True,
    given: Params | None = None,
    watch: Callable[[Params], None] | None = None,
    steer: Steer | None = None,
    beyond: Collection[str] = (),
    budget: Budget | None = None,
) -> tuple[Case, dict[str, Domain]]:
    """The operator's case at a seed and index, and what each of its choices could have been.

    Negative indices are those of the cases that complete the pairs. `Choices` explains the
    arguments from `given` on.
    """
    stream = _stream(name, origin[0], valid)
    choices = Choices(stream, origin[1], watch, given, steer, beyond, budget)
    return _drawn(operators, name, origin, valid, choices), choices.domains


def sample_choices(operators: Operators, name: str, index: int) -> Choices:
    """Of a valid case. Always from one seed, so that every seed gets the same kinds of case."""
    choices = Choices(_stream(name, 0, valid=True), index)
    _drawn(operators, name, (0, index), True, choices)
    return choices


def _stream(name: str, seed: int, valid: bool) -> Stream:
    return Stream(f"{seed}/{name}/{int(valid)}")


def _drawn(
    operators: Operators, name: str, origin: tuple[int, int], valid: bool, choices: Choices
) -> Case:
    op = operators[name]
    draw = op.draw if valid or not op.draw_invalid else op.draw_invalid
    try:
        draft = draw(choices)
        if "dtype" not in choices.params:
            raise ValueError("it makes no choice named dtype")
    except (AbandonedError, InputError):
        raise
    except Exception as error:
        raise InputError(f"cannot draw case {origin[1]} of {name}: {located(error)}") from error
    if choices.flag_if_given(IN_PLACE):
        if not (inputs := overwritable(draft)):
            raise UnfitError("the output fits over none of the inputs")
        draft = replace(draft, in_place=choices.pick(OVERWRITTEN, inputs))
    label, dtype = case_id(name, origin, valid), str(choices.params["dtype"])
    return Case(label, name, dtype, choices.params, draft, operators, valid, origin=origin)
