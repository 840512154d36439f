"""Ops that scale elements by a statistic of their neighbours."""

from typing import Literal

import numpy as np

from mo.errors import InvalidOp
from mo.ir import Array, Op, TensorType, Value
from mo.ir.shapes import axes_of, require_float, require_rank

__all__ = ["GRN", "LRN", "MVN", "NormalizeL2"]


class OverAxes(Op):
    """An op on floats whose second operand lists axes."""

    def infer(self, x: Value, axes: Value) -> TensorType:
        require_float(x)
        if axes.known is not None:
            axes_of(axes.ints(), x.rank)
        return x.type


class MVN(OverAxes, opset=6):
    """Subtract the mean, and perhaps divide by the standard deviation."""

    eps: float
    normalize_variance: bool = True
    eps_mode: Literal["inside_sqrt", "outside_sqrt"] = "inside_sqrt"

    def evaluate(self, x: Array, axes: Array) -> Array:
        if not x.size:
            return x
        centred: Array = x - x.mean(tuple(axes.flat), keepdims=True)
        if not self.normalize_variance:
            return centred
        variance = np.square(centred).mean(tuple(axes.flat), keepdims=True)
        if self.eps_mode == "inside_sqrt":
            return np.asarray(centred / np.sqrt(variance + self.eps))
        return np.asarray(centred / (np.sqrt(variance) + self.eps))


class NormalizeL2(OverAxes, opset=1):
    """Divide by the root of the sum of squares, which `eps` is added to or bounds from below."""

    eps: float
    eps_mode: Literal["add", "max"]

    def evaluate(self, x: Array, axes: Array) -> Array:
        if not axes.size:
            return x != 0  # type: ignore[no-any-return]  # each element is divided by itself
        squares = np.square(x).sum(tuple(axes.flat), keepdims=True)
        guard = np.add if self.eps_mode == "add" else np.maximum
        return np.asarray(x / np.sqrt(guard(squares, self.eps)))


class LRN(OverAxes, opset=1):
    """x / (bias + alpha * mean of the squares in a centred window) ** beta"""

    alpha: float
    beta: float
    bias: float
    size: int

    def infer(self, x: Value, axes: Value) -> TensorType:
        if self.size < 1:
            raise InvalidOp(f"the size must be positive, not {self.size}")
        return super().infer(x, axes)

    def evaluate(self, x: Array, axes: Array) -> Array:
        sums = np.square(x)
        for axis in axes.flat:
            lines = np.moveaxis(sums, axis, 0)
            total = lines.copy()
            for offset in range(1, min((self.size + 1) // 2, len(lines))):
                total[offset:] += lines[:-offset]
                total[:-offset] += lines[offset:]
            sums = np.moveaxis(total, 0, axis)
        return np.asarray(x / (self.bias + self.alpha / self.size**axes.size * sums) ** self.beta)


class GRN(Op, opset=1):
    """Divide by the root of `bias` plus the sum of squares over the channels."""

    bias: float

    def infer(self, x: Value) -> TensorType:
        require_rank("the input", x, 2, 3, 4)
        return x.type

    def evaluate(self, x: Array) -> Array:
        return np.asarray(x / np.sqrt(np.square(x).sum(1, keepdims=True) + self.bias))
