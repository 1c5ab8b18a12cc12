"""What an engine adds to a firmware."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class EngineParts:
    sources: tuple[Path, ...]
    flags: tuple[str, ...] = ()
    """For these sources and the user's."""
    link_flags: tuple[str, ...] = ()
    check: Callable[[Path], None] | None = None
    """Raises if the linked image would not test what the recipe says."""
