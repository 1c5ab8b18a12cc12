"""Checking a model on a target: each layer alone, and then the whole."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from kernelrig.cases.case import Case
from kernelrig.cases.recipes import AtHand
from kernelrig.diagnose.model.load import label
from kernelrig.diagnose.model.parts import is_tied, layer_case, whole_case
from kernelrig.diagnose.model.trace import Trace
from kernelrig.diagnose.model.whole import rejudged, shortest_failing_prefix
from kernelrig.errors import InputError, RigError
from kernelrig.judge.compare import largest_error
from kernelrig.judge.verdict import Judgement
from kernelrig.ops.evaluate import Values
from kernelrig.outcome import Outcome
from kernelrig.results.answer import answer_for, failure_files
from kernelrig.results.record import Result
from kernelrig.results.recorder import Recorder
from kernelrig.workers.crew import Crew

_NAMED_LAYERS = 5


class ModelCheck:
    """Of one model on one target."""

    def __init__(self, crew: Crew, trace: Trace, recorder: Recorder, strict: bool) -> None:
        self._crew, self._trace, self._recorder = crew, trace, recorder
        self._strict, self._clock = strict, time.monotonic()
        self._nodes = trace.model.graph.nodes
        self.layers: dict[int, Result] = {}
        self.whole: Result | None = None

    @property
    def first_wrong(self) -> int | None:
        return min((index for index, each in self.layers.items() if each.failed), default=None)

    def run(self, advance: Callable[[str], None]) -> None:
        for index, node in enumerate(self._nodes):
            if not is_tied(node):
                self._layer(index)
                advance(node.op)
        if (first := self.first_wrong) is not None:
            self._note(f"The first wrong layer is {label(first, self._nodes[first])}.")
        followed = self._whole()
        advance("the whole model")
        assert self.whole
        for index, node in enumerate(self._nodes):
            if is_tied(node):
                self._add(layer_case(self._trace, index), self._by_whole(index), None, index)
        if self.whole.failed and first is None:
            self._bisect(followed)
        elif self.whole.verdict == "skipped":
            self._note(f"The model was checked layer by layer only: {self.whole.explanation}.")

    def _note(self, text: str) -> None:
        self._recorder.note(self._crew.target.name, text)

    def _add(
        self, case: Case, judgement: Judgement, outcome: Outcome | None, index: int | None
    ) -> None:
        outputs = () if index is None else self._nodes[index].outputs
        name = outputs[0].name if outputs else None
        target = self._crew.target
        error = (
            0.0 if judgement.verdict == "exact" else largest_error(case, outcome, target.arithmetic)
        )
        begun, self._clock = self._clock, time.monotonic()
        answer = answer_for(target, case, judgement, outcome, self._strict, self._clock - begun)
        result = replace(answer.result, layer=index, tensor=name or None, error=error)
        result = self._recorder.add(answer._replace(result=result))
        if index is None:
            self.whole = result
        else:
            self.layers[index] = result

    def _checked(self, case: Case, index: int | None) -> tuple[Judgement, Outcome | None]:
        try:
            return self._crew.trial(AtHand(case))[:2]
        except InputError as error:
            return Judgement("unchecked", remark=str(error)), None
        except RigError as error:
            self._add(case, Judgement("error", remark=str(error)), None, index)
            raise

    def _gap(self, index: int) -> Judgement | None:
        if index in self._trace.gaps:
            return Judgement("unchecked", remark=self._trace.gaps[index])
        if not self._trace.steps[index]:
            return Judgement("unchecked", remark="no step reaches it: give more --steps")
        return None

    def _layer(self, index: int) -> None:
        case, gap = layer_case(self._trace, index), self._gap(index)
        self._add(case, *((gap, None) if gap else self._checked(case, index)), index)

    def _whole(self) -> Sequence[Values]:
        case = whole_case(self._trace)
        if self._trace.gaps:
            why = f"layer {min(self._trace.gaps)} has no reference"
            self._add(case, Judgement("unchecked", remark=why), None, None)
            return ()
        judgement, outcome = self._checked(case, None)
        followed: Sequence[Values] = ()
        verdicts = {each.verdict for each in self.layers.values()}
        only_close = "close" in verdicts and verdicts <= {"exact", "close", "skipped"}
        if outcome and judgement.verdict == "mismatch" and only_close:
            judgement, followed = rejudged(self._crew, self._trace, case, outcome, judgement)
        self._add(case, judgement, outcome, None)
        return followed

    def _by_whole(self, index: int) -> Judgement:
        assert self.whole
        why = "it shares a resource variable, so it runs only in the whole model"
        if self.whole.verdict != "exact":
            return Judgement("unchecked", remark=f"{why}, which is {self.whole.verdict}")
        return self._gap(index) or Judgement("exact", remark=why)

    def _bisect(self, followed: Sequence[Values]) -> None:
        lead = "No layer fails alone, but the whole model does"
        try:
            found = shortest_failing_prefix(self._crew, self._trace, followed)
        except (InputError, RigError) as error:
            self._note(f"{lead}. The search for where stopped: {error}")
            return
        if found is None:
            self._note(
                f"{lead}, and it passes once kernelrig has written it anew: suspect the file's "
                "metadata, such as an offline memory plan, or the alignment of its buffers."
            )
            return
        length, failure = found
        text = (
            f"{lead}. It first goes wrong at {label(length - 1, self._nodes[length - 1])}: the "
            f"first {length} layers together fail and the first {length - 1} pass. Suspect memory "
            "or state that layers share."
        )
        if folder := self._recorder.folder:
            files = failure_files(self._crew.target, failure.case, failure.outcome)
            kept = folder.keep_case(failure.case.id, files)
            text += f" That case is {kept}"
        self._note(text)

    def left_out(self) -> Iterator[str]:
        """What keeps the model from counting as checked."""
        assert self.whole
        missed = [
            f"{label(index, self._nodes[index])} is {result.verdict}: {result.explanation}"
            for index, result in sorted(self.layers.items())
            # A failure of the whole is the verdict on the layers that run only in it.
            if not result.compared and not (self.whole.failed and is_tied(self._nodes[index]))
        ]
        yield from missed[:_NAMED_LAYERS]
        if len(missed) > _NAMED_LAYERS:
            yield f"{len(missed) - _NAMED_LAYERS} more layers were not checked"
        if not missed and self.whole.verdict == "unchecked":
            yield f"the whole model is unchecked: {self.whole.explanation}"
