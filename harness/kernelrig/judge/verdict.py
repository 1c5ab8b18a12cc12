"""The verdicts."""

from dataclasses import dataclass
from typing import Literal, get_args

from kernelrig.judge.facts import Facts

Verdict = Literal[
    "exact",
    "close",
    "mismatch",
    "memory",
    "crash",
    "hang",
    "refused",
    "accepted",
    "skipped",
    "unchecked",
    "error",
]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
FAILURES: tuple[Verdict, ...] = ("mismatch", "memory", "crash", "hang", "refused", "accepted")
UNCOMPARED: tuple[Verdict, ...] = ("skipped", "unchecked", "error")


@dataclass(frozen=True)
class Judgement:
    """A verdict and its facts. results/explanation.py turns them into words."""

    verdict: Verdict
    facts: Facts | None = None
    remark: str = ""
    """What the rig has to add, such as the message of its own failure."""

    def fails(self, strict: bool) -> bool:
        return self.verdict in FAILURES or (strict and self.verdict == "close")
