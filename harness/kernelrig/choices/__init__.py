"""Named choices, value patterns, and conditions on the choices."""

from kernelrig.choices.record import Choices, Params, Value

__all__ = ["Choices", "Params", "Value"]
