"""Making sure that a reproducer fails on a fresh start, with any earlier cases that it needs."""

from collections.abc import Sequence

from kernelrig.cases.case import Case
from kernelrig.cases.recipes import Afresh, AtHand, Recipe
from kernelrig.diagnose.findings.cause import Cause
from kernelrig.diagnose.findings.laboratory import Laboratory
from kernelrig.diagnose.findings.recipes import Traced
from kernelrig.diagnose.trials import Experiment, Reproducer
from kernelrig.errors import InputError
from kernelrig.results.bug_report import Failure

_SINGLES = 4
_MOST_ATTEMPTS = 40


def stored_case(lab: Laboratory, cause: Cause) -> AtHand | None:
    """Only so many failures of an operator get a folder."""
    stored = lab.stored(cause.first)
    try:
        return AtHand(stored.make(lab.setting.operators), stored)
    except InputError:
        return None


def on_a_fresh_start(
    lab: Laboratory, cause: Cause, case: Case, recipe: Recipe, earlier: Sequence[Recipe] = ()
) -> Experiment[Reproducer | None]:
    """The cause's first case, which is the one with most to compare, has its stores traced."""
    at_hand = AtHand(case, recipe)
    (trial,) = yield [Afresh(at_hand if cause.original else Traced(at_hand), tuple(earlier))]
    if not trial or not trial.outcome or not lab.shows(trial, cause.symptom):
        return None
    return Reproducer(Failure(case, trial.judgement, trial.outcome), recipe, tuple(earlier))


def after_earlier_cases(
    lab: Laboratory, cause: Cause, case: Case, recipe: Recipe
) -> Experiment[Reproducer | None]:
    """For a case that passes alone: the fewest of those before it after which it fails."""
    before = [*lab.setting.precedents(cause.first)]
    found = None
    for earlier in (*([each] for each in (*before[:_SINGLES], *before[-1:])), before):
        if earlier and (found := (yield from on_a_fresh_start(lab, cause, case, recipe, earlier))):
            break
    # Stretches are left out, ever shorter ones.
    length, start = len(found.earlier) // 2 if found else 0, 0
    for _ in range(_MOST_ATTEMPTS):
        if not found or not length or len(found.earlier) == 1:
            break
        fewer = found.earlier[:start] + found.earlier[start + length :]
        if shorter := (yield from on_a_fresh_start(lab, cause, case, recipe, fewer)):
            found = shorter
        else:
            start += length
        if start >= len(found.earlier) or length >= len(found.earlier):
            length, start = min(length, len(found.earlier)) // 2, 0
    return found


def verify(lab: Laboratory, cause: Cause) -> Experiment[None]:
    """Settles on the smallest case if it fails on a fresh start, and otherwise on the first."""
    if cause.shrinking and (best := cause.shrinking.best) is not cause.original:
        cause.reproducer = yield from on_a_fresh_start(
            lab, cause, best.failure.case, best.recipe, best.earlier
        )
    if cause.reproduces is None and (first := stored_case(lab, cause)) and first.recipe:
        cause.original = yield from on_a_fresh_start(lab, cause, first.case, first.recipe)
        cause.reproduces = cause.original is not None
    cause.reproducer = cause.reproducer or cause.original
