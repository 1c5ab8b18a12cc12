"""What an engine adds to a firmware."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class EngineParts:
    sources: tuple[Path, ...]
    flags: tuple[str, ...] = ()
    """For these sources and the user's."""
    link_flags: tuple[str, ...] = ()
