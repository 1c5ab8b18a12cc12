"""The verdicts."""

from dataclasses import dataclass
from typing import Literal, get_args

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
    verdict: Verdict
    explanation: str = ""

    def fails(self, strict: bool) -> bool:
        return self.verdict in FAILURES or (strict and self.verdict == "close")
