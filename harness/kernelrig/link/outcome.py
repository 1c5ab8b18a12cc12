"""What a target says of itself and of a case. Nothing here knows the right answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Kernel:
    types: frozenset[str] | None
    """Those that its tensors may have; None if the engine does not say."""
    stock: bool


@dataclass(frozen=True)
class Engine:
    name: str
    kernels: Mapping[str, Kernel] | None
    """By operator; None if the engine cannot list them."""
    version: str = ""
    build_id: str = ""


@dataclass(frozen=True)
class Output:
    type: str
    shape: tuple[int, ...]
    data: bytes


Outputs = tuple[tuple[Output, ...], ...]
"""For each invoke that finished."""

Ending = Literal["ran", "refused", "misshapen", "no-room", "crash", "hang"]

FILLS = (0xA5, 0x5A)
"""Each is the other's complement, so any bit that a kernel writes differs from one of them."""
OUTPUT_FILLS = (0xC3, 0x3C)


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    detail: str = ""
    """Why, for any ending but `ran`."""
    outputs: Outputs = ()
    damage: str = ""
    """What was found written that should not have been."""
    fills_differ: bool = False
    second_outputs: Outputs = ()
    """Under the second fill, where they differ and could be fetched."""
    checks: tuple[str, ...] = ()
    log: str = ""
    retries: int = 0
    arena: int | None = None
    stack: int | None = None
    count: int | None = None
    count_unit: str | None = None
    statuses: tuple[int, ...] = ()
    """What each invoke of `outputs` returned."""
