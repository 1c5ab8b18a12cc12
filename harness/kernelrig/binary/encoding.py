"""What the decoders of Thumb and RV32 have in common."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

Halfwords = tuple[int, int, int]
"""An instruction's address and its two halfwords. The second is no part of a short instruction."""


class Instruction(NamedTuple):
    address: int
    size: int
    is_branch: bool
    """Whether it jumps or goes straight on, by a condition."""
    constant: int | None
    """A small number that it compares with or loads, which a search may try as a value."""


class Decoder(Protocol):
    """The modules `thumb` and `riscv` each have these functions."""

    def size(self, first: int) -> int:
        """Of the instruction that begins with this halfword."""

    def instructions(self, code: Sequence[Halfwords]) -> Iterator[Instruction]:
        """NOPs are left out, since they mostly pad what nothing reaches."""

    def far_offset(self, first: int, second: int) -> int | None:
        """How far the instruction leads, if it is a call or a jump that can leave its function."""

    def calls_through_register(self, first: int) -> bool: ...

    def formed_numbers(self, code: Sequence[Halfwords]) -> Iterator[int]:
        """The words that pairs of instructions put together, as they do for an address."""


def signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)
