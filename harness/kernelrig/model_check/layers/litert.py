"""Running a case on LiteRT, the desktop runtime."""

import contextlib
from dataclasses import replace

from kernelrig.cases.case import Case
from kernelrig.outcome import Outcome
from kernelrig.targets.load import load_target
from kernelrig.targets.target import Device
from kernelrig.tflite.read import has_identifier
from kernelrig.tflite.rewriting import substituted


def litert(kernels: str) -> contextlib.closing[Device]:
    target = load_target("litert").model_copy(update={"kernels": kernels})
    return contextlib.closing(target.start())


def on_litert(device: Device, case: Case) -> Outcome:
    """The model is written anew if it has a flaw that TFLM ignores and LiteRT refuses.

    Old converters gave a bias its weights' axis, and some tools leave the identifier out.
    """
    new = {
        tensor: replace(tensor, quantisation=replace(tensor.quantisation, axis=0))
        for tensor in case.graph.tensors
        if tensor.quantisation and tensor.quantisation.axis and len(tensor.shape) == 1
    }
    if new or not has_identifier(case.model):
        draft = replace(case.draft, graph=substituted(case.graph, new))
        case = replace(case, draft=draft, stored_model=None)
    (outcome,) = device.run([case])
    return outcome
