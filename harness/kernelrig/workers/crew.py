"""The scheduler. A crew is the workers of one target, with the recipes that they share."""

import contextlib
import itertools
import multiprocessing.connection
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from kernelrig.cases.recipes import Recipe
from kernelrig.errors import InputError, RigError
from kernelrig.link.clock import TICK
from kernelrig.results.answer import Answer
from kernelrig.targets.baseline import Baseline
from kernelrig.targets.target import BaseTarget
from kernelrig.workers.process import WorkerProcess
from kernelrig.workers.worker import (
    Batch,
    BatchEnded,
    Briefing,
    Message,
    Replied,
    Reply,
    Started,
    Stopped,
    Trial,
    Worker,
)

_BATCH_SECONDS, _LARGEST_BATCH = 0.1, 256
_LONE_BATCH_SECONDS = 0.4
"""Between two batches a device stands idle, and a lone worker need leave nothing for others."""
_LEAD, _LEAD_BATCHES = 256, 8
"""How many cases, and batches of each worker, may be handed out past the first unanswered one."""


@dataclass(eq=False)
class _Member:
    worker: Worker | WorkerProcess
    device: BaseTarget
    name: str
    is_started: bool = False
    batch_size: int = 1
    batches: deque[Batch] = field(default_factory=deque)
    """Those that it has in hand. Recipes leave them as they are answered."""
    unread: Iterator[Message] = field(default_factory=lambda: iter(()))
    """What it had still to say when an error ended the last assignment."""
    answered: int = 0
    failed: int = 0


