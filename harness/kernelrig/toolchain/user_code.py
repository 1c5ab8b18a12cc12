"""Links the user's sources and libraries so that the first definition wins, and sees that each of
them reaches the image. Left to itself, a linker passes over an archive without a word.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from kernelrig.binary.elf import Elf, is_elf
from kernelrig.binary.object_files import ObjectFile, objects_in
from kernelrig.errors import InputError
from kernelrig.files import writing

_KERNEL = re.compile(r"kr_(?:custom_)?kernel_(\w+)")
_CXX_FUNCTION = re.compile(r"_Z(\d+)(\w+)")
_NAMED = 4


class UserCode:
    def __init__(self, code: Mapping[Path, Path], ours: Iterable[Path]) -> None:
        """`code` maps each source and then each library to its machine code, in their order."""
        self.objects = [each for origin, path in code.items() for each in objects_in(origin, path)]
        by_name: dict[str, list[ObjectFile]] = defaultdict(list)
        for each in self.objects:
            for name in each.defined:
                by_name[name].append(each)
        self._ours = {name for path in ours for o in objects_in(path, path) for name in o.defined}
        self._winners: dict[str, ObjectFile] = {}
        """For each name that has a definition which is not weak, the first such."""
        self.contested: dict[str, list[ObjectFile]] = {}
        """For each of those that several inputs define, the other definitions."""
        for name, definers in by_name.items():
            first = next((each for each in definers if not each.defined[name].is_weak), None)
            if first and name not in self._ours:
                self._winners[name] = first
                if losers := [each for each in definers if each.origin != first.origin]:
                    self.contested[name] = losers

    def winner(self, name: str) -> ObjectFile | None:
        return self._winners.get(name)

    def link_inputs(
        self, usual: Mapping[Path, Path], scratch: Path, kernels_yield: bool = False
    ) -> list[tuple[Path, Path]]:
        """Each file to give the linker, after the input that it is from.

        The members that contest a name are taken out of their archives, and the losers' definitions
        are made weak. Two kernels for one operator stay an error, unless `kernels_yield`.
        """
        changes: dict[ObjectFile, set[str]] = defaultdict(set)
        for name, losers in self.contested.items():
            if self._winners[name].is_member:
                changes.setdefault(self._winners[name], set())
            for each in losers:
                changes[each] |= {name} if kernels_yield or not _KERNEL.fullmatch(name) else set()
        inputs, whole = [], dict(usual)
        for number, each in enumerate(each for each in self.objects if each in changes):
            path = scratch / f"{number}-{each.origin.stem}.o"
            yielded = changes[each] | (
                self._ours & each.defined.keys() if each.is_member else set()
            )
            with writing(path):
                path.write_bytes(each.weakened(yielded))
            if each.is_member:
                inputs.append((each.origin, path))
            else:
                whole[each.origin] = path
        archives = [each for each in whole.items() if each[0].suffix.casefold() == ".a"]
        objects = [each for each in whole.items() if each not in archives]
        # Archives come twice, so that one may need an earlier one.
        return [*objects, *inputs, *archives, *archives]

    def overrides(self, image: Path) -> list[str]:
        """A sentence for each pair of inputs that both define a function of the image."""
        linked, pairs = _sizes_in(image), defaultdict(list)
        for name, losers in self.contested.items():
            winner = self._winners[name]
            if not winner.defined[name].is_data and name in linked:
                for origin in dict.fromkeys(each.origin for each in losers):
                    pairs[winner.origin, origin].append(name)
        return [
            f"{_listed(names)} from {winner.name} {'takes' if len(names) == 1 else 'take'} the "
            f"place of the same in {loser.name}."
            for (winner, loser), names in pairs.items()
        ]

    def check_reached(
        self,
        image: Path,
        listed: Iterable[Sequence[Path]],
        link_without: Callable[[Collection[Path]], bytes | None],
    ) -> None:
        """Raises InputError for an item of `listed`, a file or a pattern's, that is not in it.

        Optimisation may leave no symbol of code that is there, so the last word is an experiment:
        `link_without` gives the image without some inputs, or None if it does not link.
        """
        linked = _sizes_in(image)
        self._check_linkage(linked)
        reached = {
            each.origin
            for name, each in self._winners.items()
            if linked.get(name) == each.defined[name].size
        }
        for files in (each for each in listed if reached.isdisjoint(each)):
            without = link_without(files)
            if without is not None and _program(without) == _program(image.read_bytes()):
                others = f", nor of the {len(files) - 1} other files of its pattern," * (
                    len(files) > 1
                )
                raise InputError(
                    f"nothing of {files[0]}{others} is in the firmware, so it would not be tested: "
                    f"{self._likely_cause(files)}"
                )

    def _check_linkage(self, linked: Collection[str]) -> None:
        """A file may reach the image with one function, and miss it with the one that matters."""
        for name, each in self._winners.items():
            if name not in linked and (found := _CXX_FUNCTION.match(name)):
                plain = found[2][: int(found[1])]
                if (
                    plain in linked
                    and (other := self.winner(plain))
                    and other.origin != each.origin
                ):
                    raise InputError(
                        f"{plain} of {each.origin} is not in the firmware, so it would not be "
                        f"tested: it is a C++ function, and the C function of {other.origin.name} "
                        'is linked instead. Declare yours `extern "C"`, or include its header'
                    )

    def _likely_cause(self, files: Collection[Path]) -> str:
        names = [name for each in self.objects if each.origin in files for name in each.defined]
        if kernels := [found[1] for found in map(_KERNEL.fullmatch, names) if found]:
            return f"`operators` leaves out its kernel {_listed(kernels)}"
        for name in names:
            if (winner := self.winner(name)) and winner.origin not in files:
                return (
                    f"{winner.origin.name} also defines {name}, and the first definition that is "
                    "not weak wins: list yours before it"
                )
        if not names:
            return (
                "it defines nothing. Check any `#if` around its code, and that its functions are "
                "not `static`. An archive must be built without -flto to replace another's code"
            )
        return (
            f"nothing calls what it defines ({_listed(names)}). Check each name and signature "
            'against its header, that a C function in C++ is `extern "C"`, and that `operators` or '
            "`lacks` does not leave its operator out"
        )

    def users_of(
        self, objects: Iterable[ObjectFile], stop: Callable[[ObjectFile], bool]
    ) -> Iterator[ObjectFile]:
        """These and all that need them, directly or not, but none beyond one that meets `stop`."""
        found = list(objects)
        for each in found:
            yield each
            if not stop(each):
                gives = {name for name in each.defined if self.winner(name) is each}
                found += [
                    o for o in self.objects if o not in found and not gives.isdisjoint(o.needed)
                ]


def _sizes_in(image: Path) -> dict[str, int]:
    (linked,) = objects_in(image, image)
    return {name: symbol.size for name, symbol in linked.defined.items()}


def _program(image: bytes) -> object:
    return Elf(image, "the firmware").program if is_elf(image) else image


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)
