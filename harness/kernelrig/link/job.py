"""A case as a job for the runner, and the runner's report as an outcome."""

import zlib
from dataclasses import dataclass, replace

from kernelrig.cases.case import Case
from kernelrig.errors import RigError
from kernelrig.link.frames import Reader, ShortReplyError, numbers
from kernelrig.link.outcome import FILLS, Ending, Outcome, Output
from kernelrig.link.session import Session
from kernelrig.model import Graph, Tensor
from kernelrig.model.graph import SIZED_TYPES, storage, type_name

_GUARDED = 1
_FILLS_DIFFER, _TRUNCATED, _GUARDS_INCOMPLETE, _STACK_WATCHED = 1, 2, 4, 8
_LOADED, _NO_MEMORY = 0, 2
_STATUS_ERROR = 1
_SMALLEST_ARENA = 256


def tensor_bytes(tensor: Tensor) -> int:
    element = storage(tensor.type).itemsize if tensor.type in SIZED_TYPES else 0
    return abs(tensor.size) * element


def working_bytes(graph: Graph) -> int:
    """What the graph's tensors take if none of them shares memory."""
    return sum(tensor_bytes(tensor) for tensor in graph.tensors if tensor.data is None)


def _aligned(size: int) -> int:
    return -(-size // 16) * 16


@dataclass(frozen=True)
class _Job:
    case: Case
    image: bytes
    report_capacity: int

    @property
    def guarded(self) -> bool:
        return len(self.case.graph.nodes) <= 1

    @property
    def arena_offset(self) -> int:
        return _aligned(len(self.image)) + _aligned(self.report_capacity)

    def header(self, arena: int, fills: tuple[int, ...]) -> bytes:
        sizes = len(self.case.model), len(self.case.draft.inputs), self.report_capacity, arena
        flags = _GUARDED if self.guarded else 0
        return numbers(len(self.image), zlib.crc32(self.image), *sizes, flags, *fills)


def _job(case: Case) -> _Job:
    parts = [case.model]
    for step, inputs in enumerate(case.draft.inputs):
        parts.append(numbers(step in case.draft.reset_before, len(inputs)))
        parts += [numbers(array.nbytes) + array.tobytes() for array in inputs]
    # Room for every number at its widest, and for outputs a little larger than they should be.
    step_size = 16 + 5 * len(case.graph.inputs)
    for tensor in case.graph.outputs:
        size = tensor_bytes(tensor)
        step_size += 24 + 5 * len(tensor.shape) + (size if case.valid else min(size, 1024))
    return _Job(case, b"".join(parts), 8 + step_size * len(case.draft.inputs))


def run_case(session: Session, case: Case, timeout: float) -> Outcome:
    """Raises what the session does: a fault, a hang, a reset or a lost link."""
    job = _job(case)
    room = session.memory - job.arena_offset
    no_room = (
        f"the case does not fit: its model, inputs and outputs take {job.arena_offset} bytes and "
        f"its tensors {working_bytes(case.graph)}, and the device has {session.memory}"
    )
    if room < _SMALLEST_ARENA:
        return Outcome("no-room", no_room)

    # Filling and checking an arena takes time, so start with a modest one.
    arena = min(room, _aligned(6144 + 2 * min(working_bytes(case.graph), 1 << 18)))
    outcome = _run(session, job, job.image, arena, FILLS, timeout)
    while outcome.ending == "no-room" and arena < room and not _suspect(outcome):
        arena = min(room, 8 * arena)
        outcome = _run(session, job, b"", arena, FILLS, timeout)
    if outcome.ending == "no-room":
        # Running out of memory is a fair way to refuse a size that no device has.
        absurd = not case.valid and working_bytes(case.graph) >= 1 << 31
        return replace(outcome, ending="refused" if absurd else "no-room", detail=no_room)
    if outcome.fills_differ and not outcome.damage:
        return _with_second_outputs(session, job, arena, outcome, timeout)
    return outcome


def _suspect(outcome: Outcome) -> bool:
    return bool(outcome.damage) or outcome.fills_differ


class UnfinishedDiagnosisError(Exception):
    """The outcome stands, but the device must be restarted."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


def _with_second_outputs(
    session: Session, job: _Job, arena: int, outcome: Outcome, timeout: float
) -> Outcome:
    """Runs again with the fills swapped, only to explain a difference that already stands."""
    try:
        second = _run(session, job, b"", arena, FILLS[::-1], timeout)
    except RigError:
        raise UnfinishedDiagnosisError(outcome) from None
    return replace(outcome, second_outputs=second.outputs)


def _run(
    session: Session, job: _Job, image: bytes, arena: int, fills: tuple[int, ...], timeout: float
) -> Outcome:
    reply = session.run(job.header(arena, fills), image, timeout)
    size, flags, arena_used, stack, count_low, count_high = reply.numbers(6)
    damage = _damage(job.case.graph, *reply.numbers(5))
    report = reply.take(len(reply))
    if not len(report) <= size <= job.report_capacity:
        raise ShortReplyError
    checks = ["model"] if flags & _TRUNCATED or damage else ["fills", "model"]
    if job.guarded:
        checks += ["inputs", "some guards" if flags & _GUARDS_INCOMPLETE else "guards"]
    if flags & _STACK_WATCHED:
        checks.append("stack")
    summary = Outcome(
        "ran",
        damage=damage,
        fills_differ=bool(flags & _FILLS_DIFFER),
        checks=tuple(checks),
        arena=arena_used or None,
        stack=stack if flags & _STACK_WATCHED else None,
        count=count_high << 32 | count_low if session.count_unit else None,
        count_unit=session.count_unit,
    )
    try:
        report += session.read(_aligned(len(job.image)) + len(report), size - len(report))
    except RigError:
        if _suspect(summary):
            raise UnfinishedDiagnosisError(summary) from None
        raise
    return _read_report(Reader(report), job.case, summary, bool(flags & _TRUNCATED))


def _read_report(report: Reader, case: Case, summary: Outcome, truncated: bool) -> Outcome:
    steps: list[tuple[Output, ...]] = []

    def ended(ending: Ending, detail: str = "") -> Outcome:
        return replace(summary, ending=ending, detail=detail, outputs=tuple(steps))

    try:
        if (status := report.number()) != _LOADED:
            return ended("no-room" if status == _NO_MEMORY else "refused", "at load")
        for step, inputs in enumerate(case.draft.inputs):
            if step in case.draft.reset_before and (status := report.number()):
                return ended("refused", f"at the reset before step {step} (status {status})")
            for i, array in enumerate(inputs):
                if (size := report.number()) != array.nbytes:
                    detail = f"input {i} has {size} bytes where the model says {array.nbytes}"
                    return ended("misshapen", detail)
            if status := report.number():
                number = "" if status == _STATUS_ERROR else f" (status {status})"
                return ended("refused", f"at the invoke of step {step}{number}")
            steps.append(tuple(_output(report) for _ in range(report.number())))
    except ShortReplyError:
        if truncated:
            return ended("misshapen", "the outputs are more, or larger, than the model says")
        # The runner stops at the first damage that it finds.
        if not summary.damage:
            raise
    return ended("ran")


def _output(report: Reader) -> Output:
    code, rank = report.numbers(2)
    return Output(type_name(code), tuple(report.numbers(rank)), report.take(report.number()))


def _damage(graph: Graph, kind: int, role: int, index: int, offset: int, step: int) -> str:
    if kind == 0:
        return ""
    buffers = {0: _tensor_name(graph, index), 1: f"scratch buffer {index}"}
    buffer = buffers.get(role, f"persistent buffer {index}")
    distance = "1 byte" if offset == 1 else f"{offset} bytes"
    findings = {
        1: f"write {distance} before the start of {buffer}",
        2: f"write {distance} past the end of {buffer}",
        3: f"write to the unused part of the arena, {distance} in",
        4: f"input {index} was changed at byte {offset}",
        5: "the model, or the inputs stored beside it, were changed",
        6: "the stack is full (the target's `stack` sets its size)",
    }
    when = "" if kind == 5 else f", in step {step}"
    return findings.get(kind, f"memory finding {kind}") + when


def _tensor_name(graph: Graph, index: int) -> str:
    tensor = graph.numbered(index)
    for word, tensors in (("output", graph.outputs), ("input", graph.inputs)):
        if tensor in tensors:
            return f"{word} {tensors.index(tensor)}"
    return f"tensor {index}"
