"""SignalRfft and SignalIrfft. A spectrum's last axis holds real and imaginary parts in turn."""

import math

import numpy as np

from kernelrig.choices.values import FINITE_PATTERNS
from kernelrig.numerics import fft, floats
from kernelrig.numerics.fixed import wide
from kernelrig.ops import (
    Arithmetic,
    Array,
    Choices,
    Draft,
    Inputs,
    Node,
    Operator,
    Sketch,
    State,
    Tensor,
)
from kernelrig.ops.limits import check_size
from kernelrig.ops.operator import Reference
from kernelrig.ops.signal.sizes import outer_shape
from kernelrig.tflite.graph import TYPES

_DTYPES = ("int16", "float32", "int32")
_LENGTHS = {
    "power_of_two": (4, 8, 16, 16, 32, 32, 64, 64, 128),
    "mixed": (6, 10, 12, 18, 20, 24, 30, 36, 40, 48, 50, 60, 80, 90),
    "long": (256, 320, 400, 480, 512, 512, 1024),
}
_KINDS = (*("power_of_two",) * 26, *("mixed",) * 20, *("long",) * 3)
_GENERIC = (2, 14, 22, 28, 42)


def forward(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """Pads with zeros. Integers are divided by `fft_length`, rounded as numerics.fft says."""
    (x,) = inputs
    shape = *x.shape[:-1], node.options["fft_length"]
    check_size("the transform", shape)
    padded = np.zeros(shape, x.dtype)
    padded[..., : x.shape[-1]] = x
    return [fft.real_forward(padded, arithmetic)]


def inverse(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """Divides by `fft_length`: integers stage by stage, and floats once at the end."""
    length = node.options["fft_length"]
    signal = fft.real_inverse(inputs[0][..., : length + 2], arithmetic)
    if signal.dtype == np.float32:
        signal = floats.divide(signal, np.array(length), arithmetic)
    return [signal]


def bound(node: Node, inputs: Inputs, golden: Array) -> Array:
    """For a build that fuses multiply-adds, which C leaves it free to do in more than one way.

    A stage of radix p puts a term through at most p + 6 roundings, those of its constants
    included, and the real-to-complex step counts as a stage of radix 2. That step reads each
    value twice, and the inverse counts each bin twice; so an error is within
    2 * sqrt(2) * roundings * 2**-24 * sum(|input|), for the golden and the device each.
    """
    length = node.options["fft_length"]
    roundings = sum(radix + 6 for radix in (2, *fft.radices(length // 2)))
    total = np.abs(inputs[0].astype(np.float64)).sum(axis=-1, keepdims=True)
    error = 4 * math.sqrt(2) * roundings * (2.0**-24 * total + 2.0**-149 * length)
    return np.broadcast_to(error / (length if node.op == "SignalIrfft" else 1), golden.shape)


def _draw(c: Choices, op: str) -> Draft:
    dtype = c.cycle("dtype", _DTYPES)
    # A fact and no choice: TFLM crashes on these, so pairs that were met there would be untested.
    if c.note("generic_radix", (c.stream / "generic_radix").below(50) == 0):
        length = c.note("fft_length", _GENERIC[(c.stream / "generic").below(len(_GENERIC))])
    else:
        length = c.pick("fft_length", _LENGTHS[c.pick("length_kind", _KINDS)])
    outer = outer_shape(c) if length <= 40 else (c.size("channels", 1, 2),)
    if op == "SignalIrfft":
        sizes = length + 2, length
    else:
        sizes = length - c.between("zero_padding", 0, length // 2, (0, 0, 0, 1)), length + 2
    sketch = Sketch(c)
    patterns = FINITE_PATTERNS if dtype == "float32" else ("uniform",) * 4 + ("rails", "high")
    steps = sketch.values("input", dtype, (*outer, sizes[0]), patterns)
    if dtype == "int32":
        # From half scale on, sums overflow int32, which C leaves undefined.
        steps = [(wide(x) * 7 >> 4).astype(np.int32) for x in steps]
    x, output = sketch.feed(dtype, steps), Tensor(dtype, (*outer, sizes[1]))
    return sketch.one_node(op, [x], output, T=TYPES.index(dtype), fft_length=length)


def _operator(name: str, reference: Reference) -> Operator:
    return Operator(
        name, lambda c: _draw(c, name), reference, settings=("subnormals",), bound=bound
    )


RFFT = _operator("SignalRfft", forward)
IRFFT = _operator("SignalIrfft", inverse)
