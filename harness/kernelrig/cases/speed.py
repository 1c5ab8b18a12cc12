"""A rough measure of how long a target takes for a case."""

from typing import NamedTuple

from kernelrig.cases.case import Case
from kernelrig.tflite.work import steps_of, stored_bytes


class Speed(NamedTuple):
    """In seconds. The emulators' figures were fitted to plain C kernels, with the sanitizer on."""

    for_a_case: float = 2e-3
    for_a_step: float = 2e-8
    """About one multiplication, under both fills."""
    for_a_byte: float = 0
    """On a link that is slow enough to matter."""

    @property
    def is_slow(self) -> bool:
        return self.for_a_byte > 0

    def seconds_for(self, case: Case) -> float:
        invokes = len(case.draft.inputs)
        sent = len(case.model) + stored_bytes(case.graph, invokes) if self.is_slow else 0
        steps = invokes * steps_of(case.graph)
        return self.for_a_case + self.for_a_step * steps + self.for_a_byte * sent


def over_a_uart(baud: int) -> Speed:
    """For a core of some 50 MHz."""
    return Speed(0.02, 4e-7, 10 / baud)