class Crew:
    def __init__(
        self,
        devices: Sequence[BaseTarget],
        size: int,
        in_process: bool,
        briefing: Briefing,
        on_start: Callable[[Started], None],
    ) -> None:
        """`size` of the devices work at once, and each other one takes a lost one's place."""
        self.target = devices[0]
        self.started: Started | None = None
        self.error: RigError | None = None
        """Why it can run no more cases."""
        self.losses: list[tuple[str, str]] = []
        """The name of each device that was lost, with the cause."""
        self.members: list[_Member] = []
        self._spares, self._size, self._on_start = deque(devices), size, on_start
        self._in_process, self._briefing = in_process, briefing
        self._active: list[_Member] = []
        self._next = 0
        self.assign(())

    def assign(
        self, recipes: Iterable[Recipe | None], is_trial: bool = False, skips_faulty: bool = False
    ) -> None:
        """Gives the crew its work, in place of any that is left. `replies` then does it.

        A None among the recipes says that the next one depends on replies that are still to come.
        With `skips_faulty`, one whose case cannot be made gets the reply None, and raises nothing.
        """
        self._source: Iterator[Recipe | None] | None = iter(recipes)
        self._is_trial, self._skips_faulty, self._head = is_trial, skips_faulty, self._next
        self._handed_back: dict[int, Recipe] = {}
        self._replies: dict[int, Reply] = {}
        self._errors: dict[int, Reply] = {}

    def trials(self, recipes: Iterable[Recipe]) -> Iterator[Trial]:
        """Runs cases for an experiment. Raises RigError, or InputError for a case that is none."""
        self.assign(recipes, is_trial=True)
        for _, reply in replies([self]):
            if isinstance(reply, Trial) and not (self.error and reply.result.verdict == "error"):
                yield reply
        if self.error:
            raise self.error

    def trial(self, recipe: Recipe) -> Trial:
        (trial,) = self.trials([recipe])
        return trial

    @property
    def baseline(self) -> Baseline | None:
        return self._briefing.baseline

    @contextlib.contextmanager
    def variant(
        self, target: BaseTarget, asks_baseline: bool = True, among: int = 1
    ) -> Iterator["Crew"]:
        """Workers for a variant of their emulator, while these rest. `among` variants run."""
        self.rest()
        told = self._briefing if asks_baseline else replace(self._briefing, baseline=None)
        size = -(-self._size // among)
        other = Crew([target] * size, size, self._in_process, told, lambda _: None)
        with contextlib.closing(other):
            yield other

    @contextlib.contextmanager
    def of_baseline(self) -> Iterator["Crew"]:
        """One worker for a baseline that is a board. These rest if that may be one of theirs."""
        assert self.baseline
        target, told = self.baseline.target, self._briefing
        if any(target.shares_hardware_with(each.device) for each in self._active):
            self.rest()
        told = replace(told, rules=told.rules._replace(known=()), baseline=None)
        other = Crew(target.boards() or [target], 1, True, told, lambda _: None)
        with contextlib.closing(other):
            yield other

    def rest(self) -> None:
        """Stops the devices until there is work for them again."""
        self._spares.extendleft(each.device for each in reversed(self._active))
        self.close()

    def close(self) -> None:
        while self._active:
            self._active.pop().worker.close()

    @property
    def is_busy(self) -> bool:
        """A listed board is waited for, so that one which cannot start is never overlooked."""
        is_starting = not self.started or any(m.name and not m.is_started for m in self._active)
        return not self.error and bool(is_starting or self._source or self._head < self._next)

    @property
    def pipes(self) -> list[multiprocessing.connection.Connection]:
        """Those on which its workers' messages come. A worker in this process has none."""
        return [m.worker.connection for m in self._active if isinstance(m.worker, WorkerProcess)]

    def hand_out(self) -> None:
        """Starts any workers that are lacking, and gives a batch to each that has room for one."""
        while self._spares and len(self._active) < self._size:
            device = self._spares.popleft()
            worker = (Worker if self._in_process else WorkerProcess)(device, self._briefing)
            self._active.append(_Member(worker, device, device.board_name))
            self.members.append(self._active[-1])
        # A process gets a second batch to go on with while the first one's replies travel.
        for held in range(1 if self._in_process else 2):
            for member in self._active:
                is_due = member.is_started and len(member.batches) == held
                size = max(member.batch_size, self.target.least_batch)
                if is_due and (recipes := self._next_recipes(size)):
                    member.batches.append(Batch(dict(recipes), self._is_trial))
                    member.worker.give(Batch(recipes, self._is_trial))

    def _next_recipes(self, count: int) -> dict[int, Recipe]:
        if self._handed_back:
            return {n: self._handed_back.pop(n) for n in sorted(self._handed_back)[:count]}
        recipes: dict[int, Recipe] = {}
        lead = _LEAD + _LEAD_BATCHES * sum(member.batch_size for member in self._active)
        # A rare --where may take long to find each recipe.
        due = time.monotonic() + _BATCH_SECONDS
        while self._source and len(recipes) < count and self._next - self._head < lead:
            try:
                if (recipe := next(self._source)) is None:
                    break
                recipes[self._next] = recipe
            except StopIteration:
                self._source = None
                break
            except InputError as error:
                self._source, self._replies[self._next] = None, error
            self._next += 1
            if time.monotonic() > due:
                break
        return recipes

    def collect(self) -> Iterator[Answer | Trial | None]:
        """Takes the workers' messages, and gives each reply whose turn has come."""
        for member in list(self._active):
            member.unread = itertools.chain(member.unread, member.worker.messages())
            for message in member.unread:
                self._take(member, message)
                yield from self._due()
            member.unread = iter(())
            if self._in_process:
                # Any batch that is left was cut short by an exception, such as Ctrl-C.
                member.batches.clear()
        yield from self._due()

    def _due(self) -> Iterator[Answer | Trial | None]:
        while self._head in self._replies:
            reply = self._replies.pop(self._head)
            self._head += 1
            if isinstance(reply, InputError) and not self._skips_faulty:
                raise reply
            yield None if isinstance(reply, InputError) else reply
        if self.error and isinstance(reply := self._errors.pop(self._head, None), Answer | Trial):
            yield reply

    def _take(self, member: _Member, message: Message) -> None:
        match message:
            case Replied(number, reply):
                del member.batches[0].recipes[number]
                member.answered += 1
                member.failed += isinstance(reply, Answer) and reply.result.failed
                if number >= self._head:
                    self._replies[number] = reply
            case BatchEnded(seconds):
                self._take_back(member.batches.popleft())
                wanted = _BATCH_SECONDS if self._size > 1 else _LONE_BATCH_SECONDS
                fitting = int(member.answered * wanted / max(seconds, 1e-6))
                member.batch_size = max(1, min(fitting, 4 * member.batch_size, _LARGEST_BATCH))
                member.answered = 0
            case Started():
                member.is_started = True
                member.name = member.name or str(message.provenance.get("place", ""))
                if self.started is None:
                    self.started = message
                    self._on_start(message)
                elif message.engine != self.started.engine:
                    names = " and ".join(each.name for each in self.members if each.is_started)
                    self.error = RigError(f"{names} do not all run the same firmware")
            case Stopped(error, in_hand):
                if isinstance(error, InputError):
                    raise error
                self._lose(member, error, in_hand)

    def _take_back(self, batch: Batch) -> None:
        self._handed_back |= {n: recipe for n, recipe in batch.recipes.items() if n >= self._head}

    def _lose(self, member: _Member, error: RigError, in_hand: Replied | None) -> None:
        self._active.remove(member)
        member.worker.close()
        for batch in member.batches:
            self._take_back(batch)
        if in_hand:
            self._errors[in_hand.number] = in_hand.reply
        if self._active or self._spares:
            reply = in_hand and in_hand.reply
            during = f", during {reply.result.id}" if isinstance(reply, Answer | Trial) else ""
            self.losses.append((member.name, f"{error}{during}"))
        else:
            self.error = error


def replies(crews: Sequence[Crew]) -> Iterator[tuple[Crew, Answer | Trial | None]]:
    """Does the crews' work side by side. Each one's replies come in the order of its recipes."""
    while busy := [crew for crew in crews if crew.is_busy]:
        for crew in busy:
            crew.hand_out()
        if pipes := [pipe for crew in busy if crew.is_busy for pipe in crew.pipes]:
            multiprocessing.connection.wait(pipes, TICK)
        for crew in busy:
            yield from zip(itertools.repeat(crew), crew.collect())
