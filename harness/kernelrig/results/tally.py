"""Counts of results, in memory that does not grow with the number of cases."""

from collections import Counter, defaultdict

from kernelrig.judge.verdict import UNCOMPARED
from kernelrig.results.record import Result


class Tally:
    """One target's results."""

    def __init__(self) -> None:
        self.by_op: dict[str, Counter[str]] = defaultdict(Counter)
        self.failed: Counter[str] = Counter()
        self.known: Counter[str] = Counter()
        self.retries = 0
        self.examples: dict[tuple[str, str], Result] = {}
        """The first failure of each operator and verdict."""
        self.skips: dict[str, str] = {}
        """Why each operator's first skipped case was skipped."""

    def add(self, result: Result) -> None:
        self.by_op[result.op][result.verdict] += 1
        self.retries += result.retries or 0
        if result.known:
            self.known[result.op] += 1
        if result.failed:
            self.failed[result.op] += 1
            self.examples.setdefault((result.op, result.verdict), result)
        if result.verdict == "skipped":
            self.skips.setdefault(result.op, result.explanation or "")

    @property
    def verdicts(self) -> Counter[str]:
        return sum(self.by_op.values(), Counter())

    @property
    def compared_ops(self) -> list[str]:
        return [op for op, counts in self.by_op.items() if counts.keys() - set(UNCOMPARED)]
