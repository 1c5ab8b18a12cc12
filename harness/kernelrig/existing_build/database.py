"""Reads a compile_commands.json, by clang's "JSON Compilation Database Format Specification"."""

import fnmatch
import functools
import json
import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from kernelrig.errors import InputError
from kernelrig.files import read_text
from kernelrig.toolchain.response_files import spelt_out, split_words

NAME = "compile_commands.json"
MAX_BYTES, MAX_UNITS = 200 << 20, 50_000
_HOW_TO_WRITE = (
    "CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, PlatformIO with `pio run -t "
    "compiledb`, and `bear -- make` for any other build"
)
_ON_WINDOWS = re.compile(r"[A-Za-z]:[/\\]|\\\\")
_COMPILER = re.compile(
    r"(?i)(.*[/\\-])?(g?cc|[gc]\+\+|\w*clang(\+\+)?|iccarm|zig)(-[\d.]+)?(\.exe)?"
)
_NO_OBJECTS = (".gch", ".pch", ".pcm")

Locate = Callable[[str], Path]


@dataclass(frozen=True, eq=False)
class TranslationUnit:
    """One run of a compiler."""

    source: Path
    object: Path
    compiler: str
    arguments: tuple[str, ...]
    locate: Locate
    """Gives the file on this machine that a path in the arguments stands for."""

    def value_of(self, option: str) -> str | None:
        """That of the last such option, whether it follows in the same word or in the next."""
        return _value_of(option, self.arguments)


def read_database(path: Path, exclusions: Sequence[str]) -> list[TranslationUnit]:
    """Without the units whose source or object matches one of the patterns `exclusions`."""
    entries = _entries(path)
    # Units mostly share their folder and their headers, so each path is worked out once.
    locator = functools.cache(functools.partial(_locator, path.parent.absolute()))
    try:
        unmoved = (_unit(entry, path, functools.partial(locator, str), False) for entry in entries)
        moved = _relocation(next(filter(None, unmoved), None), path.resolve().parent)
        found = (_unit(entry, path, functools.partial(locator, moved), True) for entry in entries)
        # A database that is added to has an object's latest command last.
        units = {unit.object: unit for unit in found if unit}
    except ValueError as error:
        raise InputError(f"{path}: cannot read a command: {error}") from None
    kept = [
        unit
        for unit in units.values()
        if not any(is_excluded(each, exclusions) for each in (unit.source, unit.object))
    ]
    if not kept:
        why = "`sources` excludes them all" if units else "build everything while it is written"
        raise InputError(f"{path} lists no file to test: {why}")
    return kept


def is_excluded(path: Path, exclusions: Sequence[str]) -> bool:
    """A pattern that matches a folder excludes all that is in it."""
    name = posixpath.normpath(path.as_posix())
    patterns = (p for each in exclusions for p in (each, each.replace("**/", "")))
    return any(fnmatch.fnmatch(name, p) or fnmatch.fnmatch(name, f"{p}/*") for p in patterns)


def _entries(path: Path) -> list[dict[str, object]]:
    if not path.is_file():
        raise InputError(f"there is no file {path}. {_HOW_TO_WRITE}")
    try:
        entries = json.loads(read_text(path, MAX_BYTES))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}. Let the build write it again") from None
    if not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
        raise InputError(f"{path} is not a list of commands. {_HOW_TO_WRITE}")
    if len(entries) > MAX_UNITS:
        raise InputError(f"{path} has over the limit of {MAX_UNITS} commands")
    return entries


def _locator(beside: Path, moved: Callable[[str], str], folder: str) -> Locate:
    """For a command that ran in `folder`, of a database that lies in `beside`."""

    @functools.cache
    def locate(name: str) -> Path:
        parts = [str(beside), folder, name]
        if _ON_WINDOWS.match(folder):
            parts = [each.replace("\\", "/") for each in parts[1 + bool(_ON_WINDOWS.match(name)) :]]
        return Path(moved(posixpath.normpath(posixpath.join(*parts))))

    return locate


def _unit(
    entry: dict[str, object], database: Path, locator: Callable[[str], Locate], expands: bool
) -> TranslationUnit | None:
    """None for a command that makes no object. `locator` is given the command's folder."""
    folder, file = entry.get("directory"), entry.get("file")
    command = entry.get("arguments") or entry.get("command")
    if not (isinstance(folder, str) and isinstance(file, str) and isinstance(command, str | list)):
        raise InputError(
            f"{database}: an entry lacks its `directory`, its `file`, or its `command` or "
            f"`arguments`: {json.dumps(entry)[:200]}"
        )
    is_windows, locate = bool(_ON_WINDOWS.match(folder)), locator(folder)
    words = split_words(command, is_windows) if isinstance(command, str) else [*map(str, command)]
    # What comes before the compiler is a launcher, such as ccache.
    at = next((i for i, word in enumerate(words) if _COMPILER.fullmatch(word)), 0)
    compiler, *arguments = words[at:]
    if expands:
        arguments = [*spelt_out(arguments, str(database), locate, is_windows)]
    # Some versions of CMake give `output` from another folder than `directory`.
    output = _value_of("-o", arguments) or entry.get("output") or f"{locate(file).stem}.o"
    if "-cc1" in arguments or str(output).endswith(_NO_OBJECTS):
        return None
    if re.search(r"[/\\]", compiler):
        compiler = str(locate(compiler))
    return TranslationUnit(locate(file), locate(str(output)), compiler, tuple(arguments), locate)


def _value_of(option: str, arguments: Sequence[str]) -> str | None:
    for at in reversed(range(len(arguments))):
        if arguments[at].startswith(option):
            return arguments[at][len(option) :] or "".join(arguments[at + 1 : at + 2])
    return None


def _relocation(first: TranslationUnit | None, folder: Path) -> Callable[[str], str]:
    """For a build that was copied, or made in a container or on Windows: its objects are those
    beside the database, wherever it says that they are. So is all that has moved with them.
    """
    parts = first.object.as_posix().split("/") if first else []
    kept = next((n for n in range(1, len(parts)) if folder.joinpath(*parts[n:]).is_file()), None)
    if kept is None:
        return str
    old, new = parts[:kept], folder.as_posix().split("/")
    places = [("/".join(old), "/".join(new))]
    while len(old) > 1 and len(new) > 1 and old[-1] == new[-1]:
        old, new = old[:-1], new[:-1]
        places.append(("/".join(old), "/".join(new)))

    def moved(path: str) -> str:
        for number, (before, after) in enumerate(places):
            if f"{path}/".startswith(f"{before}/"):
                there = after + path[len(before) :]
                return there if not number or Path(there).exists() else path
        return path

    return moved
