"""Fixed point, quantisation, and the arithmetic variants that a target may declare."""

from kernelrig.numerics.arithmetic import Arithmetic

__all__ = ["Arithmetic"]
