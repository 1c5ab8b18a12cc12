"""What `bench` found, as the records of bench.json. docs/performance.md lists them."""

import statistics
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from kernelrig.binary.code_size import code_sizes
from kernelrig.performance.measure import Measured, Measurement
from kernelrig.performance.shapes import BenchShape
from kernelrig.performance.work import work_of
from kernelrig.results.explanation import explain, known_upstream
from kernelrig.results.inspection_notes import inspection_notes
from kernelrig.results.proof import claims, flaws, in_words
from kernelrig.results.record import RunRecord
from kernelrig.targets.firmware_target import FirmwareTarget
from kernelrig.tflite import Graph
from kernelrig.tflite.work import tensor_bytes


@dataclass(frozen=True)
class BenchRow:
    """One shape. Each mapping is by the name of a target."""

    op: str
    dtype: str
    shape: str
    work: int
    work_unit: str
    case: str
    digest: str
    layer: int | None
    value: int | None
    counts: dict[str, int] = field(default_factory=dict)
    speedups: dict[str, float] = field(default_factory=dict)
    spread: dict[str, tuple[int, int]] = field(default_factory=dict)
    scratch: dict[str, int] = field(default_factory=dict)
    stack: dict[str, int] = field(default_factory=dict)
    verdicts: dict[str, str] = field(default_factory=dict)
    explanations: dict[str, str] = field(default_factory=dict)
    wrong: list[str] = field(default_factory=list)
    known: dict[str, str] = field(default_factory=dict)
    """The reason for a wrong result that is excused. It has no count all the same."""


@dataclass(frozen=True)
class BenchTarget:
    name: str
    unit: str | None
    engine: str | None
    provenance: dict[str, object]
    code_bytes: dict[str, int]
    problems: list[str]
    notes: list[str]


@dataclass(frozen=True)
class BenchSummary:
    """One target against the base, on one operator or on all."""

    op: str | None
    target: str
    shapes: int
    """Those that have a speed-up."""
    wrong: int
    """Those that either of the two got wrong. With any, a mean of the others would mislead."""
    geometric_mean: float | None
    worst: dict[str, Any] | None


@dataclass(frozen=True)
class Bench:
    run: RunRecord
    base: str
    unit: str | None
    """None if the targets count in different units."""
    sweep: str | None
    targets: list[BenchTarget]
    rows: list[BenchRow]
    summary: list[BenchSummary]

    @property
    def ops(self) -> list[str]:
        return [*dict.fromkeys(row.op for row in self.rows)]

    @property
    def exit_status(self) -> int:
        if any(row.wrong for row in self.rows):
            return 1
        return 3 if any(target.problems for target in self.targets) else 0


def bench_of(
    run: RunRecord,
    shapes: Sequence[BenchShape],
    measured: Sequence[Measured],
    named_ops: Collection[str],
    sweep: str | None,
) -> Bench:
    rows = [_row(shape, index, measured) for index, shape in enumerate(shapes)]
    ops = [*dict.fromkeys(row.op for row in rows)]
    base, *others = (each.target.name for each in measured)
    groups = [*ops, None] if len(ops) > 1 else [*ops]
    summary = [_summary(op, name, base, rows) for op in groups for name in others]
    targets = [_target(each, rows, ops, named_ops) for each in measured]
    units = {target.unit for target in targets if target.unit}
    return Bench(run, base, units.pop() if len(units) == 1 else None, sweep, targets, rows, summary)


def _row(shape: BenchShape, index: int, measured: Sequence[Measured]) -> BenchRow:
    case, base = shape.case, measured[0]
    facts = (*work_of(case), case.id, case.digest, shape.layer, shape.value)
    row = BenchRow(case.op, case.dtype, shape.name, *facts)
    for each in measured:
        name = each.target.name
        if index < len(each.measurements):
            _enter(row, name, each.measurements[index], case.graph)
        is_comparable = each is not base and each.unit == base.unit
        if is_comparable and {name, base.target.name} <= row.counts.keys():
            row.speedups[name] = row.counts[base.target.name] / row.counts[name]
    return row


def _enter(row: BenchRow, name: str, seen: Measurement, graph: Graph) -> None:
    row.verdicts[name] = seen.judgement.verdict
    if seen.is_wrong:
        row.wrong.append(name)
    if seen.count is None or not seen.outcome:
        row.explanations[name] = explain(seen.judgement)
        if seen.judgement.known:
            row.known[name] = seen.judgement.known
        if seen.judgement.upstream:
            row.explanations[name] += f". {known_upstream(*seen.judgement.upstream)}"
        return
    row.counts[name] = seen.count
    if len(seen.counts) > 1:
        row.spread[name] = min(seen.counts), max(seen.counts)
    # Where layers share memory, the arena says nothing of what is left beside the tensors.
    tensors = sum(-(-tensor_bytes(t) // 16) * 16 for t in graph.tensors if t.data is None)
    if graph.has_independent_nodes and seen.outcome.arena and seen.outcome.arena >= tensors:
        row.scratch[name] = seen.outcome.arena - tensors
    if seen.outcome.stack is not None:
        row.stack[name] = seen.outcome.stack


def _summary(op: str | None, name: str, base: str, every: Sequence[BenchRow]) -> BenchSummary:
    rows = [row for row in every if op in (None, row.op)]
    compared = [row for row in rows if name in row.speedups]
    wrong = sum(name in row.wrong or base in row.wrong for row in rows)
    if wrong or not compared:
        return BenchSummary(op, name, len(compared), wrong, None, None)
    mean = statistics.geometric_mean(row.speedups[name] for row in compared)
    row = min(compared, key=lambda row: row.speedups[name])
    worst = {"op": row.op, "dtype": row.dtype, "shape": row.shape, "speedup": row.speedups[name]}
    return BenchSummary(op, name, len(compared), 0, mean, worst)


def _target(
    measured: Measured, rows: Sequence[BenchRow], ops: list[str], named: Collection[str]
) -> BenchTarget:
    target, sizes = measured.target, {}
    demanded = [*named, *target.require]
    if isinstance(target, FirmwareTarget):
        sizes = code_sizes(target.build(), ops, target.registrations)
        demanded += target.image().kernels
    record, tally = measured.record, measured.tally
    problems = (
        [str(measured.error)]
        if measured.error
        else [*_unmeasured(target.name, rows, [op for op in ops if op in demanded])]
        or [*in_words(claims(record, tally, ())), *flaws(target, tally)]
    )
    notes = [*record.provenance.get("overrides", ()), *inspection_notes(target, tally)]
    about = record.engine, record.provenance, sizes
    return BenchTarget(target.name, measured.unit, *about, problems, notes)


def _unmeasured(name: str, rows: Sequence[BenchRow], demanded: list[str]) -> Iterator[str]:
    """So that no kernel passes by being left out."""
    ops: Sequence[str | None] = demanded
    for op in ops or [None]:
        meant = [row for row in rows if op in (None, row.op)]
        if all(name not in row.counts and name not in row.wrong for row in meant):
            yield f"nothing was measured{f' for {op}' if op else ''}: {meant[0].explanations[name]}"
