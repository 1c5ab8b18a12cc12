"""Reading folders without passing any over, and writing files so that a kill leaves no half."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Mapping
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


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `path` once it is whole."""
    draft = path.with_name(f".{path.name}.part")
    yield draft
    draft.replace(path)


def write_folder(folder: Path, files: Mapping[str, bytes], scratch: Path | None = None) -> None:
    """Writes the files in `scratch` first, by default beside the folder, and then moves them in."""
    scratch = scratch or folder.with_name(".case.part")
    scratch.mkdir(parents=True, exist_ok=True)
    try:
        for name, content in files.items():
            (scratch / name).write_bytes(content)
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            scratch.rename(folder)
            return
        for name in files:
            (scratch / name).replace(folder / name)
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        raise
    shutil.rmtree(scratch)
