"""Flags that stand in a file, which a compiler's command line names as `@FILE`."""

import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from kernelrig.documents import MAX_BYTES
from kernelrig.errors import InputError
from kernelrig.files import read_text

MAX_FILES = 100


def spelt_out(flags: Iterable[str]) -> tuple[str, ...]:
    """Replaces each `@FILE` by the flags in it, so that the build and its cache see them all.

    As for a compiler, a file is found from the working folder, and may name further files.
    """
    count = 0

    def expand(words: Iterable[str]) -> Iterator[str]:
        nonlocal count
        for word in words:
            if not word.startswith("@"):
                yield word
            elif (count := count + 1) > MAX_FILES:
                raise InputError(f"`flags`: {word} names itself, or over {MAX_FILES} other files")
            else:
                yield from expand(_flags_in(Path(word[1:])))

    return tuple(expand(flags))


def _flags_in(path: Path) -> list[str]:
    if not path.is_file():
        raise InputError(f"`flags`: there is no response file {path.absolute()}")
    try:
        return shlex.split(read_text(path, MAX_BYTES))
    except ValueError as error:
        raise InputError(f"`flags`: cannot read the response file {path}: {error}") from None
