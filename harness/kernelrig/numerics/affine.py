"""Between a quantised tensor's stored values and the signed steps that kernels compute with."""

import numpy as np
from numpy.typing import ArrayLike

from kernelrig.numerics.arithmetic import Arithmetic
from kernelrig.numerics.fixed import quantise_multiplier, requantise, wide
from kernelrig.tflite import Array, Tensor
from kernelrig.tflite.graph import limits


def centred(x: Array, tensor: Tensor) -> Array:
    return wide(wide(x) - tensor.zero_point)


def rescaled(steps: Array, factor: ArrayLike, arithmetic: Arithmetic) -> Array:
    """Times a real factor that is first rounded to a multiplier."""
    return requantise(steps, quantise_multiplier(factor), arithmetic)


def stored(steps: Array, tensor: Tensor) -> Array:
    """With the zero point added, and saturated to the tensor's type."""
    return np.asarray(np.clip(steps + tensor.zero_point, *limits(tensor.type)), tensor.type)


def scale_step(real: float, arithmetic: Arithmetic) -> float:
    """A step in working out a factor from scales that older TFLM takes in float32."""
    return float(np.float32(real)) if "float32-scale-product" in arithmetic else real


def scale_ratio(above: float, below: float, arithmetic: Arithmetic) -> float:
    """Three such steps: either side, which may be a product, and their quotient."""
    return scale_step(scale_step(above, arithmetic) / scale_step(below, arithmetic), arithmetic)
