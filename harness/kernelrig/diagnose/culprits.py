"""Finding the changed objects that cause each new failure, by running it on mixtures.

A mixture is the baseline with some of the target's objects. It *reproduces* a failure if it does
all that the target did wrong. It reproduces nothing if it does not link, or if it also spoils cases
that the target gets right: its objects then do not fit together, as when a struct has changed.
"""

import contextlib
import itertools
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from kernelrig.binary.cpp_names import plain_name
from kernelrig.cases.case import Case
from kernelrig.cases.recipes import Drawn, Recipe
from kernelrig.diagnose.findings.symptom import symptom_of
from kernelrig.errors import InputError
from kernelrig.judge.verdict import Judgement
from kernelrig.ops.registry import Operators
from kernelrig.results.explanation import culprits_sentence
from kernelrig.results.record import Result
from kernelrig.targets.mixtures import Mix, Mixtures
from kernelrig.toolchain.changed_code import AffectedFunction, ChangedObject
from kernelrig.workers.crew import Crew
from kernelrig.workers.worker import Trial

Failures = Sequence[tuple[Result, Recipe | None]]
"""One without a recipe cannot be run again, and can only follow others of its kind."""
_FIRST_OF_A_KIND, _CONTROLS = 4, 12
_FEW_OBJECTS = 5
"""Of so many, every subset is tried."""
_SECONDS_WITHOUT_FINDINGS = 60


@dataclass(eq=False)
class _Question:
    """One failure, while its culprits are sought."""

    result: Result
    recipe: Recipe
    on_target: Judgement
    ran: list[AffectedFunction]
    near: list[Mix] = field(default_factory=list)
    """The single objects with which it fails at the same places, but with other values."""

    @property
    def candidates(self) -> list[ChangedObject]:
        return [*dict.fromkeys(each.changed for each in self.ran)]


class _Control(NamedTuple):
    """A case that has nothing to do with any failure but its operator and type."""

    op: str
    dtype: str
    number: int

    def make(self, operators: Operators) -> Case | None:
        with contextlib.suppress(InputError):
            if self.op in operators:
                return Drawn(self.op, (0, self.number), given={"dtype": self.dtype}).make(operators)
        return None


@dataclass(frozen=True)
class Culprits:
    mix: Mix
    files: tuple[str, ...]
    """Without any that only lets the others link."""
    functions: tuple[str, ...]


def can_mix(crew: Crew) -> bool:
    return bool(crew.baseline and crew.baseline.changed and crew.baseline.changed.objects)


def culprits_in_words(crew: Crew, failures: Failures) -> Iterator[str]:
    """For a run that makes no findings. Raises RigError."""
    if failures and can_mix(crew):
        with contextlib.closing(search := CulpritSearch(crew)):
            search.run(failures, time.monotonic() + _SECONDS_WITHOUT_FINDINGS, math.inf)
        for culprits, ids in search.found.items():
            sentence = culprits_sentence(culprits.files, culprits.functions)
            yield f"{', '.join(ids)}: {sentence}"


