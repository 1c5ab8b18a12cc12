"""The recipes that came before a failure, in case it needs one of them."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence

from kernelrig.cases.recipes import Recipe, without_case
from kernelrig.results.record import Result

_FIRST, _LATEST, _FAILURES = 8, 200, 8
"""The first cases of each operator, the latest of any, and the failures for which they are kept."""


class Precedents:
    def __init__(self) -> None:
        self._pending: deque[Recipe] = deque()
        self._latest: deque[Recipe] = deque(maxlen=_LATEST)
        self._first: dict[str, list[Recipe]] = defaultdict(list)
        self._before: dict[str, dict[str, tuple[Recipe, ...]]] = defaultdict(dict)

    def watching(self, recipes: Iterable[Recipe]) -> Iterator[Recipe]:
        self._pending.clear()
        for recipe in recipes:
            self._pending.append(without_case(recipe))
            yield recipe

    def answered(self, result: Result | None) -> None:
        """Call it for each recipe in turn, with None if there is no new result."""
        recipe = self._pending.popleft()
        if result and not result.compared:
            return
        if result and result.failed and len(self._before[result.op]) < _FAILURES:
            self._before[result.op][result.id] = tuple(self._latest)
        if result and len(self._first[result.op]) < _FIRST:
            self._first[result.op].append(recipe)
        self._latest.append(recipe)

    def of(self, result: Result) -> Sequence[Recipe]:
        """For a later failure, those of its operator's first one stand in."""
        known = self._before[result.op]
        latest = known.get(result.id, next(iter(known.values()), tuple(self._latest)))
        return [*self._first[result.op], *latest]
