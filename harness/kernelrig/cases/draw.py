"""Draws one case of an operator."""

from collections.abc import Callable, Collection

from kernelrig.cases.case import Case
from kernelrig.choices import Choices, Params
from kernelrig.choices.record import Budget, Domain, Steer
from kernelrig.choices.stream import Stream
from kernelrig.errors import InputError
from kernelrig.ops.registry import Operators, located


class AbandonedError(Exception):
    """Raised by a draw's `watch`, once it has seen enough of the choices."""


def _case_id(name: str, origin: tuple[int, int], valid: bool) -> str:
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
    (seed, index), op = origin, operators[name]
    draw = op.draw if valid or not op.draw_invalid else op.draw_invalid
    stream = Stream(f"{seed}/{name}/{int(valid)}")
    choices = Choices(stream, index, watch, given, steer, beyond, budget)
    try:
        draft = draw(choices)
        if "dtype" not in choices.params:
            raise ValueError("it makes no choice named dtype")
    except (AbandonedError, InputError):
        raise
    except Exception as error:
        raise InputError(f"cannot draw case {index} of {name}: {located(error)}") from error
    label, dtype = _case_id(name, origin, valid), str(choices.params["dtype"])
    case = Case(label, name, dtype, choices.params, draft, operators, valid, origin=origin)
    return case, choices.domains
