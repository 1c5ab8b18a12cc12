"""The verdicts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from kernelrig.judge.facts import Facts

if TYPE_CHECKING:
    from kernelrig.judge.conduct import Conduct
    from kernelrig.judge.ways import Way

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
    ways: tuple["Way", ...] = ()
    """For a failure, all that is wrong."""
    known: str | None = None
    """The reason of the known failure that excuses it, or else that the baseline does."""
    upstream: tuple[str, str] | None = None
    """The name of a shipped list that would excuse it, and that entry's reason."""
    near_misses: tuple[str, ...] = ()
    """Why entries for such cases do not excuse it."""
    conduct: "Conduct | None" = None
    """Of a failure, in a run with a baseline."""
    baseline: Verdict | None = None
    """The baseline's verdict, if the case ran there."""
    is_mended: bool = False
    """Whether the baseline fails it, and this does not but for stray accesses that both make."""
    changed: tuple[str, ...] = ()
    """Of a failure: the objects that differ from the baseline's, and that it may have run."""

    def fails(self, strict: bool) -> bool:
        """Whether or not it is excused."""
        return self.verdict in FAILURES or (strict and self.verdict == "close")
