"""Ops that make a tensor from a few numbers."""

import math

import numpy as np

from mo.errors import InvalidOp
from mo.ir import Array, DType, Op, TensorType, Value
from mo.ir.shapes import axis_of, require_rank, same_dtype


class Range(Op, opset=4):
    """start, start + step and so on, short of stop."""

    output_type: DType

    def infer(self, start: Value, stop: Value, step: Value) -> TensorType:
        for bound in (start, stop, step):
            require_rank("each bound", bound, 0)
        if start.known is None or stop.known is None or step.known is None:
            return TensorType(self.output_type, (None,))
        return TensorType(self.output_type, (self._plan(start.known, stop.known, step.known)[2],))

    def evaluate(self, start: Array, stop: Array, step: Array) -> Array:
        first, stride, count = self._plan(start, stop, step)
        return first + stride * np.arange(count)

    def _plan(self, *bounds: Array) -> tuple[float, float, int]:
        """The first element, the stride and the count."""
        start, stop, step = (bound.item() for bound in bounds)
        if not all(map(math.isfinite, (start, stop, step))):
            raise InvalidOp(f"the range from {start} to {stop} by {step} is not finite")
        if self.output_type.is_integer:
            start, stop, step = int(start), int(stop), int(step)
        if step == 0:
            raise InvalidOp("the step is 0")
        if self.output_type.is_integer:
            return start, step, max(-((start - stop) // step), 0)
        return start, step, max(math.ceil((stop - start) / step), 0)


class OneHot(Op, opset=1):
    """An index outside 0 to depth - 1 gives a row that is off throughout."""

    widens = False

    axis: int

    def infer(self, indices: Value, depth: Value, on: Value, off: Value) -> TensorType:
        if not indices.dtype.is_integer or not depth.dtype.is_integer:
            raise InvalidOp("the indices and the depth must be integers")
        for scalar in (depth, on, off):
            require_rank("the depth and each value", scalar, 0)
        along = axis_of(self.axis, indices.rank + 1)
        shape = indices.shape[:along] + depth.elements() + indices.shape[along:]
        return TensorType(same_dtype(on, off), shape)

    def evaluate(self, indices: Array, depth: Array, on: Array, off: Array) -> Array:
        is_hot = indices[..., None] == np.arange(depth.item())
        return np.where(np.moveaxis(is_hot, -1, self.axis), on, off)
