"""What an engine adds to a firmware."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from kernelrig.toolchain.user_code import UserCode


@dataclass(frozen=True)
class EngineParts:
    sources: Callable[[Mapping[str, str]], list[Path]]
    """Gives its files, from the symbols of the kernels that the user's code defines."""
    flags: tuple[str, ...] = ()
    """For these sources and the user's."""
    link_flags: tuple[str, ...] = ()
    check: Callable[[Path], None] | None = None
    """Raises if the linked image would not test what the settings say."""
    operators_using: Callable[[UserCode], Collection[str]] = lambda code: ()
    """For an engine that is a library: its operators that call the user's other code."""
