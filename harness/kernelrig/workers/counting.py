"""The rules for measuring a case: how often it runs, and which counts can be believed."""

from typing import NamedTuple

from kernelrig.errors import InputError, RigError
from kernelrig.outcome import Outcome
from kernelrig.targets.target import BaseTarget

_REPEATS_ON_A_BOARD = 5


class Counting(NamedTuple):
    """A demand that every case which passes has a count."""

    repeats: int | None = None
    """None asks for several where counts may vary, and otherwise for one."""

    def runs_for(self, outcome: Outcome, target: BaseTarget) -> int:
        may_vary = bool(target.hardware) or outcome.count_unit == "cycles"
        return self.repeats or (_REPEATS_ON_A_BOARD if may_vary else 1)


def count_of(outcome: Outcome, target: BaseTarget) -> int:
    if outcome.count is None:
        raise InputError(
            f"the target {target.name} counts neither instructions nor cycles: use sim-m4, a "
            "target that extends qemu-*, or a board whose port has a counter"
        )
    if not outcome.count:
        raise RigError(
            f"its counter of {outcome.count_unit} stood still while a kernel ran: check that "
            "the port starts it, and that the chip or emulator has one"
        )
    return outcome.count
