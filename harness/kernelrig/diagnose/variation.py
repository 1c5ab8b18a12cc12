"""The changes that the guided search makes to one case's choices and values."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from kernelrig.choices import Params, Value
from kernelrig.choices.edits import edits_text, parse_edits
from kernelrig.choices.record import Domain

_LARGEST_SIZE = 1100
_MOST_EDITS = 32


class Parent(NamedTuple):
    op: str
    origin: tuple[int, int]
    params: Params
    domains: dict[str, Domain]
    """Of the choices that have more than one option."""
    sizes: tuple[str, ...]
    ends: dict[int, int]
    """The first few values of its first input and the last, by position, if they are integers."""


class Variation:
    def __init__(self, parent: Parent, chance: random.Random) -> None:
        self.given, self.origin = dict(parent.params), parent.origin
        self._domains, self._chance = parent.domains, chance
        self._tensors = [n.removesuffix("_values") for n in parent.params if n.endswith("_values")]
        # The parent may have reached its branch by values that a change would draw anew.
        if parent.ends and self._tensors and chance.random() < 0.4:
            self._set_values(self._tensors[0], parent.ends)

    def aim_at(self, constants: Sequence[int]) -> None:
        """Puts the numbers that a branch tests into the case. One branch may join several tests."""
        chance = self._chance
        chosen = constants[-chance.randint(1, min(len(constants), 5)) :]
        if len(chosen) > 1 and self._tensors and chance.random() < 0.25:
            self._edit([number * chance.choice((1, 1, -1)) for number in chosen])
            return
        for constant in chosen if chance.random() < 0.7 else [chance.choice(constants)]:
            self._place(self._near(constant))

    def wander(self) -> None:
        chance = self._chance
        for _ in range(chance.choice((1, 1, 2, 3))):
            kind = chance.random()
            if kind < 0.1 or not self._domains:
                self.origin = self.origin[0], chance.randrange(1 << 30)
            elif kind < 0.4:
                self._place(chance.randrange(-128, 256))
            else:
                name, domain = chance.choice([*self._domains.items()])
                is_rare = domain.rare and chance.random() < 0.3
                self.given[name] = chance.choice(domain.rare if is_rare else _distinct(domain))

    def _near(self, constant: int) -> int:
        """Code tests x == -7 by adding 7, x < 8 by comparing with 7, and a count is a product."""
        chance = self._chance
        factors = [n for n in range(2, min(constant, 65)) if constant % n == 0]
        if factors and chance.random() < 0.2:
            return chance.choice(factors)
        return constant * chance.choice((1, 1, -1)) + chance.choice((*[0] * 8, 1, -1))

    def _place(self, number: int) -> None:
        """As a value in a tensor, or as a choice that can take it."""
        chance = self._chance
        names = [name for name in self.given if self._may_take(name, number)]
        if self._tensors and (not names or chance.random() < 0.4):
            self._edit([number])
        elif names:
            name = chance.choice(names)
            if name not in self._domains or chance.random() < 0.15:
                self._flip_the_flag_before(name)
            self.given[name] = number

    def _may_take(self, name: str, number: int) -> bool:
        if type(self.given[name]) is not int or self.given[name] == number:
            return False
        if domain := self._domains.get(name):
            return number in domain.values or 0 < number <= min(domain.stretches_to, _LARGEST_SIZE)
        # Such as a batch, which is 1 and no choice at all until the flag `batched` is set.
        return self.given[name] == 1 and number > 1

    def _flip_the_flag_before(self, name: str) -> None:
        earlier = list(self.given)[: list(self.given).index(name)]
        for flag in [each for each in earlier if type(self.given[each]) is bool][-1:]:
            self.given[flag] = not self.given[flag]

    def _edit(self, numbers: Sequence[int]) -> None:
        chance = self._chance
        tensor = chance.choice(self._tensors[: chance.choice((2, 9))])
        edits = parse_edits(str(self.given.get(f"{tensor}_edits", "")))
        beside = chance.choice([*edits, 0]) + chance.choice((1, -1))
        ends = 0, -len(numbers), chance.randrange(5), chance.randrange(-8, 16)
        start = chance.choice((*ends, beside, chance.randrange(4096)))
        self._set_values(tensor, dict(enumerate(numbers, start)))

    def _set_values(self, tensor: str, values: dict[int, int]) -> None:
        # Small values are moved to the zero point after they are drawn, and an edit would be too.
        if self.given[f"{tensor}_values"] == "small":
            self.given[f"{tensor}_values"] = "uniform"
        edits = parse_edits(str(self.given.get(name := f"{tensor}_edits", ""))) | values
        self.given[name] = edits_text(dict([*edits.items()][-_MOST_EDITS:]))


def _distinct(domain: Domain) -> Sequence[Value]:
    """An option that is seldom drawn is as likely as any to lead somewhere new."""
    return domain.values if isinstance(domain.values, range) else [*dict.fromkeys(domain.values)]
