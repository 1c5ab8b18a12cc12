"""Failures that wait for a baseline which is a board, so that it is flashed only once."""

from collections import deque
from dataclasses import replace

from kernelrig.errors import RigError
from kernelrig.results.answer import Answer
from kernelrig.results.explanation import explain
from kernelrig.results.record import Result
from kernelrig.results.recorder import Recorder
from kernelrig.workers.baseline_check import against
from kernelrig.workers.crew import Crew


class WaitingRoom:
    """One target's answers pass through it to the recorder."""

    def __init__(self, recorder: Recorder, strict: bool) -> None:
        self._recorder, self._strict = recorder, strict
        self._waiting: deque[Answer] = deque()

    def add(self, answer: Answer) -> Result:
        if not answer.awaiting:
            return self._recorder.add(answer)
        self._waiting.append(answer)
        return answer.result

    def settle(self, crew: Crew) -> dict[str, Result]:
        """Runs the waiting cases on the baseline, and records them. Raises RigError.

        Returns their results by id.
        """
        settled: dict[str, Result] = {}
        if not (self._waiting and crew.baseline):
            return settled
        recipes = [each.awaiting[0] for each in self._waiting if each.awaiting]
        try:
            with crew.of_baseline() as theirs:
                for trial in theirs.trials(recipes):
                    answer = self._waiting[0]
                    assert answer.awaiting
                    judgement = against(answer.awaiting[1], trial.judgement, self._strict)
                    result = settled[answer.result.id] = replace(
                        answer.result,
                        explanation=explain(judgement),
                        failed=not judgement.known,
                        known=judgement.known,
                        baseline=judgement.baseline,
                    )
                    self._recorder.add(self._waiting.popleft()._replace(result=result))
        except RigError as error:
            crew.error = crew.baseline.failure(error)
            raise crew.error from None
        return settled

    def give_up(self) -> None:
        """Whether those that are left are new is not known, so a resumed run tries them again."""
        while self._waiting:
            result = self._waiting.popleft().result
            why = f"it never ran on the baseline, after this {result.verdict}: {result.explanation}"
            error = replace(result, verdict="error", explanation=why, failed=False, facts=None)
            self._recorder.add(Answer(error))
