"""Where LiteRT, the desktop runtime, parts from TFLM's arithmetic."""

from kernelrig.cases.case import Case
from kernelrig.errors import InputError, RigError
from kernelrig.judge.compare import largest_error
from kernelrig.judge.decide import judge
from kernelrig.judge.verdict import Judgement
from kernelrig.model_check.files.load import label
from kernelrig.model_check.layers.litert import litert, on_litert
from kernelrig.model_check.layers.parts import layer_case, separable, whole_case
from kernelrig.model_check.layers.trace import Trace
from kernelrig.numerics import Arithmetic
from kernelrig.results.explanation import explain
from kernelrig.targets.target import Device

_LEAD = "LiteRT's default kernels"


def _judged(device: Device, case: Case) -> Judgement:
    return judge(case, on_litert(device, case), Arithmetic())


def against_desktop(trace: Trace) -> str:
    try:
        with litert("default") as device:
            return f"{_layers(device, trace)} {_output(device, trace)}"
    except (RigError, InputError) as error:
        return f"{_LEAD} could not be compared: {error}"


def _layers(device: Device, trace: Trace) -> str:
    nodes = trace.model.graph.nodes
    judged = {
        index: _judged(device, layer_case(trace, index)).verdict for index in separable(trace)
    }
    differing = [index for index, each in judged.items() if each in ("mismatch", "close")]
    compared = len(differing) + sum(each == "exact" for each in judged.values())
    rest = f" ({len(nodes) - compared} more could not be compared)" * (compared < len(nodes))
    if not differing:
        return f"{_LEAD} give TFLM's results on {compared} layers{rest}."
    first = differing[0]
    return (
        f"{_LEAD} first part from TFLM's arithmetic at {label(first, nodes[first])}, "
        f"{_amount(device, layer_case(trace, first))}; they differ on {len(differing)} of "
        f"{compared} layers{rest}."
    )


def _output(device: Device, trace: Trace) -> str:
    if trace.gaps:
        return "The model's output has no reference."
    judgement = _judged(device, whole_case(trace))
    if judgement.verdict == "exact":
        return "On this input, the model's output is the same."
    if judgement.verdict in ("mismatch", "close"):
        amount = _amount(device, whole_case(trace))
        return f"On this input, the model's output differs {amount}."
    return f"LiteRT cannot run the whole model: {explain(judgement).splitlines()[0]}"


def _amount(device: Device, case: Case) -> str:
    error = largest_error(case, on_litert(device, case), Arithmetic())
    if error is None:
        return "by no finite amount"
    unit = f" step{'s' * (error != 1)}" if case.graph.outputs[0].quantisation else ""
    return f"by up to {error:g}{unit}"
