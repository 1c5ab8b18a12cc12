"""Drawing an arithmetic operator's inputs, and an output quantisation that suits its results."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from kernelrig.choices.stream import Shape
from kernelrig.numerics.affine import centred
from kernelrig.numerics.fixed import clamped, wide
from kernelrig.numerics.fused import ACTIVATIONS, activation_range
from kernelrig.ops import Array, Choices, Quantisation, Sketch, Tensor
from kernelrig.ops.elementwise.shapes import draw_pair
from kernelrig.tflite.graph import limits, storage, type_of

QUANTISED = ("int8", "int16", "uint8")
_RANGES = {name: activation_range(i, Tensor("float32", ())) for i, name in enumerate(ACTIVATIONS)}
Adjust = Callable[[Array], Array]


def spread(dtype: str) -> tuple[str, ...]:
    """The patterns whose values lie on both sides of zero, and not all next to it."""
    if dtype == "float32":
        return ("uniform", "uniform", "wide", "wide", "whole", "special")
    return ("uniform", "uniform", "uniform", "uniform", "small", "rails")


class Operands:
    """A sketch that remembers its inputs' values.

    The choice `scales` makes all scales powers of two, so that ties abound, or any float32, or on
    top of that puts one result on a rounding boundary, where a multiplier's last bits decide.
    """

    def __init__(self, c: Choices) -> None:
        self.choices = c
        self.sketch = Sketch(c)
        self._values: dict[Tensor, Array] = {}

    @functools.cached_property
    def _scales(self) -> str:
        return self.choices.pick("scales", ("power_of_two", "any", "boundary"))

    def quantisation(
        self, name: str, dtype: str, reach: tuple[int, int] = (-3, 4), zero_point: int | None = None
    ) -> Quantisation:
        """Half the type's range spans up to 2**`<name>_exponent`, which is within `reach`."""
        exponent = self.choices.between(f"{name}_exponent", *reach, edges=(1, 2, 3))
        mantissa = 1 << 24
        if self._scales != "power_of_two":
            mantissa -= (self.choices.stream / name / "scale").below(1 << 23)
        if zero_point is None:
            zero_point = 0 if dtype == "int32" else self.sketch.zero_point(name, dtype)
        scale = math.ldexp(mantissa, exponent - 23 - 8 * storage(dtype).itemsize)
        return Quantisation((scale,), (zero_point,))

    def values(self, name: str, dtype: str, shape: Shape, patterns: Sequence[str] = ()) -> Array:
        """With a last axis for the invokes, which leaves broadcasting as it is."""
        return np.stack(self.sketch.values(name, dtype, shape, patterns), axis=-1)

    def input(
        self,
        name: str,
        dtype: str,
        shape: Shape,
        patterns: Sequence[str] = (),
        *,
        reach: tuple[int, int] = (-3, 4),
        quantisation: Quantisation | None = None,
        adjust: Adjust | None = None,
    ) -> Tensor:
        """`small` values lie about the zero point. `adjust` sees values less the zero point."""
        if dtype in QUANTISED and not quantisation:
            quantisation = self.quantisation(name, dtype, reach)
        values = self.values(name, dtype, shape, patterns)
        if quantisation:
            (zero_point,) = quantisation.zero_points
            if self.choices.params[f"{name}_values"] == "small":
                values = clamped(wide(values) + zero_point, *limits(dtype))
            if adjust:
                values = adjust(wide(values) - zero_point) + zero_point
        elif adjust:
            with np.errstate(all="ignore"):
                values = adjust(values).astype(dtype)
        return self.feed(name, values.astype(dtype), quantisation)

    def feed(self, name: str, values: Array, quantisation: Quantisation | None = None) -> Tensor:
        """`values` has a last axis for the invokes. Any input but the first may be a constant."""
        steps = [values[..., step].copy() for step in range(values.shape[-1])]
        if self._values and self.choices.flag(f"constant_{name}", 25):
            tensor = Tensor(type_of(values.dtype), steps[0].shape, quantisation, steps[0])
            values = values[..., :1]
        else:
            tensor = self.sketch.feed(type_of(values.dtype), steps, quantisation)
        self._values[tensor] = values
        return tensor

    def pair(
        self, dtype: str, adjust: Adjust | None = None, adjust_other: Adjust | None = None
    ) -> tuple[Tensor, Tensor]:
        """The inputs `input` and `other`, which broadcast."""
        first, second = draw_pair(self.choices)
        a = self.input("input", dtype, first, adjust=adjust)
        same = dtype in QUANTISED and self.choices.flag("same_quantisation", 15)
        shared = a.quantisation if same else None
        return a, self.input("other", dtype, second, quantisation=shared, adjust=adjust_other)

    def steps(self, tensor: Tensor) -> Array:
        """An integer input less its zero point, with a last axis for the invokes."""
        return centred(self._values[tensor], tensor)

    def result(self, function: Callable[..., Array], *tensors: Tensor) -> Array:
        """`function` of the inputs' real values, with a last axis for the invokes."""
        with np.errstate(all="ignore"):
            reals = [
                self.steps(t) * t.scale if t.quantisation else self._values[t].astype(np.float64)
                for t in tensors
            ]
            return np.asarray(function(*reals))

    def activation(self, result: Array) -> int:
        """The code of a fused activation that lets a good part of `result` through."""
        passed = {
            name: np.count_nonzero((result >= low) & (result <= high))
            for name, (low, high) in _RANGES.items()
        }
        # TFLM refuses a limit that is more than 2**31 steps of the output from zero.
        fitting = ACTIVATIONS if np.any(np.abs(result) > 2**-10) else ACTIVATIONS[:2]
        useful = [name for name in fitting if passed[name] > passed["none"] // 3 or result.size < 3]
        name = self.choices.pick("activation", ["none", *useful])
        self.choices.note("clamps", bool(passed[name] < passed["none"]))
        return ACTIVATIONS.index(name)

    def output(self, dtype: str, result: Array, finest: float | None = None) -> Tensor:
        """A tensor for `result`. If the inputs are quantised, its scale is `finest` or more."""
        scales = [tensor.scale for tensor in self._values if tensor.quantisation]
        if not scales:
            return Tensor(dtype, result.shape[:-1])
        ordered = np.sort(result, axis=None)
        zero_point = self._output_zero_point(dtype, float(ordered[ordered.size // 2]))
        scale = max(self._fitted_scale(dtype, ordered, zero_point), finest or min(scales) / 16)
        if self._scales == "power_of_two":
            scale = math.ldexp(1, math.frexp(scale)[1])
        elif self._scales == "boundary":
            chosen = abs(float(ordered[ordered.size * 3 // 4]))
            if chosen >= 2 * scale:
                scale = chosen / (chosen // scale + 0.5)
        quantisation = Quantisation((float(np.float32(scale)),), (zero_point,))
        return Tensor(dtype, result.shape[:-1], quantisation)

    def output_like(self, x: Tensor, result: Array, percent: int = 25) -> Tensor:
        """As `output`, or by the choice `rescales` quantised as `x` is."""
        if x.quantisation and not self.choices.flag("rescales", 100 - percent):
            return Tensor(x.type, result.shape[:-1], x.quantisation)
        return self.output(x.type, result)

    def _output_zero_point(self, dtype: str, median: float) -> int:
        """Leaves a quarter of the range, at least, on the side where most results are."""
        if dtype not in ("int8", "uint8"):
            return self.choices.note("output_zero_point", 0)
        low, high = limits(dtype)
        low, high = (low + 64, high) if median < 0 else (low, high - 64)
        return self.choices.between("output_zero_point", low, high, edges=(0, 0, 1, -1))

    def _fitted_scale(self, dtype: str, ordered: Array, zero_point: int) -> float:
        low, high = limits(dtype)
        least, most = float(ordered[0]), float(ordered[-1])
        if self.choices.flag("saturates", 30):
            cut = ordered.size // 6
            least, most = min(ordered[cut], least / 2), max(ordered[-1 - cut], most / 2)
        quarter = (high - low) / 4
        return max(most / max(high - zero_point, quarter), -least / max(zero_point - low, quarter))


def within(limit: int) -> Adjust:
    """Folds integers to less than `limit` in size, since C leaves signed overflow undefined."""
    return lambda x: np.fmod(x, limit)


def without_nan(x: Array) -> Array:
    """For the operators whose result with a NaN depends on the order of their comparisons."""
    return np.where(np.isnan(x), x.dtype.type(0), x)
