"""`bench` as a workload: it runs shapes on targets, and keeps a count only where it is right."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from kernelrig.cases.recipes import AtHand, Dispensable
from kernelrig.performance.code_size import code_sizes
from kernelrig.performance.shapes import BenchShape
from kernelrig.performance.work import work_of
from kernelrig.results.bench import Bench, BenchRow, BenchSummary, BenchTarget
from kernelrig.results.explanation import known_upstream
from kernelrig.results.record import Result, TargetRecord
from kernelrig.results.text import plural
from kernelrig.run import Plan, Run, Workload
from kernelrig.targets.firmware_target import FirmwareTarget
from kernelrig.targets.target import BaseTarget
from kernelrig.tflite import Graph
from kernelrig.tflite.work import tensor_bytes

_MAY_WRAP = 2_000_000
"""With more work than this, a slow kernel might overflow an emulated chip's 32-bit counter."""


def run_bench(
    plan: Plan,
    shapes: Sequence[BenchShape],
    named_ops: Collection[str],
    sweep: str | None,
    advance: Callable[[str, str | None], None],
) -> Bench:
    """The plan has `counting`, and no folder: a bench has files of its own."""
    may_wrap = any(work_of(shape.case).amount > _MAY_WRAP for shape in shapes)
    run = Run(replace(plan, inspection=replace(plan.inspection, counts=True, calls=may_wrap)))
    results: dict[str, dict[str, Result]] = defaultdict(dict)
    # Each hang takes two timeouts, and a sweep has hundreds of shapes.
    recipes = [Dispensable(AtHand(shape.case, shape.recipe)) for shape in shapes]
    work = Workload(
        lambda _: recipes,
        len(recipes),
        named_ops=named_ops,
        is_heavy=True,
        covers_required=False,
        keep=lambda result: results[result.id].update({result.target: result}),
    )
    run.run_everywhere(work, advance)
    run.finish(complete=True)

    base, *others = names = [each.name for each in plan.targets.values()]
    every = (result for each in results.values() for result in each.values())
    units = {each.target: each.count_unit for each in every if each.state == "passed"}
    rows = [_row(shape, results[shape.case.id], names, units) for shape in shapes]
    ops = [*dict.fromkeys(row.op for row in rows)]
    groups = [*ops, None] if len(ops) > 1 else [*ops]
    return Bench.model_construct(
        format=1,
        run=replace(plan.replayable_record, complete=True),
        base=base,
        unit=next(iter(units.values())) if len({*units.values()}) == 1 else None,
        sweep=sweep,
        targets=[
            _target(each, run.recorder.targets[each.name], units.get(each.name), rows, named_ops)
            for each in plan.targets.values()
        ],
        rows=rows,
        summary=[_summary(op, name, base, rows) for op in groups for name in others],
    )


def _row(
    shape: BenchShape,
    results: Mapping[str, Result],
    names: Sequence[str],
    units: Mapping[str, str | None],
) -> BenchRow:
    case, (base, *others) = shape.case, names
    digest = next((each.digest for each in results.values() if each.digest), None) or case.digest
    facts = (*work_of(case), case.id, digest, shape.layer, shape.value)
    row = BenchRow(case.op, case.dtype, shape.name, *facts)
    for name in filter(results.__contains__, names):
        _enter(row, results[name], case.graph)
    for name in others:
        if {name, base} <= row.counts.keys() and units[name] == units[base]:
            row.speedups[name] = row.counts[base] / row.counts[name]
    return row


def _enter(row: BenchRow, result: Result, graph: Graph) -> None:
    name = result.target
    row.verdicts[name] = result.verdict
    if result.failed:
        row.wrong.append(name)
    if result.state != "passed" or not result.count:
        row.explanations[name] = result.explanation or ""
        if result.known:
            row.known[name] = result.known
        if result.upstream:
            row.explanations[name] += f". {known_upstream(result.upstream_list, result.upstream)}"
        return
    row.counts[name] = result.count
    if result.spread:
        row.spread[name] = result.spread
    # Where layers share memory, the arena says nothing of what is left beside the tensors.
    tensors = sum(-(-tensor_bytes(t) // 16) * 16 for t in graph.tensors if t.data is None)
    if graph.has_independent_nodes and result.arena and result.arena >= tensors:
        row.scratch[name] = result.arena - tensors
    if result.stack is not None:
        row.stack[name] = result.stack


def _summary(op: str | None, name: str, base: str, every: Sequence[BenchRow]) -> BenchSummary:
    rows = [row for row in every if op in (None, row.op)]
    compared = [row for row in rows if name in row.speedups]
    wrong = sum(name in row.wrong or base in row.wrong for row in rows)
    summary = BenchSummary(op=op, target=name, shapes=len(compared), wrong=wrong)
    if wrong or not compared:
        return summary
    mean = statistics.geometric_mean(row.speedups[name] for row in compared)
    row = min(compared, key=lambda row: row.speedups[name])
    worst = {"op": row.op, "dtype": row.dtype, "shape": row.shape, "speedup": row.speedups[name]}
    return replace(summary, geometric_mean=mean, worst=worst)


def _target(
    target: BaseTarget,
    record: TargetRecord,
    unit: str | None,
    rows: Sequence[BenchRow],
    named: Collection[str],
) -> BenchTarget:
    ops, sizes = [*dict.fromkeys(row.op for row in rows)], {}
    demanded = [*named, *target.require]
    if isinstance(target, FirmwareTarget):
        sizes = code_sizes(target.build(), ops, target.registrations)
        demanded += target.image().kernels
    problems = record.problems or _unmeasured(
        target.name, rows, [op for op in ops if op in demanded]
    )
    notes = [*record.provenance.get("overrides", ()), *record.notes]
    return BenchTarget(
        target.name, unit, record.engine, record.provenance, sizes, [*problems], notes
    )


def _unmeasured(name: str, rows: Sequence[BenchRow], demanded: list[str]) -> Iterator[str]:
    """So that no kernel passes by being left out, or by failing in known ways alone."""
    if any(name not in row.verdicts for row in rows):
        hangs = sum(row.verdicts.get(name) == "hang" for row in rows)
        yield f"it hung on {plural(hangs, 'shape')}, so the others were not run"
        return
    ops: Sequence[str | None] = demanded
    for op in ops or [None]:
        meant = [row for row in rows if op in (None, row.op)]
        if all(name not in row.counts and name not in row.wrong for row in meant):
            yield f"nothing was measured{f' for {op}' if op else ''}: {meant[0].explanations[name]}"
