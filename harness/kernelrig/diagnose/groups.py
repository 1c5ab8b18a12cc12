"""A target's failures in groups, from a sample whose size does not grow with the run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kernelrig.cases.case import params_by_node
from kernelrig.choices import Params, Value
from kernelrig.choices.condition import Condition, parse_condition
from kernelrig.diagnose.condition import Derived, Probe, derive
from kernelrig.errors import InputError
from kernelrig.judge.verdict import FAILURES, Verdict
from kernelrig.results.record import Result

MAX_SAMPLE = 1500
"""Cases of one operator, type and verdict from which a condition is derived."""
# A case that got further than a bug's verdict shows that the bug did not strike.
_STAGES = {"crash": 0, "hang": 0, "refused": 0, "memory": 1}
_STAGES |= {"accepted": 2, "mismatch": 2, "close": 3}
FAMILIES = ("neighbours", "off_spec")
"""Params that set a case apart. Its failure is news only if no plain case's failure explains it."""


class _Kind(NamedTuple):
    verdict: Verdict
    failed: bool
    known: bool


def _kind(result: Result) -> _Kind:
    return _Kind(result.verdict, result.failed, result.known is not None)


class _Sample:
    """The first so many cases, which are drawn like any others. Cases share their names."""

    def __init__(self) -> None:
        self._rows: list[tuple[tuple[str, ...], tuple[Value, ...]]] = []
        self._names: dict[tuple[str, ...], tuple[str, ...]] = {}

    def add(self, params: Params) -> None:
        if len(self._rows) < MAX_SAMPLE:
            names = self._names.setdefault(tuple(params), tuple(params))
            self._rows.append((names, tuple(params.values())))

    def __iter__(self) -> Iterator[Params]:
        return (dict(zip(*row, strict=True)) for row in self._rows)


@dataclass(eq=False)
class Group:
    """Failures of one operator and type that look like one bug."""

    first: Result
    verdicts: tuple[Verdict, ...]
    samples: defaultdict[_Kind, _Sample]
    """Of all the cases of this operator and type."""
    condition: str | None = None
    counts: Counter[tuple[bool, bool]] = field(default_factory=Counter)
    """Cases of the whole run, by whether they meet the condition and whether they show the bug."""
    others: int = 0
    """Cases that failed in another way, which could have hidden this bug."""
    probes: Sequence[Probe] = ()
    further: int = 0
    """Cases that were run only to find the condition."""
    is_settled: bool = False
    family: str | None = None
    """One of FAMILIES, if only such cases show the bug. It is then the condition too."""
    upstream: Counter[tuple[str | None, str]] = field(default_factory=Counter)
    """Its failures that are known upstream, by the list and the reason."""

    def shown_by(self, kind: _Kind) -> bool | None:
        """None if a case of this kind cannot tell."""
        if kind.failed and kind.verdict in self.verdicts:
            return True
        if not kind.failed and not kind.known:
            return False
        return (
            False if _STAGES[kind.verdict] > max(map(_STAGES.__getitem__, self.verdicts)) else None
        )

    def add_further(self, params: Params, verdict: Verdict) -> None:
        fails = verdict in FAILURES or verdict in self.verdicts
        self.samples[_Kind(verdict, fails, False)].add(params)
        self.further += 1

    def side(self, shown: bool) -> list[Params]:
        samples = (each for kind, each in self.samples.items() if self.shown_by(kind) is shown)
        return [params for sample in samples for params in sample]

    def explain(self) -> Derived:
        derived = derive(self.side(True), self.side(False), self.probes)
        self.condition, self.is_settled = derived.text, derived.is_settled
        return derived


def pool(groups: Iterable[Group]) -> None:
    """A bug is often the same in every type, and their cases together show it better."""
    alike = defaultdict(list)
    for each in filter(lambda each: not each.family, groups):
        alike[each.first.op, frozenset(each.verdicts)].append(each)
    for some in alike.values():
        if len(some) == 1 or all(each.is_settled for each in some):
            continue
        failed, passed = ([p for each in some for p in each.side(shown)] for shown in (True, False))
        text = derive(failed, passed, [probe for each in some for probe in each.probes]).text
        if text is None or "dtype" in (condition := parse_condition(text)).names:
            continue
        for each in some:
            sides = ((params, shown) for shown in (True, False) for params in each.side(shown))
            if all(_meets(condition, params) == shown for params, shown in sides):
                each.condition = text


