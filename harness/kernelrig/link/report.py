"""The runner's summary and report of a job, as an outcome."""

from dataclasses import dataclass

from kernelrig.cases.case import Case
from kernelrig.link.frames import BadReplyError, Reader
from kernelrig.link.outcome import Ending, Outcome, Output
from kernelrig.model import Graph
from kernelrig.model.graph import type_name

_FILLS_DIFFER, _TRUNCATED, _GUARDS_INCOMPLETE, _STACK_WATCHED = 1, 2, 4, 8
_LOADED, _NO_MEMORY = 0, 2
_STATUS_ERROR = 1


@dataclass(frozen=True)
class Summary:
    report_size: int
    flags: int
    arena: int
    stack: int
    count: int
    damage: str

    @property
    def suspect(self) -> bool:
        return bool(self.damage or self.flags & _FILLS_DIFFER)


def read_summary(result: Reader, graph: Graph) -> Summary:
    size, flags, arena, stack, count_low, count_high, *finding = result.numbers(11)
    count = count_high << 32 | count_low
    return Summary(size, flags, arena, stack, count, _damage(graph, *finding))


def outcome_of(
    summary: Summary, report: bytes | None, case: Case, guarded: bool, count_unit: str | None
) -> Outcome:
    """`report` is None if it could not be fetched."""
    flags = summary.flags
    steps: list[tuple[int, tuple[Output, ...]]] = []
    ending: Ending = "ran"
    detail = ""
    try:
        if report is not None:
            ending, detail = _read_steps(Reader(report), case, steps)
    except BadReplyError:
        if flags & _TRUNCATED:
            ending, detail = "misshapen", "the outputs are more, or larger, than the model says"
        elif not summary.damage:  # the runner stops at the first damage that it finds
            raise

    checks = ["model"] if flags & _TRUNCATED or summary.damage else ["fills", "model"]
    if guarded:
        checks += ["inputs", "some guards" if flags & _GUARDS_INCOMPLETE else "guards"]
    if flags & _STACK_WATCHED:
        checks.append("stack")
    return Outcome(
        ending,
        detail,
        outputs=tuple(outputs for _, outputs in steps),
        statuses=tuple(status for status, _ in steps),
        damage=summary.damage,
        fills_differ=bool(flags & _FILLS_DIFFER),
        checks=tuple(checks),
        arena=summary.arena or None,
        stack=summary.stack if flags & _STACK_WATCHED else None,
        count=summary.count if count_unit else None,
        count_unit=count_unit,
    )


def _read_steps(
    report: Reader, case: Case, steps: list[tuple[int, tuple[Output, ...]]]
) -> tuple[Ending, str]:
    """Adds each finished invoke's status and outputs to `steps`, as far as the report goes."""
    if (status := report.number()) != _LOADED:
        return "no-room" if status == _NO_MEMORY else "refused", "at load"
    for step, inputs in enumerate(case.draft.inputs):
        if step in case.draft.reset_before and (status := report.number()):
            return "refused", f"at the reset before step {step} (status {status})"
        for i, array in enumerate(inputs):
            if (size := report.number()) != array.nbytes:
                detail = f"input {i} has {size} bytes where the model says {array.nbytes}"
                return "misshapen", detail
        if (status := report.number()) == _STATUS_ERROR:
            return "refused", f"at the invoke of step {step}"
        steps.append((status, tuple(_output(report) for _ in range(report.number()))))
    return "ran", ""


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
