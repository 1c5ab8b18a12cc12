"""Scores the findings of a run on planted faults, against fresh cases of each fault alone."""

import functools
import random
from dataclasses import dataclass

from diagnosis_faults import plant
from kernelrig.choices.condition import parse_condition
from rig import kernelrig

CASES, FRESH, GOAL = 200, 500, 0.98


@dataclass
class Score:
    """Of one fault, alone or in a pair."""

    findings: list
    """Those that are nearer to this fault than to any other that was planted."""
    predicted: float = 0
    irrelevant: tuple = ()
    line_rank: int | None = None
    """From 1, and 0 if no suspect is the line. None unless only failing cases run the fault."""

    @property
    def is_good(self):
        return len(self.findings) == 1 and self.predicted >= GOAL


def _ops(fault):
    return [word for op in fault.ops for word in ("--op", op)]


class Scorer:
    def __init__(self, folder, extends="qemu-m4", fresh=FRESH):
        self._folder, self._extends, self._fresh = folder, extends, fresh

    def _run(self, faults, *options):
        target = plant(self._folder / "target", *faults, extends=self._extends)
        return kernelrig("run", "-t", target, "-j", 1, *options, out=self._folder / "out")

    def _cases(self, fault, *options):
        done = self._run([fault], "--seed", 77, *options)
        cases = done.cases if done.status != 2 else []
        return [case for case in cases if case["verdict"] != "skipped"]

    @functools.cache  # noqa: B019
    def truth(self, fault):
        # The builtin engine skips some types, so twice as many are drawn.
        cases = self._cases(fault, *_ops(fault), "--cases", 2 * self._fresh // len(fault.ops))
        # Types take turns, so every second case might leave one out.
        return random.Random(0).sample(cases, min(len(cases), self._fresh))

    def scores(self, *faults):
        truths = {fault: self.truth(fault) for fault in faults}
        done = self._run(faults, *_ops(faults[0]), "--cases", CASES, "--shrink", "10m")
        assert done.status == 1, done.output
        lines = {fault: fault.line_in(self._folder / "target") for fault in faults}
        scores = {fault: Score([], line_rank=lines[fault] and 0) for fault in faults}
        for finding in done.results["findings"]:
            nearest = max(faults, key=lambda fault: _likeness(finding, truths[fault]))
            scores[nearest].findings.append(finding)
        for fault, score in scores.items():
            if score.findings:
                best = max(score.findings, key=lambda each: _likeness(each, truths[fault]))
                right = [_predicts(best, case) == case["failed"] for case in truths[fault]]
                score.predicted = sum(right) / len(right)
                score.irrelevant = [c for f in score.findings for c in self._irrelevant(f, fault)]
                places = [(each["file"], each["line"]) for each in best["suspects"]]
                if (place := (fault.kernel, lines[fault])) in places:
                    score.line_rank = places.index(place) + 1
        return scores

    def _irrelevant(self, finding, fault):
        """A clause is, if most cases that lack only it fail too, or if no case can lack only it."""
        for rule in _alternatives(finding.get("where") or "true"):
            clauses = [each for each in parse_condition(rule).conjuncts if each != "true"]
            for clause in clauses:
                others = " and ".join(each for each in clauses if each != clause) or "true"
                around, whole = parse_condition(others), parse_condition(finding["where"])
                cases = [case for case in self.truth(fault) if case["op"] == finding["op"]]
                cases = [
                    c for c in cases if around.holds(c["params"]) and not whole.holds(c["params"])
                ]
                if len(cases) < 5:
                    where = f"({others}) and not ({finding['where']})"
                    cases += self._cases(
                        fault, "--op", finding["op"], "--where", where, "--cases", 20
                    )
                if 2 * sum(case["failed"] for case in cases) >= len(cases):
                    yield clause


def _alternatives(where):
    depth, start = 0, 0
    for at, letter in enumerate(where):
        depth += (letter == "(") - (letter == ")")
        if not depth and where.startswith(" or ", at):
            yield where[start:at]
            start = at + len(" or ")
    yield where[start:]


def _predicts(finding, case):
    parts = [finding, *finding["also"]]
    conditions = [each.get("where") or "false" for each in parts if each["op"] == case["op"]]
    return any(parse_condition(each).holds(case["params"]) for each in conditions)


def _likeness(finding, cases):
    pairs = [(_predicts(finding, case), case["failed"]) for case in cases]
    return sum(a and b for a, b in pairs) / max(1, sum(a or b for a, b in pairs))
