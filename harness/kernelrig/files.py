"""Reading text and whole folders, and writing files so that a kill leaves no half of one."""

import contextlib
import errno
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from kernelrig.errors import InputError, RigError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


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


def limited(path: Path, most_bytes: int) -> Path:
    """Raises InputError unless it is a file of at most that size."""
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    if (size := path.stat().st_size) > most_bytes:
        raise InputError(f"{path} has {size} bytes, which is over the limit of {most_bytes}")
    return path


def read_text(path: Path, most_bytes: int) -> str:
    """Of any text that a user gives, but for YAML, whose library decodes it.

    A byte that is no UTF-8 becomes U+FFFD, since a serial log may begin with noise, and a comment
    may be in another encoding.
    """
    text = limited(path, most_bytes).read_text("utf-8-sig", "replace")
    if 3 * text.count("\0") > len(text):
        raise InputError(f"{path} is not text in UTF-8: save it so")
    return text


def is_the_rigs(error: Exception) -> bool:
    """Any other error of a file is in what the user gave."""
    return isinstance(error, RigError) or getattr(error, "errno", None) in _NO_ROOM


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """A full disk or a limit on a file's size is the rig's failure, and its error names no file."""
    try:
        yield
    except OSError as error:
        if not is_the_rigs(error):
            raise
        raise RigError(f"cannot write {path}: {error.strerror}") from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `path` once it is whole."""
    draft = path.with_name(f".{path.name}.part")
    try:
        with writing(path):
            yield draft
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_folder(folder: Path, files: Mapping[str, bytes], scratch: Path | None = None) -> None:
    """Writes the files in `scratch` first, by default beside the folder, and then moves them in."""
    if not files:
        return
    scratch = scratch or folder.with_name(".case.part")
    try:
        for name, content in files.items():
            with writing(folder / name):
                scratch.mkdir(parents=True, exist_ok=True)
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
