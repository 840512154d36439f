"""Quantisation that keeps a tensor's type."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from mo.errors import InvalidOp
from mo.ir import Array, Op, TensorType, Value
from mo.ir.shapes import broadcast, data_dtype

__all__ = ["FakeQuantize"]


class FakeQuantize(Op, opset=1):
    """Snap to one of `levels` steps of the input range, and map that to the output range."""

    elementwise = True
    implied: ClassVar[Mapping[str, str]] = {"auto_broadcast": "numpy"}

    levels: int

    def infer(
        self, x: Value, low: Value, high: Value, out_low: Value, out_high: Value
    ) -> TensorType:
        if self.levels < 2:
            raise InvalidOp(f"there must be at least 2 levels, not {self.levels}")
        operands = x, low, high, out_low, out_high
        return TensorType(data_dtype(*operands), broadcast(*(v.shape for v in operands)))

    def evaluate(self, x: Array, low: Array, high: Array, out_low: Array, out_high: Array) -> Array:
        steps = self.levels - 1
        snapped = np.rint((x - low) / (high - low) * steps) / steps * (out_high - out_low) + out_low
        bounded = np.where(x > np.maximum(low, high), out_high, snapped)
        return np.where(x <= np.minimum(low, high), out_low, bounded)
