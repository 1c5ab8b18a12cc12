"""Finding the folders below one, without passing any over."""

import os
from collections.abc import Iterator
from pathlib import Path


def walk(root: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """As `os.walk`, but it follows links, each folder once, and raises if it cannot list one."""
    seen = set()

    def unreadable(error: OSError) -> None:
        raise error

    for folder, below, names in os.walk(root, onerror=unreadable, followlinks=True):
        status = os.stat(folder)  # noqa: PTH116 (thousands of Path objects take longer than this)
        # Some network drives number no files.
        identity = (status.st_dev, status.st_ino) if status.st_ino else folder
        if identity in seen:
            below.clear()
        else:
            seen.add(identity)
            below.sort()
            yield folder, below, names
