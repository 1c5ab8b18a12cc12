"""The loop that joins cases, targets, the judge and results."""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from kernelrig.cases.case import Case
from kernelrig.cases.maker import PROMPT
from kernelrig.errors import InputError, RigError
from kernelrig.judge.decide import judge
from kernelrig.judge.skip import why_skipped
from kernelrig.judge.verdict import Judgement
from kernelrig.link.outcome import Outcome
from kernelrig.results.record import Result, TargetRecord
from kernelrig.results.recorder import Recorder
from kernelrig.results.tally import Tally
from kernelrig.targets.target import BaseTarget, Device

_MOST_AHEAD = 512
"""Cases that may wait, skipped ones too: most of a suite may be those, in long stretches."""


@dataclass(frozen=True)
class Rig:
    """A started target."""

    target: BaseTarget
    device: Device

    def why_skipped(self, case: Case) -> str:
        return why_skipped(case, self.device.engine, self.target.lacks)

    def check(
        self, case: Case, meanwhile: Callable[[], object] | None = None
    ) -> tuple[Judgement, Outcome | None]:
        """There is no outcome if the case was ruled out unsent. Raises RigError."""
        if reason := self.why_skipped(case):
            return Judgement("skipped", reason), None
        outcome = self.device.run(case, meanwhile)
        return judge(case, outcome, self.target.arithmetic), outcome

    def lacks(self, op: str) -> bool:
        kernels = self.device.engine.kernels
        declared = any(lack.op == op and lack.is_whole for lack in self.target.lacks)
        return declared or (kernels is not None and op not in kernels)


def target_record(target: BaseTarget, device: Device | None = None) -> TargetRecord:
    record = TargetRecord(target.name, target.kind, target.labels, tuple(target.arithmetic))
    if device is None:
        return record
    engine, kernels = device.engine, device.engine.kernels or {}
    return replace(
        record,
        engine=engine.name,
        version=engine.version or None,
        build_id=engine.build_id or None,
        stock=tuple(op for op in kernels if kernels[op].stock),
        own=tuple(op for op in kernels if not kernels[op].stock),
        provenance=dict(device.provenance),
    )


def with_rig(target: BaseTarget, recorder: Recorder, work: Callable[[Rig], Iterable[str]]) -> None:
    """Starts the target for `work`, which returns its complaints.

    A failure of the rig ends the work and is recorded, so that other targets still run.
    """
    recorder.describe(target_record(target))
    try:
        with contextlib.closing(target.start()) as device:
            recorder.describe(target_record(target, device))
            recorder.complain(target.name, list(work(Rig(target, device))))
    except RigError as error:
        recorder.complain(target.name, [str(error)])


class _Supply:
    """The cases, of which the next few are made while the device works on earlier ones."""

    def __init__(self, rig: Rig, cases: Iterable[Case]) -> None:
        self._rig = rig
        self._cases = iter(cases)
        self._ready: deque[tuple[Case, bool]] = deque()
        self._runnable = 0
        self._error: Exception | None = None

    def __iter__(self) -> Iterator[Case]:
        # In batches, because it takes longer to wake an emulator than to run a small case on it.
        batch = self._rig.device.depth // 2
        while True:
            if self._runnable < batch or not self._ready:
                self.make(batch or 1)
            if not self._ready:
                break
            case, runs = self._ready.popleft()
            self._runnable -= runs
            yield case
        if self._error:
            raise self._error

    def make(self, count: int = 1) -> None:
        """Until so many more can run. An error waits until the cases before it have verdicts."""
        made: list[Case] = []
        due = time.monotonic() + PROMPT
        try:
            while len(made) < count and len(self._ready) < _MOST_AHEAD and not self._error:
                if not (case := next(self._cases, None)):
                    break
                if runs := not self._rig.why_skipped(case):
                    _ = case.digest
                    made.append(case)
                self._ready.append((case, runs))
                if time.monotonic() > due:
                    break
        except Exception as error:
            self._error = error
        self._runnable += len(made)
        self._rig.device.expect(made)
        # The judge will meet the same error, if a verdict needs that golden.
        with contextlib.suppress(InputError):
            for case in made:
                case.expected(self._rig.target.arithmetic)


def run_cases(rig: Rig, cases: Iterable[Case], recorder: Recorder) -> Iterator[tuple[Case, Result]]:
    name = rig.target.name
    supply = _Supply(rig, (case for case in cases if not recorder.has(name, case)))
    for case in supply:
        try:
            judgement, outcome = rig.check(case, supply.make)
        except RigError as error:
            recorder.add(name, case, Judgement("error", str(error)))
            raise
        yield case, recorder.add(name, case, judgement, outcome)


def uncompared(rig: Rig, tally: Tally, demanded: Collection[str]) -> Iterator[str]:
    """Complaints, so that no run passes by leaving out what it was meant to test.

    A required operator that the run has no case of must at least be on the target.
    """
    compared = tally.compared_ops
    for op in dict.fromkeys((*demanded, *rig.target.require)):
        if op in compared:
            continue
        if op in tally.skips:
            yield f"nothing was compared for {op}: {tally.skips[op]}"
        elif rig.lacks(op) and op in rig.target.require:
            yield f"nothing was compared for {op}: it is required, and the target lacks it"
        elif op in demanded:
            yield f"nothing was compared for {op}: the run has no case of it"
    if not compared and not demanded:
        why = next(iter(tally.skips.values()), "the run has no case")
        yield f"nothing was compared: {why}"
