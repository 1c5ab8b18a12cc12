"""Cases of a pooling operator."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from kernelrig.choices.stream import Shape, Stream
from kernelrig.choices.values import RARE_PATTERNS, integers, values
from kernelrig.numerics import fixed
from kernelrig.ops import Arithmetic, Array, Choices, Draft, Node, Quantisation, Sketch, Tensor
from kernelrig.ops.linear import sizes
from kernelrig.ops.linear.draw import note_clamps
from kernelrig.ops.linear.float_values import fitted, float_inputs, mostly_cut, times
from kernelrig.ops.linear.layer import UPPER_LIMITS, USUAL_ACTIVATIONS, activation_option, rectifies
from kernelrig.ops.linear.scales import single
from kernelrig.ops.operator import Reference
from kernelrig.tflite.graph import limits

_FORMS = sizes.FORMS | {
    "1x1": sizes.WindowFamily(1, (1, 1), (1, 1)),
    "2x2": sizes.WindowFamily(7, (2, 2), (2, 2)),
    "global": sizes.WindowFamily(4, (1, 8), (1, 8), covers_image=True),
    # More than 256 int8 values near a rail overflow a sum of 16 bits.
    "huge": sizes.WindowFamily(4, (17, 19), (17, 19), height=(17, 19), width=(17, 20)),
}
_PATTERNS = ("bands", "bands", "bands", "uniform", "one_rail")

Pool = Callable[[Array], Array]
"""The operator without its activation."""


def draw_pool(op: str, reference: Reference, dtypes: Sequence[str], c: Choices) -> Draft:
    dtype = c.cycle("dtype", dtypes)
    site = sizes.draw_site(c, dtype, _FORMS)
    window = site.window
    out_size = sizes.note_output(c, window.positions)
    taps = c.note("terms", math.prod(map(min, window.kernel, window.image)))
    most = site.most_channels(site.pixels, 9)
    channels = sizes.draw_in_channels(c, site, sizes.fewest(c, site.positions), most)
    shape, out_shape = ((site.batch, *size, channels) for size in (window.image, out_size))
    sizes.afford_sums(c, dtype, math.prod(out_shape), math.prod(window.kernel))
    options = window.options(dilated=False)
    options |= {"filter_height": window.rows.kernel, "filter_width": window.columns.kernel}

    def pool(x: Array) -> Array:
        with np.errstate(all="ignore"):
            node = Node(op, (), (Tensor(dtype, out_shape),), options)
            return reference(node, [x], {}, Arithmetic())[0]

    activation = c.pick("activation", USUAL_ACTIVATIONS)
    invokes = c.pick("invokes", (1, 1, 1, 1, 1, 1, 1, 2))
    sketch = Sketch(c, invokes)
    if dtype == "float32":
        steps, quantisation = _floats(c, sketch, shape, pool, activation), None
    else:
        patterns = ("bands", "one_rail") if taps > 24 else _PATTERNS
        pattern = c.pick("input_values", patterns, RARE_PATTERNS)
        steps = [_integers(c.stream / "input" / i, pattern, dtype, shape) for i in range(invokes)]
        if dtype == "int16" and mostly_cut(pool(steps[0]), activation):
            steps = [~x for x in steps]
        results = fixed.wide(pool(steps[0]))
        quantisation = _quantisation(c, dtype, results, activation)
        note_clamps(c, results, activation, Tensor(dtype, out_shape, quantisation))
    x, output = sketch.feed(dtype, steps, quantisation), Tensor(dtype, out_shape, quantisation)
    return sketch.one_node(op, [x], output, **options, **activation_option(activation))


def _floats(c: Choices, sketch: Sketch, shape: Shape, pool: Pool, activation: str) -> list[Array]:
    # Without a level for each channel, the greatest in a large window is much the same in all.
    gains = 1 + (c.stream / "gains").fractions(shape[-1:]) / 2
    steps = [times(x, gains) for x in float_inputs(c, sketch, shape)]
    if not pool(steps[0]).any():
        # Squares of the tiniest values are zero. Those of these are subnormal.
        steps = [times(x, np.ldexp(1.0, 58)) for x in steps]
    if c.flag("negative", 0 if rectifies(activation) else 15):
        steps = [-np.abs(x) for x in steps]
    if mostly_cut(pool(steps[0]), activation):
        steps = [-x for x in steps]
    results = pool(steps[0])
    return [fitted(x, results, activation) for x in steps]


def _integers(stream: Stream, pattern: str, dtype: str, shape: Shape) -> Array:
    """In `bands` and `one_rail`, each channel of each image keeps near a level of its own."""
    low, high = limits(dtype)
    levels = (shape[0], 1, 1, shape[3])
    if pattern in ("uniform", *RARE_PATTERNS):
        return values(stream, pattern, dtype, shape)
    if pattern == "one_rail":
        near = integers(stream, "high", low, high, shape) - (stream / "gap").integers(0, 3, levels)
        return np.where((stream / "rail").integers(0, 1, levels), near, ~near).astype(dtype)
    centres = (stream / "centre").integers(low * 3 // 4, high * 3 // 4, levels)
    return (centres + stream.integers(low // 4, high // 4, shape)).astype(dtype)


def _quantisation(c: Choices, dtype: str, results: Array, activation: str) -> Quantisation:
    """Leaves about half of the results, or more, within the activation's range."""
    low, high = limits(dtype)
    ordered = np.sort(results, axis=None)
    if dtype == "int16":
        zero_point = c.note("input_zero_point", 0)
    else:
        most = max(low, int(ordered[ordered.size // 2]) - 1) if rectifies(activation) else high
        zero_point = c.between("input_zero_point", low, most, (low, -1, 0, 1))
    scale = 0.0625
    if top := UPPER_LIMITS.get(activation):
        distances = np.sort(np.abs(ordered - zero_point))
        middle = int(distances[distances.size // 2]) + 1
        quarters = c.between("limit_quarters", 4 * middle, 4 * int(distances[-1]) + 16)
        scale = float(single(4 * top / quarters))
    return Quantisation((scale,), (zero_point,))
