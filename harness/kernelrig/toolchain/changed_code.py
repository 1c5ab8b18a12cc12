"""Which of a firmware's object files differ from those of another, and where their code lies."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kernelrig.binary.elf import Elf, Symbol, read_elf
from kernelrig.binary.fingerprint import Fingerprint, fingerprint
from kernelrig.binary.object_files import ObjectFile
from kernelrig.tflite import Array
from kernelrig.toolchain.build import Image
from kernelrig.toolchain.user_code import UserCode


@dataclass(frozen=True, eq=False)
class ChangedObject:
    name: str
    """That of the user's source file, or of the archive's member."""
    content: bytes


class AffectedFunction(NamedTuple):
    """A function of the firmware that may do something else because an object has changed."""

    start: int
    end: int
    changed: ChangedObject
    function: str | None
    """Its symbol, if its own code has changed. Otherwise it may read data that has."""


class ChangedCode:
    def __init__(self, stretches: Sequence[AffectedFunction]) -> None:
        self.stretches = stretches
        self.objects = [*dict.fromkeys(each.changed for each in stretches)]
        """Those that reach the firmware, in the order in which they are linked."""

    @functools.cached_property
    def _bounds(self) -> Array:
        return np.array([each[:2] for each in self.stretches], np.int64).reshape(-1, 2)

    def run_in(self, footprint: bytes) -> list[AffectedFunction]:
        """Without a footprint, a case may have run any of them."""
        if not footprint:
            return [*self.stretches]
        starts = np.sort(np.frombuffer(footprint, ">u4")[::2].astype(np.int64))
        first, last = np.searchsorted(starts, self._bounds).T
        return [self.stretches[each] for each in np.flatnonzero(first < last).tolist()]


def changed_code(image: Image, baseline: Image) -> ChangedCode | None:
    """None unless all the code of both is machine code in ELF files."""
    new, old = UserCode(image.code, ()), UserCode(baseline.code, ())
    if not all(each.elf and not _awaits_the_linker(each.elf) for each in new.objects + old.objects):
        return None
    if not new.objects:
        return ChangedCode(())
    linked: dict[str, list[Symbol]] = defaultdict(list)
    for symbol in (each for each in read_elf(image.path).symbols if each.is_function):
        linked[symbol.name].append(symbol)

    def copies(symbols: Iterable[Symbol]) -> Iterator[Symbol]:
        """Many files have a static function of one name."""
        return (c for s in symbols for c in linked[s.name] if s.is_global or c.source == s.source)

    stretches = []
    for each in new.objects:
        functions, has_other_data = _differences(each, new, old)
        changed = ChangedObject(each.name, each.content)
        found: dict[Symbol, str | None]
        found = {c: c.name for c in copies(s for s in _functions(each) if s.name in functions)}
        if has_other_data:
            data = {n for n, s in each.defined.items() if not (s.is_function and s.size)}
            readers = [each, *(o for o in new.objects if not data.isdisjoint(o.needed))]
            found = dict.fromkeys(copies(s for o in readers for s in _functions(o))) | found
        stretches += [
            AffectedFunction(c.address, c.address + c.size, changed, f) for c, f in found.items()
        ]
    return ChangedCode(stretches)


def _awaits_the_linker(elf: Elf) -> bool:
    """With -flto the linker makes the code, and mixes that of many files."""
    return b".gnu.lto_" in elf.content


def _functions(of: ObjectFile) -> list[Symbol]:
    return [each for each in of.elf.symbols if each.is_function] if of.elf else []


def _differences(each: ObjectFile, new: UserCode, old: UserCode) -> tuple[set[str], bool]:
    """Its functions that have changed, and whether anything else in it has.

    It is compared with the objects from which the baseline takes the same names.
    """
    won = [name for name in each.defined if new.winner(name) is each]
    if not won and any(not symbol.is_weak for symbol in each.defined.values()):
        return set(), False
    counterparts = {o for o in map(old.winner, won) if o}
    counterparts = counterparts or {o for o in old.objects if o.name == each.name and not won}
    if [o.content for o in counterparts] == [each.content]:
        return set(), False
    ours, theirs = _fingerprint(each), [*map(_fingerprint, counterparts)]
    before = {function for other in theirs for function in other.functions.items()}
    changed = {name for name, _ in ours.functions.items() - before}
    # Its copy of a function does not count where another object's takes the place of that.
    changed -= {name for name in each.defined if new.winner(name) not in (each, None)}
    changed |= {n for n in won if not _agree(n, ours, old.winner(n))}
    return changed, all(other.rest != ours.rest for other in theirs)


def _agree(name: str, ours: Fingerprint, winner: ObjectFile | None) -> bool:
    """The baseline may have the same function too, but use another in its place."""
    return not winner or ours.functions.get(name) == _fingerprint(winner).functions.get(name)


@functools.lru_cache(8)
def _fingerprint(of: ObjectFile) -> Fingerprint:
    assert of.elf
    return fingerprint(of.elf)
