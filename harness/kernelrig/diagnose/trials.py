"""Trying smaller cases on the live target, within a budget."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from kernelrig.cases.case import Case
from kernelrig.diagnose.condition import Probe
from kernelrig.errors import InputError
from kernelrig.judge.verdict import Judgement, Verdict
from kernelrig.link.outcome import Outcome
from kernelrig.run import Rig

MAX_RUNS = 200


class SpentError(Exception):
    """There is no time, or no run, left."""


@dataclass(frozen=True)
class Failure:
    case: Case
    judgement: Judgement
    outcome: Outcome


class Trials:
    """Keeps the latest case that failed with the wanted verdict. Records no result."""

    def __init__(
        self, rig: Rig, verdict: Verdict, seconds: float, is_known: Callable[[Case, Verdict], bool]
    ) -> None:
        self.verdict = verdict
        self.runs = 0
        self.best: Failure | None = None
        self.probes: list[Probe] = []
        self._rig = rig
        self._is_known = is_known
        self._seen: dict[str, bool] = {}
        # A run is never cut short, so none starts unless it has the time to hang.
        self._deadline = time.monotonic() + seconds - rig.target.timeout * (verdict == "hang")

    def check_time(self) -> None:
        if self.runs >= MAX_RUNS or time.monotonic() >= self._deadline:
            raise SpentError

    def fails(self, case: Case, is_probe: bool = False) -> bool:
        """A known failure is not tried, so that one bug cannot shrink into another."""
        self.check_time()
        try:
            if self._is_known(case, self.verdict):
                return False
            if case.digest in self._seen:
                # Other choices made the same bytes.
                if self._seen[case.digest] and self.best and self.best.case.digest == case.digest:
                    self.best = Failure(case, self.best.judgement, self.best.outcome)
                    return True
                return False
            case.outputs  # noqa: B018 (a case without a golden costs no run)
            self.runs += 1
            judgement, outcome = self._rig.check(case)
        except InputError:
            return False
        fails = self._seen[case.digest] = judgement.verdict == self.verdict
        if fails and outcome:
            self.best = Failure(case, judgement, outcome)
        if is_probe and (fails or judgement.verdict in ("exact", "close")):
            self.probes.append((case.params, fails))
        return fails


def input_elements(case: Case) -> int:
    """Of one invoke, constants apart."""
    return sum(abs(tensor.size) for tensor in case.graph.inputs)
