"""CUMSUM and ADD_N, which add any number of values that are quantised alike."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from kernelrig.choices.stream import Shape
from kernelrig.numerics import sums
from kernelrig.numerics.affine import centred, rescaled, stored
from kernelrig.ops import Arithmetic, Array, Choices, Draft, Inputs, Node, Operator, State, Tensor
from kernelrig.ops.elementwise.operands import Operands
from kernelrig.ops.elementwise.shapes import draw_shape
from kernelrig.ops.reduction.axes import draw_axes, draw_layout
from kernelrig.ops.reduction.total import term_patterns

_EXTRA_BITS = 19
_FITS = 1 << 31 - _EXTRA_BITS


def _exact(terms: Array) -> Array:
    """The total before each term of the last axis, and after the last."""
    return np.asarray(np.insert(terms, 0, 0, axis=-1).cumsum(-1))


def _running(terms: Array, node: Node, arithmetic: Arithmetic) -> Array:
    """A quantised total is requantised once, with 19 extra bits as in ADD if it has room."""
    source, output = node.input(0), node.output
    if source.type == "float32":
        return sums.running(terms, arithmetic)
    totals = _exact(centred(terms, source))
    extra = np.where((totals >= -_FITS) & (totals < _FITS), _EXTRA_BITS, 0)
    factor = np.ldexp(source.scale / output.scale, -extra)
    return stored(rescaled(totals << extra, factor, arithmetic), output)


def _scanned(
    options: Mapping[str, Any], inputs: Inputs, running: Callable[[Array], Array]
) -> Array:
    x, axis = inputs[0], inputs[1].item()
    direction = -1 if options.get("reverse") else 1
    totals = running(np.moveaxis(x, axis, -1)[..., ::direction])
    totals = totals[..., :-1] if options.get("exclusive") else totals[..., 1:]
    return np.moveaxis(totals[..., ::direction], -1, axis)


def cumsum(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """`exclusive` leaves each element out of its own total, and `reverse` starts from the end."""
    return [_scanned(node.options, inputs, lambda terms: _running(terms, node, arithmetic))]


def add_n(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    return [_running(np.stack(inputs, axis=-1), node, arithmetic)[..., -1]]


def _cumsum_bound(node: Node, inputs: Inputs, golden: Array) -> Array:
    return _scanned(node.options, inputs, sums.reordering)


def _add_n_bound(node: Node, inputs: Inputs, golden: Array) -> Array:
    return sums.reordering(np.stack(inputs, axis=-1))[..., -1]


def _draw_first(operands: Operands, dtype: str, shape: Shape, count: int) -> Tensor:
    quantisation = None
    if dtype == "int8":
        c = operands.choices
        zero_point = None if c.flag("offset", 35) else c.note("input_zero_point", 0)
        quantisation = operands.quantisation("input", dtype, zero_point=zero_point)
    return operands.input(
        "input", dtype, shape, term_patterns(dtype, count), quantisation=quantisation
    )


def _draw_cumsum(c: Choices) -> Draft:
    dtype = c.cycle("dtype", ("int8", "float32"))
    options = {name: c.cycle(name, (False, True)) for name in ("exclusive", "reverse")}
    layout = draw_layout(c, several=False)
    operands = Operands(c)
    x = _draw_first(operands, dtype, layout.shape, layout.count)
    axis = draw_axes(c, layout, several=False)
    inputs = [x, operands.sketch.operand("axes", axis)]
    result = operands.result(
        lambda real: _scanned(options, [real, np.array(layout.axes)], _exact), x
    )
    if dtype == "int8":
        steps = result / x.scale
        c.note("overflows", bool(steps.min() < -_FITS or steps.max() >= _FITS))
    return operands.sketch.one_node("CUMSUM", inputs, operands.output(dtype, result), **options)


def _draw_add_n(c: Choices) -> Draft:
    dtype = c.cycle("dtype", ("int8", "float32"))
    count, shape = c.integer("inputs", 2, 5), draw_shape(c)
    operands = Operands(c)
    first = _draw_first(operands, dtype, shape, count)
    terms = [first] + [
        operands.input(f"input_{i}", dtype, shape, quantisation=first.quantisation)
        for i in range(1, count)
    ]
    result = operands.result(lambda *reals: sum(reals[1:], reals[0]), *terms)
    return operands.sketch.one_node("ADD_N", terms, operands.output(dtype, result))


_SETTINGS = ("rounding", "subnormals")
CUMSUM = Operator("CUMSUM", _draw_cumsum, cumsum, settings=_SETTINGS, bound=_cumsum_bound)
ADD_N = Operator("ADD_N", _draw_add_n, add_n, settings=_SETTINGS, bound=_add_n_bound)
