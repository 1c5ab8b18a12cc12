"""SignalFilterBankSpectralSubtraction: takes a running estimate of the noise off each channel."""

import numpy as np

from kernelrig.numerics.fixed import wide
from kernelrig.ops import Arithmetic, Array, Choices, Draft, Inputs, Node, Operator, State, Tensor
from kernelrig.ops.signal.sizes import WORD, length, unsigned_input
from kernelrig.ops.stateful_sketch import StatefulSketch

_NAME = "SignalFilterBankSpectralSubtraction"


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """Gives the signal less the noise, but at least `min_signal_remaining` of it; and the noise.

    Odd channels use the alternate smoothing. Every shift rounds down, and is kept to 32 bits.
    """
    options = node.options
    x = wide(inputs[0])
    odd = np.arange(x.size) % 2 == 1
    new, old = (
        np.where(odd, options[f"alternate_{name}"], options[name])
        for name in ("smoothing", "one_minus_smoothing")
    )
    bits = options["spectral_subtraction_bits"]
    signal = x << options["smoothing_bits"] & WORD
    noise = (signal * new + state.get("noise", wide(0)) * old) >> bits & WORD
    capped = np.minimum(noise, signal)
    state["noise"] = capped if options["clamping"] else noise
    floor = x * options["min_signal_remaining"] >> bits & WORD
    remaining = np.maximum((signal - capped) >> options["smoothing_bits"], floor)
    return [remaining.astype(np.uint32), state["noise"].astype(np.uint32)]


def draw(c: Choices) -> Draft:
    c.note("dtype", "uint32")
    options: dict[str, int] = {"clamping": c.cycle("clamping", (False, True))}
    count = options["num_channels"] = length(c, "num_channels", 12, 260)
    bits = options["spectral_subtraction_bits"] = c.pick("subtraction_bits", (14, 14, 8, 15))
    one = 1 << bits
    for prefix in ("", "alternate_"):
        smoothing = c.between(f"{prefix}smoothing", 0, one, (one // 40, one // 16, one // 2))
        options |= {
            f"{prefix}smoothing": smoothing,
            f"{prefix}one_minus_smoothing": one - smoothing,
        }
    options["min_signal_remaining"] = c.between("min_signal_remaining", 0, one // 2, (one // 20,))
    shift = options["smoothing_bits"] = c.between("smoothing_bits", 0, 12, (10,))
    series = StatefulSketch(c, 5, enough=2)
    x = unsigned_input(c, series, series.invokes, "input", 32 - shift, count)
    outputs = Tensor("uint32", (count,)), Tensor("uint32", (count,))
    return series.draft([Node(_NAME, (x,), outputs, options)], outputs)


SPECTRAL_SUBTRACTION = Operator(_NAME, draw, reference)