class CulpritSearch:
    def __init__(self, crew: Crew) -> None:
        assert crew.baseline and crew.baseline.changed
        self._crew, self._baseline, self._code = crew, crew.baseline, crew.baseline.changed
        self.mixtures = Mixtures(crew.target, crew.baseline)
        self._blamed: dict[str, Mix] = {}
        """By the id of a failure."""
        self._ran: dict[Mix, dict[AffectedFunction, None]] = defaultdict(dict)
        self._controls: dict[tuple[str, str], set[str | None]] = {}
        """By operator and type, the digests of those in which the target's values are right."""
        self._common: set[ChangedObject] = set()
        """Those that any model runs."""
        self._deadline = 0.0

    def close(self) -> None:
        self.mixtures.close()

    @property
    def found(self) -> dict[Culprits, list[str]]:
        """With the ids of their failures, as far as the search has got."""
        ids = defaultdict(list)
        for name, mix in self._blamed.items():
            ids[mix].append(name)
        return {self._described(mix): names for mix, names in ids.items()}

    def _described(self, mix: Mix) -> Culprits:
        ran = [each for each in self._code.stretches if each in self._ran[mix]]
        objects = [each.changed for each in ran] or [o for o in self._code.objects if o in mix]
        functions = (plain_name(each.function) for each in ran if each.function)
        files = (each.name for each in objects)
        return Culprits(mix, (*dict.fromkeys(files),), (*dict.fromkeys(functions),))

    def run(self, failures: Failures, deadline: float, for_the_rest: float) -> None:
        """It asks about a few failures of each kind, and then until `for_the_rest` about others.

        A kind is an operator, a verdict, a place and the changed objects that were run. Where only
        one of those ran, or time is short, the rest of a kind follow its first ones if they agree.
        """
        kinds = defaultdict(list)
        for failure in sorted(failures, key=lambda each: (not each[1], each[0].sizes or [])):
            result = failure[0]
            kinds[result.op, symptom_of(result).place, *(result.changed or ())].append(failure)

        def verdicts(kind: Failures) -> set[Mix]:
            return {self._blamed[each.id] for each, _ in kind if each.id in self._blamed}

        self._deadline = deadline
        self._settle([each for kind in kinds.values() for each in kind[:_FIRST_OF_A_KIND]])
        self._deadline = min(deadline, for_the_rest)
        is_plain = {
            k: len(v[0][0].changed or ()) == len(verdicts(v)) == 1 for k, v in kinds.items()
        }
        rests = (kind[_FIRST_OF_A_KIND:] for key, kind in kinds.items() if not is_plain[key])
        left = [each for turn in itertools.zip_longest(*rests) for each in turn if each]
        count = 16 * _FIRST_OF_A_KIND
        while left and self._has_time:
            self._settle(left[:count])
            left, count = left[count:], 4 * count
        for kind in kinds.values():
            if len(agreed := verdicts(kind)) == 1:
                self._blamed = dict.fromkeys((e.id for e, _ in kind), *agreed) | self._blamed

    @property
    def _has_time(self) -> bool:
        return time.monotonic() < self._deadline

    def _settle(self, failures: Failures) -> None:
        runnable = [(result, recipe) for result, recipe in failures if recipe]
        with self._crew.variant(self._crew.target, asks_baseline=False) as crew:
            trials = self._trials(crew, [recipe for _, recipe in runnable])
            if not self._controls:
                for trial in crew.trials([Drawn("RESHAPE", (0, 0))]):
                    ran = self._code.run_in(trial.outcome.footprint) if trial.outcome else ()
                    self._common = {each.changed for each in ran}
            for kind in dict.fromkeys((result.op, result.dtype) for result, _ in runnable):
                if kind not in self._controls:
                    right = (each for each in _run_controls(crew, *kind) if _only_reads(each))
                    self._controls[kind] = {each.result.digest for each in right}
        questions = [
            _Question(*failure, trial.judgement, self._code.run_in(trial.outcome.footprint))
            for failure, trial in zip(runnable, trials, strict=False)
            if trial.outcome and trial.judgement.conduct
        ]
        if not self._baseline.is_otherwise_alike:
            # What fails with none of the objects is the doing of flags or of another setting.
            _, questions = self._split(frozenset(), questions)
        questions = self._try_each_alone(questions)
        proven = {*self._blamed.values()}
        by_candidates = defaultdict(list)
        for question in questions:
            # Two changes may each spoil one case, or its values may come from stray memory.
            if mix := next((each for each in question.near if each in proven), None):
                self._blame(mix, [question])
            else:
                by_candidates[tuple(question.candidates)].append(question)
        for candidates, some in by_candidates.items():
            for start in dict.fromkeys((candidates, tuple(self._code.objects))):
                reproduced, some = self._split(frozenset(start), some)
                self._narrow([*start], reproduced)

    def _try_each_alone(self, questions: list[_Question]) -> list[_Question]:
        """Returns those that are still open. An object that many operators run is tried last."""
        ops = defaultdict(set)
        for question in questions:
            for each in question.candidates:
                ops[frozenset([each])].add(question.result.op)
        guilt = Counter(self._blamed.values())
        singles = sorted(ops, key=lambda mix: (-guilt[mix], mix <= self._common, len(ops[mix])))
        while self._has_time:
            wanted = {frozenset([each]) for question in questions for each in question.candidates}
            if not (singles := [each for each in singles if each in wanted]):
                break
            self.mixtures.link_ahead(singles)
            mix = singles.pop(0)
            reproduced, _ = self._split(mix, [q for q in questions if mix <= {*q.candidates}])
            self._blame(mix, reproduced)
            questions = [each for each in questions if each.result.id not in self._blamed]
        return questions

    def _narrow(self, objects: list[ChangedObject], questions: list[_Question]) -> None:
        """Leaves out ever shorter stretches of objects that reproduce these failures together."""
        pending = [(objects, questions, max(len(objects) // 2, 1), 0)]
        while pending and self._has_time:
            kept, some, length, start = pending.pop()
            if not some:
                continue
            if len(kept) <= _FEW_OBJECTS:
                self._try_subsets(kept, some)
            elif start < len(kept):
                fewer = kept[:start] + kept[start + length :]
                reproduced, others = self._split(frozenset(fewer), some)
                pending += [
                    (kept, others, length, start + length),
                    (fewer, reproduced, length, start),
                ]
            elif length > 1:
                pending.append((kept, some, length // 2, 0))
            else:
                self._blame(frozenset(kept), some)

    def _try_subsets(self, objects: list[ChangedObject], questions: list[_Question]) -> None:
        """Two objects that fit only each other can be left out only both at once."""
        sizes = range(1, len(objects))
        subsets = [frozenset(each) for n in sizes for each in itertools.combinations(objects, n)]
        while subsets and questions and self._has_time:
            self.mixtures.link_ahead(subsets)
            reproduced, questions = self._split(mix := subsets.pop(0), questions)
            self._blame(mix, reproduced)
        if not subsets:
            self._blame(frozenset(objects), questions)

    def _blame(self, mix: Mix, questions: Iterable[_Question]) -> None:
        for question in questions:
            self._blamed[question.result.id] = mix
            self._ran[mix] |= dict.fromkeys(each for each in question.ran if each.changed in mix)

    def _split(
        self, mix: Mix, questions: list[_Question]
    ) -> tuple[list[_Question], list[_Question]]:
        """Into those that this mixture reproduces and the others, if there is time for them."""
        if not (questions and self._has_time and (target := self.mixtures.target(mix))):
            return [], questions
        with self._crew.variant(target, asks_baseline=False) as crew:
            trials = self._trials(crew, [each.recipe for each in questions])
            pairs = [(q, trial.judgement) for q, trial in zip(questions, trials, strict=False)]
            alike = [q for q, theirs in pairs if _stops_alike(q.on_target, theirs)]
            kinds = dict.fromkeys((each.result.op, each.result.dtype) for each in alike)
            unsound = {kind for kind in kinds if self._spoils_a_control(crew, kind)}
        sound = {each for each in alike if (each.result.op, each.result.dtype) not in unsound}
        reproduced = {
            q: None for q, theirs in pairs if q in sound and _is_within(q.on_target, theirs)
        }
        for question in sound if len(mix) == 1 else ():
            question.near.append(mix)
        return [*reproduced], [each for each, _ in pairs if each not in reproduced]

    def _spoils_a_control(self, crew: Crew, kind: tuple[str, str]) -> bool:
        right = self._controls[kind]
        trials = (each for each in _run_controls(crew, *kind) if each.result.digest in right)
        return any(each.result.compared and not _only_reads(each) for each in trials)

    def _trials(self, crew: Crew, recipes: Sequence[Recipe]) -> list[Trial]:
        return [*crew.trials(itertools.takewhile(lambda _: self._has_time, recipes))]


def _run_controls(crew: Crew, op: str, dtype: str) -> list[Trial]:
    return [*crew.trials(_Control(op, dtype, number) for number in range(_CONTROLS))]


def _only_reads(trial: Trial) -> bool:
    """Whether it did nothing wrong but for stray reads, which a whole library may be full of."""
    return trial.result.compared and all(way.event == "read" for way in trial.judgement.ways)


def _is_within(a: Judgement, b: Judgement) -> bool:
    return bool(a.conduct and b.conduct and a.conduct.is_within(b.conduct))


def _stops_alike(a: Judgement, b: Judgement) -> bool:
    first, second = ([replace(way, values=None) for way in each.ways] for each in (a, b))
    return _is_within(a, b) or all(any(map(way.is_like, second)) for way in first)
