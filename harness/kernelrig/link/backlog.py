"""Cases that are sent before their turn, so that an emulator never waits for the host."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from kernelrig.cases.case import Case
from kernelrig.errors import RigError
from kernelrig.link.frames import Log
from kernelrig.link.job import Job
from kernelrig.link.outcome import Outcome
from kernelrig.link.session import Session

DEPTH = 64
"""How many results may be awaited. A sequence number has 256 values."""


@dataclass(eq=False)
class Turn:
    """What has become of one case, over all the attempts at it."""

    job: Job
    sequence: int | None = None
    """Of the request that was sent ahead, while its result is awaited."""
    outcome: Outcome | None = None
    error: RigError | None = None
    log: Log = field(default_factory=Log)
    retries: int = 0
    losses: int = 0
    resets: int = 0
    silences: int = 0


class Backlog:
    def __init__(self) -> None:
        self.awaited: deque[Turn] = deque()
        self._unsent: deque[Turn] = deque()
        self._turns: dict[Case, Turn] = {}

    def is_next_to_send(self, case: Case) -> bool:
        return bool(self._unsent) and self._unsent[0].job.case is case

    def add(self, cases: Iterable[Case]) -> None:
        for case in cases:
            if case not in self._turns:
                self._turns[case] = Turn(Job(case))
                self._unsent.append(self._turns[case])

    def send(self, session: Session) -> None:
        """Stops at a job that takes several frames: the next one would overwrite its report."""
        turns: list[Turn] = []
        requests = []
        while self._unsent and len(self.awaited) + len(turns) < DEPTH:
            if not (request := self._unsent[0].job.as_one_request(session)):
                break
            turns.append(self._unsent.popleft())
            requests.append(request)
        if turns:
            for turn, sequence in zip(turns, session.send_ahead(requests), strict=True):
                turn.sequence = sequence
            self.awaited += turns

    def take(self, case: Case) -> Turn:
        """If it has not been sent, that is now up to the caller."""
        turn = self._turns.pop(case, None) or Turn(Job(case))
        if turn.sequence is None and turn in self._unsent:
            self._unsent.remove(turn)
        return turn

    def recall(self) -> None:
        """For a device that is stopped: the next one gets what it had not answered."""
        for turn in reversed(self.awaited):
            turn.sequence = None
            if turn.job.case in self._turns:
                self._unsent.appendleft(turn)
        self.awaited.clear()
