"""Cases of an operator with state: several invokes, with resets among them."""

import itertools
from collections.abc import Sequence

from kernelrig.choices import Choices
from kernelrig.ops.operator import Draft
from kernelrig.ops.sketch import Sketch
from kernelrig.tflite import Node, Tensor

_RESET_STEPS = (1, 2, 3, 4, 6, 10)
_MOST_INVOKES = 17


class StatefulSketch(Sketch):
    """Makes the choices `invokes` and `reset_before_<step>`, and notes the number of `resets`."""

    def __init__(self, c: Choices, most: int, enough: int = 1) -> None:
        """`enough` invokes in a row fill the state. Resets are rarer the more that takes."""
        self.invokes = c.size("invokes", 1, most, [most] * min(enough - 1, 6), _MOST_INVOKES)
        steps = [step for step in _RESET_STEPS if step < self.invokes]
        percent = max(10, 30 // enough)
        self.resets = [step for step in steps if c.flag(f"reset_before_{step}", percent)]
        c.note("resets", len(self.resets))
        ends = itertools.pairwise([0, *self.resets, self.invokes])
        self.longest_run = max(end - start for start, end in ends)
        """Of invokes with no reset between them."""
        super().__init__(c, self.invokes)

    def draft(
        self, nodes: Sequence[Node], outputs: Sequence[Tensor], reset_before: Sequence[int] = ()
    ) -> Draft:
        return super().draft(nodes, outputs, reset_before or self.resets)
