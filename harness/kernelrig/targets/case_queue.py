"""The cases that a device has in hand, and how many of them are sent ahead."""

import itertools
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from kernelrig.errors import RigError
from kernelrig.link.frames import Log
from kernelrig.link.job import Job
from kernelrig.link.session import Session
from kernelrig.outcome import Access, Outcome

MOST_AHEAD = 64
"""How many results may be awaited at once. A sequence number has 256 values."""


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
    silences: list[str] = field(default_factory=list)
    """The session's stage each time that the device fell silent."""
    stray_reads: tuple[Access, ...] = ()
    """Those of a watched attempt that fell silent."""


class CaseQueue:
    def __init__(self, sends_ahead: bool) -> None:
        self.sends_ahead = sends_ahead
        self.turns: deque[Turn] = deque()
        self.upcoming: Iterator[Turn] = iter(())
        """Taking one draws its case."""
        self._window = 1

    def fill(self, link: Session | None) -> bool:
        """Whether any case is left.

        They go in groups, because it takes longer to wake an emulator than to run a small case on
        it. The groups start small, so that an idle device does not wait while a whole one is drawn.
        """
        turns, group = self.turns, max(1, self._window // 4)
        while len(turns) + group <= self._window:
            if not (more := [*itertools.islice(self.upcoming, min(group, len(turns) + 1))]):
                break
            turns += more
            self._send_ahead(link)
        if turns and turns[0].sequence is None:
            self._send_ahead(link)
        return bool(turns)

    def draw_next(self) -> None:
        """While a case runs that could not be sent ahead, as none on a board can."""
        if len(self.turns) == 1:
            self.turns += itertools.islice(self.upcoming, 1)

    def _send_ahead(self, link: Session | None) -> None:
        """Stops at a job that takes several frames, since the next would overwrite its report."""
        if not (self.sends_ahead and link):
            return
        window = list(itertools.islice(self.turns, self._window))
        sent = max((i + 1 for i, turn in enumerate(window) if turn.sequence is not None), default=0)
        turns, requests = [], []
        for turn in (each for each in window[sent:] if not (each.outcome or each.error)):
            if not (request := turn.job.as_one_request(link)):
                break
            turns.append(turn)
            requests.append(request)
        for turn, sequence in zip(turns, link.send_ahead(requests), strict=True):
            turn.sequence = sequence

    def advance(self) -> None:
        """The first case has its outcome, which lets one more be sent ahead."""
        self.turns.popleft()
        self._window += self.sends_ahead and self._window < MOST_AHEAD

    def forget_requests(self) -> None:
        """They will be sent again. Where crashes are many, sending few ahead wastes less."""
        self._window = max(1, self._window // 4)
        for turn in self.turns:
            turn.sequence = None
