"""The error function on arrays, which numpy lacks: a short Taylor series about a tabled point."""

import functools
import math
from typing import Any

import numpy as np

from mo.ir import Array

_POINTS_PER_UNIT = 1024
_SATURATED = 6  # from here on, erf rounds to 1 even in float64


def erf(x: Array) -> Array:
    """Within two units in the last place, for float32 and float64."""
    table = _coefficients(x.dtype)
    scaled = np.minimum(np.abs(x), _SATURATED) * _POINTS_PER_UNIT
    nearest = np.rint(scaled)
    offset = scaled - nearest  # NaN stays in here, whichever point it is given
    point = nearest.astype(np.intp)
    result = table[-1].take(point, mode="clip")
    for row in table[-2::-1]:
        result *= offset
        result += row.take(point, mode="clip")
    return np.asarray(np.copysign(result, x))


@functools.cache
def _coefficients(dtype: np.dtype[Any]) -> Array:
    """Row n holds the nth Taylor coefficient at each point, in units of the points' spacing."""
    points = np.arange(_SATURATED * _POINTS_PER_UNIT + 1) / _POINTS_PER_UNIT
    rows = [np.array([math.erf(point) for point in points])]
    # The derivatives of the Gaussian follow the recurrence of Hermite's polynomials.
    previous, derivative = np.zeros_like(points), 2 / math.sqrt(math.pi) * np.exp(-(points**2))
    for n in range(1, 6 if dtype == np.float64 else 3):
        rows.append(derivative / (math.factorial(n) * _POINTS_PER_UNIT**n))
        previous, derivative = derivative, -2 * (points * derivative + (n - 1) * previous)
    return np.array(rows, dtype)
