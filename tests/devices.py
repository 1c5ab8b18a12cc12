"""Running single cases on a started device, and naming what came of them."""

from dataclasses import dataclass

from kernelrig import outcome as outcomes
from kernelrig.judge.decide import judge
from kernelrig.judge.skip import why_skipped
from kernelrig.judge.verdict import Judgement
from kernelrig.results.explanation import words_for
from kernelrig.targets.target import BaseTarget, Device

_ENDINGS = {
    type(None): "ran",
    outcomes.Refusal: "refused",
    outcomes.Shortage: "no-room",
    outcomes.Silence: "hang",
    **dict.fromkeys((outcomes.Fault, outcomes.Exit, outcomes.Restart), "crash"),
}


def run_one(device, case):
    (outcome,) = device.run([case])
    return outcome


def ending(outcome):
    return _ENDINGS[type(outcome.stop)]


def detail(outcome):
    return words_for(outcome.stop or outcome.damage)


@dataclass(frozen=True)
class Checker:
    target: BaseTarget
    device: Device

    def check(self, case):
        """The judgement, and the outcome unless the case was skipped unsent."""
        if skip := why_skipped(case, self.device.engine, self.target):
            return Judgement("skipped", skip), None
        outcome = run_one(self.device, case)
        return judge(case, outcome, self.target.arithmetic), outcome
