"""Which line wrote a wrong element, and whether it wrote the right ones too."""

from collections.abc import Iterable

import numpy as np

from kernelrig.judge.compare import Difference
from kernelrig.judge.facts import Authorship
from kernelrig.outcome import Stores, StoringLine


def line_of(writer: StoringLine) -> tuple[object, ...]:
    """The same for each store that a compiler has made of one line."""
    sites = filter(None, (writer.site, writer.caller))
    return tuple((each.function, each.file, each.line) for each in sites)


def authorship(found: Difference, seen: Iterable[Stores]) -> Authorship | None:
    """None unless an emulator saw the stores, and there was one at or before that element."""
    stores = next((s for s in seen if (s.step, s.output) == (found.step, found.output)), None)
    if not stores or sum(stores.lengths) != found.actual.nbytes:
        return None
    by_line = {line_of(each): each for each in stores.writers if each}
    numbers = {line: number for number, line in enumerate(by_line, 1)}
    writers = [None, *by_line.values()]
    runs = [numbers[line_of(each)] if each else 0 for each in stores.writers]
    by_byte = np.repeat(runs, stores.lengths).reshape(found.actual.size, -1)
    # A line that spoils one byte of an element is rarer than the line that wrote the others.
    rarity = np.where(by_byte, np.bincount(by_byte.ravel())[by_byte], by_byte.size + 1)
    by_element = by_byte[np.arange(len(by_byte)), rarity.argmin(axis=1)]
    first = int(np.argmax(wrong := found.wrong.ravel()))
    if not len(written := np.flatnonzero(by_element[: first + 1])):
        return None
    number = by_element[written[-1]]
    right = np.bincount(by_element[~wrong], minlength=len(writers))
    right[0] = 0
    writer, other = writers[number], None if right[number] else writers[right.argmax()]
    assert writer
    return Authorship(writer, bool(written[-1] == first), bool(right[number]), other)
