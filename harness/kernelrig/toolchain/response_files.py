"""The words of a compiler's command line, and of the files that it names as `@FILE`."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from kernelrig.documents import MAX_BYTES
from kernelrig.errors import InputError
from kernelrig.files import read_text

MAX_FILES = 100
_WORD = re.compile(r"""(?:[^\s"'\\]+|\\.|"(?:[^"\\]|\\.)*"|'[^']*'|\S)+""", re.DOTALL)
_WINDOWS_WORD = re.compile(r"""(?:[^\s"\\]+|\\[\\"]|"(?:\\[\\"]|[^"])*"|\S)+""")
_QUOTING = re.compile(r"""["'\\]""")


def split_words(line: str, is_windows: bool = False) -> list[str]:
    """On Windows backslashes are special only before a quote. Raises ValueError.

    shlex alone would take seconds for the commands of a large build.
    """
    if is_windows:
        return [re.sub(r'(\\*)"', _unescaped, word) for word in _WINDOWS_WORD.findall(line)]
    if not _QUOTING.search(line):
        return line.split()
    words = _WORD.findall(line)
    return [part for w in words for part in (shlex.split(w) if _QUOTING.search(w) else (w,))]


def _unescaped(before_quote: re.Match[str]) -> str:
    """By Microsoft's "Parsing C command-line arguments"."""
    pairs, is_escaped = divmod(len(before_quote[1]), 2)
    return "\\" * pairs + '"' * is_escaped


def spelt_out(
    flags: Iterable[str],
    where: str = "`flags`",
    locate: Callable[[str], Path] = Path,
    is_windows: bool = False,
) -> tuple[str, ...]:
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
                raise InputError(f"{where}: {word} names itself, or over {MAX_FILES} other files")
            else:
                yield from expand(flags_in(locate(word[1:])))

    def flags_in(path: Path) -> list[str]:
        if not path.is_file():
            raise InputError(f"{where}: there is no response file {path.absolute()}")
        try:
            return split_words(read_text(path, MAX_BYTES), is_windows)
        except ValueError as error:
            raise InputError(f"{where}: cannot read the response file {path}: {error}") from None

    return tuple(expand(flags))
