"""Scaling a layer's weights into FP16's range, by a factor that its stage then undoes."""

from typing import NamedTuple

import numpy as np

from mo.ir import Array
from mo.target.fp16 import weight_shifts
from vpu.compiler.constants import to_fp16


class Scaled(NamedTuple):
    """The layer is (weights * x + bias) * scale."""

    weights: Array
    bias: Array | None
    scale: Array | None


def scale_weights(weights: Array, bias: Array | None, boost: int = 1) -> Scaled:
    """`boost` multiplies the sum before the scale does, as the NCE's leaky ReLU has it."""
    shift = weight_shifts(weights.reshape(len(weights), -1), bias, boost)
    if boost == 1 and not shift.any():
        return Scaled(weights, bias, None)
    scale = to_fp16(np.exp2(-shift) / boost).astype(np.float64)
    # Taken from the rounded scale, so that a slope such as 0.1 leaves no gain error.
    factor = 1 / (scale * boost)
    per_channel = np.expand_dims(factor.astype(np.float32), tuple(range(1, weights.ndim)))
    return Scaled(weights * per_channel, None if bias is None else bias * factor, scale)
