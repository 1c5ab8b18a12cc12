"""A case as a job for the runner."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from kernelrig.cases.case import PLANTED_FAULTS, Case
from kernelrig.errors import RigError
from kernelrig.link.frames import BadReplyError, Reader, numbers
from kernelrig.link.report import outcome_of, read_summary
from kernelrig.link.session import Session
from kernelrig.outcome import FILLS, PLAIN, UPSETS, Damage, Inspection, Outcome, Shortage, Upset
from kernelrig.tflite.work import tensor_bytes, working_bytes

_GUARDED, _REGISTERS, _ACCESSES, _DEBUGGED, _WATCH_ONCE = 1, 2, 4, 8, 256
_EXTENDED, _TWIN, _PLANTED = 512, 1024, 2048
_ALIGNMENT_SHIFT, _TAG_SHIFT = 4, 12
TAGS = range(2, 1 << 20, 2)
"""An instrument says which job it saw something in by one of these, or by the odd one after it."""
_SMALLEST_ARENA = 256
_TIGHT_ARENA = 64
_WIDEST_GAP = 16 << 10


class Watch(NamedTuple):
    """What the sanitizer looks at in a job."""

    registers: bool = False
    accesses: bool = False
    """This needs an instrument or AddressSanitizer."""
    both_passes: bool = False
    """Otherwise it watches the first, and the second gives the costs."""
    upsets: tuple[Upset, ...] = ()
    arrays: bool = False
    """This needs a firmware with a twin."""
    reach: int = 0
    """The buffers are to lie so far apart that a read which strays this far meets only the fill."""


UNWATCHED = Watch()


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
    """Lasts for all the attempts at one case. Raises what the session does."""

    def __init__(
        self,
        case: Case,
        timeout: float,
        inspection: Inspection = PLAIN,
        tag: int = 0,
        watch: Watch = UNWATCHED,
    ) -> None:
        self.case, self._inspection, self.tag = case, inspection, tag
        self.timeout = case.time_allowed(timeout)
        self._image = _image(case)
        self._capacity = _report_capacity(case)
        self._taken = _aligned(len(self._image)) + _aligned(self._capacity)
        self._tensors = working_bytes(case.graph)
        self._cut_reports: list[bytes] = []
        # A chain of nodes usually shares memory between its tensors, as it does in production.
        self._guarded = case.graph.has_independent_nodes or bool(inspection.alignment)
        if case.keeps_its_plan:
            watch, self._guarded = UNWATCHED, False
            self._inspection = replace(inspection, alignment=None)
        self._plan(watch, has_gaps=watch.accesses)
        if case.arena:
            self.watch, self._guarded, self._arena = UNWATCHED, False, case.arena

    def _plan(self, watch: Watch, has_gaps: bool) -> None:
        self.watch, graph = watch, self.case.graph
        tensors = [tensor for each in graph.graphs for tensor in each.tensors]
        # Filling and checking an arena takes time, so start with a modest one.
        self._arena = _aligned(6144 + self._tensors + min(self._tensors, 1 << 16))
        if watch.accesses or self._inspection.alignment:
            self._arena += _aligned(len(self.case.model) + 256 * len(tensors))
        # With a gap as large as the largest tensor, no stride leads from one buffer into the next.
        largest = max(map(tensor_bytes, tensors), default=0) if has_gaps and self.case.valid else 0
        self._gap = _aligned(largest and max(min(largest, _WIDEST_GAP), watch.reach))
        self._gap_count = 1 + len(tensors) + len(graph.all_nodes)

    def _flags(self, watch: Watch) -> int:
        return (
            _GUARDED * self._guarded
            | _REGISTERS * watch.registers
            | _ACCESSES * watch.accesses
            | _WATCH_ONCE * (any(watch) and not watch.both_passes)
            | _TWIN * watch.arrays
            | _PLANTED * bool(self.case.planted)
            | _DEBUGGED * (self._inspection.gdb_port is not None)
            | (self._inspection.alignment or 0) << _ALIGNMENT_SHIFT
        )

    def run(self, session: Session, meanwhile: Callable[[], None]) -> Outcome:
        if self._room(session) < _SMALLEST_ARENA:
            return Outcome(self._shortage(session))
        image = self._image
        while True:
            header = self._header(session, FILLS, self.watch, self.tag)
            result = session.run(header, image, self.timeout, meanwhile)
            if outcome := self._conclude(session, *self._read(session, result, session.read)):
                return outcome
            image = b""

    def as_one_request(self, session: Session) -> tuple[bytes, bytes] | None:
        """The header and the job, if one frame holds them and one will hold the report."""
        small = max(len(self._image), self._capacity) <= session.chunk
        fits = self._room(session) >= _SMALLEST_ARENA
        return (
            (self._header(session, FILLS, self.watch, self.tag), self._image)
            if small and fits
            else None
        )

    def collect(self, session: Session, sequence: int) -> Outcome | None:
        """For a job that was sent ahead. None if it must `run` again, in a larger arena."""
        result = session.collect(sequence, self.timeout)
        return self._conclude(session, *self._read(session, result, _nothing_left))

    def with_second_outputs(self, session: Session, outcome: Outcome, is_stored: bool) -> Outcome:
        """Runs the second pass again as a first, only to explain a difference that stands."""
        watch, tag = (self.watch, self.tag) if self.watch.reach else (UNWATCHED, 0)
        header = self._header(session, FILLS[::-1], watch, tag)
        image = b"" if is_stored else self._image
        with session.unlogged():
            result = session.run(header, image, self.timeout)
            second, _ = self._read(session, result, session.read)
        return replace(outcome, second_outputs=second.outputs, damage=second.damage)

    def _room(self, session: Session) -> int:
        return session.hello.memory - self._taken

    def _shortage(self, session: Session, request: int | None = None) -> Shortage:
        return Shortage(self._taken, self._tensors, session.hello.memory, request)

    def _header(self, session: Session, fills: tuple[int, ...], watch: Watch, tag: int) -> bytes:
        arena = min(self._arena, room := self._room(session))
        gap = min(self._gap * watch.accesses, (room - arena) // self._gap_count // 16 * 16)
        upsets = sum(1 << UPSETS.index(each) for each in watch.upsets)
        upsets |= _TIGHT_ARENA * bool(self.case.arena and session.hello.has_sanitizer)
        more = [upsets, gap, gap * self._gap_count, *self._overlay]
        if self.case.planted:
            more.append(1 + PLANTED_FAULTS.index(self.case.planted))
        if any(more) and not session.hello.has_sanitizer:
            raise RigError(
                "its runner is from an earlier kernelrig, and cannot do `in_place`: build and "
                "flash the runner again"
            )
        sizes = len(self.case.model), len(self.case.draft.inputs), self._capacity, arena + more[2]
        flags = self._flags(watch) | _EXTENDED * any(more) | tag << _TAG_SHIFT
        header = numbers(len(self._image), zlib.crc32(self._image), *sizes, flags, *fills)
        return header + numbers(*more) * any(more)

    @property
    def _overlay(self) -> tuple[int, int]:
        """The numbers of the output and of the input whose memory it takes."""
        graph, under = self.case.graph, self.case.draft.in_place
        if under is None:
            return 0, 0
        numbered = graph.file_order or graph.tensors
        return numbered.index(graph.outputs[0]), numbered.index(graph.inputs[under])

    def _conclude(self, session: Session, outcome: Outcome, report: bytes) -> Outcome | None:
        """None if it may fit in a larger arena, or without the room that watching takes."""
        if isinstance(outcome.stop, Shortage):
            request, room = outcome.stop.request, self._room(session)
            is_sound = not (outcome.damage or outcome.fills_differ or self.case.arena)
            if is_sound and self._arena < room and (request or 0) <= room:
                self._arena *= 8
                return None
            if is_sound and self.watch.accesses:
                self._plan(self.watch._replace(accesses=bool(self._gap)), has_gaps=False)
                return None
            return replace(outcome, stop=self._shortage(session, request))
        if outcome.outputs and any(self._overlay) and "in place" not in outcome.checks:
            raise RigError("its engine cannot do `in_place`, since it does not call kr_memory_of")
        # Outputs that came intact before the link broke must not be forgotten for a later run's.
        if not outcome.damage and not all(map(report.startswith, self._cut_reports)):
            return replace(outcome, damage=Damage("unrepeatable"))
        return outcome

    def _read(
        self, session: Session, result: Reader, read: Callable[[int, int], Iterable[bytes]]
    ) -> tuple[Outcome, bytes]:
        """`read` gives the part of the report that did not come with the result."""
        summary = read_summary(result, self.case)
        parts = [result.rest()]
        if not (got := len(parts[0])) <= summary.report_size <= self._capacity:
            raise BadReplyError
        unit, guarded = session.hello.count_unit, self._guarded or self.watch.accesses
        try:
            for part in read(_aligned(len(self._image)) + got, summary.report_size - got):
                parts.append(part)
        except RigError:
            if summary.suspect:
                outcome = outcome_of(summary, None, self.case, guarded, unit)
                raise UnfinishedDiagnosisError(outcome) from None
            self._cut_reports.append(b"".join(parts))
            raise
        report = b"".join(parts)
        return outcome_of(summary, report, self.case, guarded, unit), report


def _nothing_left(offset: int, count: int) -> Iterable[bytes]:
    """By now the next job has taken the report's place."""
    if count:
        raise BadReplyError
    return ()
