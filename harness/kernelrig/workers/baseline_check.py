"""Running a case on the baseline too, to tell what a change has broken or mended."""

from dataclasses import replace

from kernelrig.cases.case import Case
from kernelrig.cases.recipes import Recipe
from kernelrig.errors import RigError
from kernelrig.judge.skip import why_skipped
from kernelrig.judge.verdict import UNCOMPARED, Judgement
from kernelrig.ops.registry import Operators
from kernelrig.results.explanation import explain
from kernelrig.targets.baseline import Baseline
from kernelrig.targets.target import Device
from kernelrig.workers.examiner import Examiner, Rules, Seen

SHARED = "The baseline fails this case in the same way."


def against(ours: Judgement, theirs: Judgement, strict: bool) -> Judgement:
    """A target's judgement of a case, with what follows from the baseline's."""
    ours = replace(ours, baseline=theirs.verdict)
    if not ours.fails(strict):
        return replace(ours, is_mended=theirs.fails(strict))
    if ours.conduct and theirs.conduct and ours.conduct.is_within(theirs.conduct):
        return replace(ours, known=SHARED)
    if theirs.verdict in UNCOMPARED:
        remark = f"the baseline could not run it: {explain(theirs)}"
    elif theirs.fails(strict):
        remark = f"the baseline fails it in another way: {explain(theirs)}"
    else:
        return ours
    return replace(ours, remark="; ".join(filter(None, (ours.remark, remark))))


class BaselineCheck:
    """One worker's. It starts the baseline's device when a case first needs that."""

    def __init__(self, baseline: Baseline, operators: Operators, strict: bool) -> None:
        self._baseline, self._strict = baseline, strict
        self._rules = Rules(operators, (), strict, compares_conduct=True)
        self._started: tuple[Device, Examiner] | None = None

    def close(self) -> None:
        started, self._started = self._started, None
        if started:
            started[0].close()

    def is_due(self, seen: Seen, is_trial: bool) -> bool:
        """A case that passed without running any changed code would pass there too."""
        baseline, judgement = self._baseline, seen.judgement
        if baseline.waits_its_turn or judgement.known or judgement.verdict in UNCOMPARED:
            return False
        if judgement.fails(self._strict):
            return True
        if is_trial or not baseline.compares_passes:
            return False
        return not baseline.is_otherwise_alike or bool(self._changed(seen))

    def applied(self, seen: Seen, recipe: Recipe) -> Seen:
        """Raises RigError."""
        try:
            judgement = against(seen.judgement, self._judged(seen.case, recipe), self._strict)
        except RigError as error:
            raise self._baseline.failure(error) from None
        if judgement.fails(self._strict):
            judgement = replace(judgement, changed=self._changed(seen))
        return seen._replace(judgement=judgement)

    def _changed(self, seen: Seen) -> tuple[str, ...]:
        code = self._baseline.changed
        stretches = code.run_in(seen.outcome.footprint) if code else ()
        return (*dict.fromkeys(each.changed.name for each in stretches),)

    def _judged(self, case: Case, recipe: Recipe) -> Judgement:
        target = self._baseline.target
        if not self._started:
            device = target.start()
            self._started = device, Examiner(target, device, self._rules)
        device, examiner = self._started
        if skip := why_skipped(case, device.engine, target):
            return Judgement("skipped", skip)
        (ran,) = examiner.run([(recipe, case)])
        return examiner.settled(examiner.judged(*ran)).judgement
