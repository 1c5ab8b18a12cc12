"""A case as a job for the runner."""

import zlib
from collections.abc import Callable
from dataclasses import replace

from kernelrig.cases.case import Case
from kernelrig.errors import RigError
from kernelrig.link.frames import BadReplyError, numbers
from kernelrig.link.outcome import FILLS, Outcome
from kernelrig.link.report import outcome_of, read_summary
from kernelrig.link.session import Session
from kernelrig.model import Graph, Tensor
from kernelrig.model.graph import SIZED_TYPES, storage

_GUARDED = 1
_SMALLEST_ARENA = 256


def tensor_bytes(tensor: Tensor) -> int:
    element = storage(tensor.type).itemsize if tensor.type in SIZED_TYPES else 0
    return abs(tensor.size) * element


def working_bytes(graph: Graph) -> int:
    """What the graph's tensors take if none of them shares memory."""
    tensors = (tensor for each in graph.graphs for tensor in each.tensors)
    return sum(tensor_bytes(tensor) for tensor in tensors if tensor.data is None)


def _aligned(size: int) -> int:
    return -(-size // 16) * 16


def _image(case: Case) -> bytes:
    parts = [case.model]
    for step, inputs in enumerate(case.draft.inputs):
        parts.append(numbers(step in case.draft.reset_before, len(inputs)))
        parts += [numbers(array.nbytes) + array.tobytes() for array in inputs]
    return b"".join(parts)


def _report_capacity(case: Case) -> int:
    """Room for every number at its widest, and for outputs a little larger than they should be."""
    step_size = 16 + 5 * len(case.graph.inputs)
    for tensor in case.graph.outputs:
        size = tensor_bytes(tensor)
        step_size += 24 + 5 * len(tensor.shape) + (size if case.valid else min(size, 1024))
    return 8 + step_size * len(case.draft.inputs)


class UnfinishedDiagnosisError(Exception):
    """The outcome stands, but the device must be restarted."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class Job:
    """Lasts for all the attempts at one case."""

    def __init__(self, case: Case, meanwhile: Callable[[], object] | None = None) -> None:
        """`meanwhile` is called at most once, while the device is at work."""
        self._case = case
        self._meanwhile = meanwhile
        self._image = _image(case)
        self._capacity = _report_capacity(case)
        self._guarded = len(case.graph.all_nodes) <= 1 and len(case.graph.graphs) == 1
        self._cut_reports: list[bytes] = []

    def run(self, session: Session, timeout: float) -> Outcome:
        """Raises what the session does: a fault, a hang, a reset or a lost link."""
        tensors = working_bytes(self._case.graph)
        taken = _aligned(len(self._image)) + _aligned(self._capacity)
        room = session.hello.memory - taken
        no_room = (
            f"the case does not fit: its model, inputs and outputs take {taken} bytes and its "
            f"tensors {tensors}, and the device has {session.hello.memory}"
        )
        if room < _SMALLEST_ARENA:
            return Outcome("no-room", no_room)

        # Filling and checking an arena takes time, so start with a modest one.
        arena = min(room, _aligned(6144 + 2 * min(tensors, 1 << 18)))
        outcome, report = self._run(session, self._image, arena, FILLS, timeout)
        while outcome.ending == "no-room" and arena < room:
            if outcome.damage or outcome.fills_differ:
                break
            arena = min(room, 8 * arena)
            outcome, report = self._run(session, b"", arena, FILLS, timeout)
        if outcome.ending == "no-room":
            # Running out of memory is a fair way to refuse a size that no device has.
            absurd = not self._case.valid and tensors >= 1 << 31
            return replace(outcome, ending="refused" if absurd else "no-room", detail=no_room)
        if outcome.damage:
            return outcome
        # Outputs that came intact before the link broke must not be forgotten for a later run's.
        if not all(report.startswith(cut) for cut in self._cut_reports):
            return replace(outcome, damage="the result changed when the case was run again")
        if outcome.fills_differ:
            return self._with_second_outputs(session, arena, outcome, timeout)
        return outcome

    def _with_second_outputs(
        self, session: Session, arena: int, outcome: Outcome, timeout: float
    ) -> Outcome:
        """Runs again with the fills swapped, only to explain a difference that already stands."""
        try:
            with session.unlogged():
                second, _ = self._run(session, b"", arena, FILLS[::-1], timeout)
        except (RigError, UnfinishedDiagnosisError):
            raise UnfinishedDiagnosisError(outcome) from None
        return replace(outcome, second_outputs=second.outputs, damage=second.damage)

    def _on_sent(self) -> None:
        meanwhile, self._meanwhile = self._meanwhile, None
        if meanwhile:
            meanwhile()

    def _run(
        self, session: Session, image: bytes, arena: int, fills: tuple[int, ...], timeout: float
    ) -> tuple[Outcome, bytes]:
        case, size = self._case, len(self._image)
        sizes = len(case.model), len(case.draft.inputs), self._capacity, arena
        flags = _GUARDED if self._guarded else 0
        header = numbers(size, zlib.crc32(self._image), *sizes, flags, *fills)
        result = session.run(header, image, timeout, self._on_sent)
        summary = read_summary(result, case.graph)
        parts = [result.rest()]
        if not (got := len(parts[0])) <= summary.report_size <= self._capacity:
            raise BadReplyError
        unit = session.hello.count_unit
        try:
            for part in session.read(_aligned(size) + got, summary.report_size - got):
                parts.append(part)
        except RigError:
            if summary.suspect:
                outcome = outcome_of(summary, None, case, self._guarded, unit)
                raise UnfinishedDiagnosisError(outcome) from None
            self._cut_reports.append(b"".join(parts))
            raise
        report = b"".join(parts)
        return outcome_of(summary, report, case, self._guarded, unit), report