def group(results: Iterable[Result]) -> list[Group]:
    """Of plain cases. Known failures make no group."""
    samples: dict[tuple[str, str], defaultdict[_Kind, _Sample]]
    samples = defaultdict(lambda: defaultdict(_Sample))
    groups: dict[tuple[str, str], dict[Verdict, Group]] = defaultdict(dict)
    for result in filter(lambda each: each.compared and not _family(each), results):
        key = result.op, result.dtype
        samples[key][_kind(result)].add(result.params)
        if result.failed and result.verdict not in groups[key]:
            groups[key][result.verdict] = Group(result, (result.verdict,), samples[key])
    return [each for some in groups.values() for each in _merged(list(some.values()))]


def family_groups(plain: Iterable[Group], results: Iterable[Result]) -> list[Group]:
    """For the failures of each family that no plain group accounts for, in the families' order."""
    by_key = _by_key(plain)
    groups: dict[tuple[str, str, str], Group] = {}
    for result in results:
        family = _family(result)
        if family and result.failed and not _is_explained(result, by_key[result.op, result.dtype]):
            new = Group(result, (), defaultdict(_Sample), family, is_settled=True, family=family)
            each = groups.setdefault((family, result.op, result.dtype), new)
            each.verdicts = tuple(dict.fromkeys((*each.verdicts, result.verdict)))
    return sorted(groups.values(), key=lambda each: FAMILIES.index(each.family))


def _family(result: Result) -> str | None:
    return next((name for name in FAMILIES if result.params.get(name) is True), None)


def _by_key(groups: Iterable[Group]) -> defaultdict[tuple[str, str], list[Group]]:
    by_key = defaultdict(list)
    for each in groups:
        by_key[each.first.op, each.first.dtype].append(each)
    return by_key


def _is_explained(result: Result, groups: Iterable[Group]) -> bool:
    return any(not each.family and _includes(each, result) for each in groups)


def _includes(failures: Group, result: Result) -> bool:
    condition = parse_condition(failures.condition or "true")
    return any(_meets(condition, params) for params in params_by_node(result.params))


def _merged(groups: list[Group]) -> list[Group]:
    """One bug, such as a wrong index, may give a mismatch in one case and a crash in the next.

    A verdict that has an exact condition of its own, and that could hide the others, stays apart.
    """
    derived = {each: each.explain() for each in groups}
    last = max(groups, key=lambda each: _STAGES[each.first.verdict])
    loose = [each for each in groups if each is last or not derived[each].is_exact]
    if len(loose) == 1:
        return groups
    together = Group(loose[0].first, tuple(each.first.verdict for each in loose), last.samples)
    shorter = together.explain().bits < sum(derived[each].bits for each in loose)
    if not shorter or together.condition is None or " or " in together.condition:
        return groups
    return [together, *(each for each in groups if each not in loose)]


def count(groups: Iterable[Group], results: Iterable[Result]) -> None:
    """Holds each condition against the whole run, just as a known-failures entry would be."""
    by_key = _by_key(groups)
    for result in filter(lambda each: each.compared, results):
        alike, family = by_key[result.op, result.dtype], _family(result)
        is_explained = bool(family) and _is_explained(result, alike)
        for each in alike:
            is_inside, shown = _includes(each, result), each.shown_by(_kind(result))
            if each.family and (is_explained or (result.failed and not is_inside)):
                continue
            if not each.family and result.failed and family and not is_explained:
                continue
            if shown is None:
                each.others += 1
                continue
            each.counts[is_inside, shown] += 1
            if shown and result.upstream:
                each.upstream[result.upstream_list, result.upstream] += 1


def _meets(condition: Condition, params: Params) -> bool:
    try:
        return condition.holds(params)
    except InputError:
        # A user's own case may have text under a name that is a number in the others.
        return False
