"""What a target's cases have reached of its code, gathered from all of its workers."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kernelrig.coverage.code_map import CodeMap, MappedFunction
from kernelrig.coverage.tracefile import FileCoverage
from kernelrig.outcome import NewCode

_NEAR_BYTES = 64


class Share(NamedTuple):
    reached: int
    total: int


class Stretch(NamedTuple):
    """Instructions in a row, in one function, of which none ran."""

    instructions: int
    function: str
    file: str
    """Empty if the function has no line table."""
    first_line: int
    last_line: int


class OpenBranch(NamedTuple):
    """A case that reaches a branch of which one way is still to be taken."""

    case: str
    constants: tuple[int, ...]
    """Those in the instructions just before the branch, in their order."""


class Reached:
    def __init__(self, code: CodeMap) -> None:
        self.code = code
        every = [each for function in code.functions for each in function.instructions]
        self._instructions = {each.address: each for each in every}
        self._branch_ends = {each.address + each.size for each in every if each.is_branch}
        self._ran: set[int] = set()
        self._exits: set[tuple[int, bool]] = set()
        self._first_at: dict[int, str] = {}
        """For each branch in the order in which they were reached, the id of the case that did."""

    def add(self, new: NewCode, case: str) -> bool:
        """Returns whether any instruction or way out of a branch is new to the whole run."""
        before = len(self._ran), len(self._exits)
        for start, size in new.blocks:
            for address in filter(self._instructions.__contains__, range(start, start + size, 2)):
                self._ran.add(address)
                if self._instructions[address].is_branch:
                    self._first_at.setdefault(address, case)
        self._exits.update(way for way in new.exits if way[0] in self._branch_ends)
        return before != (len(self._ran), len(self._exits))

    def leads(self) -> Iterator[OpenBranch]:
        """One for each branch that has gone only one way. The one that was reached last is last."""
        for address, case in self._first_at.items():
            end = address + self._instructions[address].size
            if not {(end, False), (end, True)} <= self._exits:
                yield OpenBranch(case, self._constants_before(address))

    def _constants_before(self, branch: int) -> tuple[int, ...]:
        """Back to the branch before it, or further if there are none so far."""
        found: list[int] = []
        for each in filter(
            None, map(self._instructions.get, range(branch - 2, branch - _NEAR_BYTES, -2))
        ):
            if each.is_branch and found:
                break
            found += [] if each.constant is None else [each.constant]
        return tuple(reversed(found))

    def share(self, function: MappedFunction) -> Share:
        code = function.instructions
        return Share(sum(each.address in self._ran for each in code), len(code))

    @functools.cached_property
    def by_file(self) -> dict[str, FileCoverage]:
        """For when the run has ended.

        A line ran if one of its statements began. The optimiser also moves single instructions
        out of a line that never runs, so those count only for a line with no statement left.
        """
        files: dict[str, FileCoverage] = defaultdict(FileCoverage)
        names, branch_counts = self.code.files, Counter[tuple[int, int]]()
        stated = {(file, line) for each in self.code.functions for _, file, line in each.statements}
        for function in self.code.functions:
            placed = [
                (each, *line)
                for each, line in zip(function.instructions, function.lines, strict=True)
            ]
            unstated = ((each.address, *line) for each, *line in placed if (*line,) not in stated)
            for address, file, line in (*function.statements, *unstated):
                if file and address in self._instructions:
                    lines = files[names[file]].lines
                    lines[line] = lines.get(line, False) or address in self._ran
            if start := self._start_of(function):
                functions = files[names[start[0]]].functions
                had_run = functions.get(function.name, (0, False))[1]
                functions[function.name] = start[1], had_run or self.share(function).reached > 0
            for each, file, line in (
                branch for branch in placed if branch[0].is_branch and branch[1]
            ):
                number = branch_counts[file, line] = branch_counts[file, line] + 1
                for jumps in False, True:
                    was_taken = (each.address + each.size, jumps) in self._exits
                    way = line, number - 1, int(jumps)
                    files[names[file]].branches[way] = (
                        was_taken if each.address in self._ran else None
                    )
        for source in files.values():
            # lcov wants a line for each function and branch, and one that agrees with it.
            ran = [
                *source.functions.values(),
                *((way[0], taken is not None) for way, taken in source.branches.items()),
            ]
            for line, has_run in ran:
                source.lines[line] = source.lines.get(line, False) or has_run
        return dict(sorted(files.items()))

    def _start_of(self, function: MappedFunction) -> tuple[int, int] | None:
        stated = ((file, line) for _, file, line in function.statements)
        return next((line for line in itertools.chain(stated, function.lines) if line[0]), None)

    def without_lines(self) -> dict[str, Share]:
        """Instructions, for each function that has no line table."""
        return {f.name: self.share(f) for f in self.code.functions if not self._start_of(f)}

    def stretches(self) -> Iterator[Stretch]:
        """In the files of which anything ran, since a library has many that no case was for."""
        homes = [(each, (self._start_of(each) or (0, 0))[0]) for each in self.code.functions]
        entered = {home for each, home in homes if home and self.share(each).reached}
        for function, home in homes:
            if home not in entered and not self.share(function).reached:
                continue
            placed = zip(function.instructions, function.lines, strict=True)
            for has_run, group in itertools.groupby(
                placed, lambda each: each[0].address in self._ran
            ):
                if not has_run:
                    lines = [line for _, line in group]
                    file = home if any(line[0] == home for line in lines) else lines[0][0]
                    numbers = [number for each, number in lines if each == file]
                    yield Stretch(
                        len(lines), function.name, self.code.files[file], min(numbers), max(numbers)
                    )
