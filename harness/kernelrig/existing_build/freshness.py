"""Whether a build's objects are there, and were made after everything that they were made from.

Otherwise an edit would pass that was never compiled.
"""

import functools
import struct
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from kernelrig.errors import InputError
from kernelrig.existing_build.database import TranslationUnit

_NINJA_HEADER = b"# ninjadeps\n\4\0\0\0"
_IS_DEPENDENCIES = 1 << 31


def check_fresh(units: Sequence[TranslationUnit]) -> None:
    """Headers count too, as far as the build has recorded them for Make or Ninja."""
    by_ninja = functools.cache(_known_to_ninja)

    @functools.cache
    def changed_at(path: Path) -> int:
        return path.stat().st_mtime_ns if path.is_file() else 0

    if missing := [unit for unit in units if not unit.object.is_file()]:
        others = f", nor have {len(missing) - 1} other files" * (len(missing) > 1)
        raise InputError(
            f"{missing[0].source} has not been compiled{others}: there is no {missing[0].object}. "
            'Run the build, or leave the file out with `sources: "!PATTERN"` in a target file'
        )
    for unit in units:
        headers = by_ninja(unit.locate(".")).get(unit.object) or _known_to_make(unit)
        newest = max((unit.source, *headers), key=changed_at)
        if changed_at(newest) > changed_at(unit.object):
            raise InputError(
                f"{unit.object} is older than {newest}, so it may not be the code that you "
                "mean to test: run the build again"
            )


def _known_to_make(unit: TranslationUnit) -> Iterable[Path]:
    named = unit.value_of("-MF")
    usual = Path(f"{unit.object}.d"), unit.object.with_suffix(".d")
    for path in filter(Path.is_file, [unit.locate(named)] if named else usual):
        # No path has a NUL, which so can stand for a space that is part of one.
        words = path.read_text("utf-8", "surrogateescape").replace("\\ ", "\0").split()
        return [unit.locate(w.replace("\0", " ")) for w in words if w != "\\" and w[-1] != ":"]
    return ()


def _known_to_ninja(folder: Path) -> Mapping[Path, list[Path]]:
    """By object. The format is described in Ninja's src/deps_log.h, and this is its version 4."""
    log = folder / ".ninja_deps"
    content = log.read_bytes() if log.is_file() else b""
    paths: list[Path] = []
    at, found = len(_NINJA_HEADER), {}
    while content.startswith(_NINJA_HEADER) and at + 4 <= len(content):
        (head,) = struct.unpack_from("<I", content, at)
        size = head & ~_IS_DEPENDENCIES
        record, at = content[at + 4 : at + 4 + size], at + 4 + size
        if len(record) < size:
            break
        if head & _IS_DEPENDENCIES:
            # The output's number and time come first.
            output, _, _, *inputs = struct.unpack_from(f"<{size // 4}I", record)
            found[paths[output]] = [paths[number] for number in inputs]
        else:
            # A path is padded, and ends in a checksum.
            paths.append(folder / record[:-4].rstrip(b"\0").decode(errors="surrogateescape"))
    return found
