"""Ops that pick elements by position."""

import numpy as np

from mo.errors import InvalidOp
from mo.ir import Array, Op, TensorType, Value
from mo.ir.shapes import axes_of, axis_of, same_dim

OPEN_END = 2**63 - 1  # and its negative, for a slice that runs backwards to the start


class Slice(Op, opset=8):
    """Python's slicing, on the given axes."""

    moves = 1

    def infer(self, x: Value, start: Value, stop: Value, step: Value, axes: Value) -> TensorType:
        same_dim("the lengths of the bounds", *(v.type.size for v in (start, stop, step, axes)))
        if axes.known is None:
            return TensorType(x.dtype, (None,) * x.rank)
        shape = list(x.shape)
        bounds = zip(start.elements(), stop.elements(), step.elements(), strict=True)
        for axis, bound in zip(axes_of(axes.ints(), x.rank), bounds, strict=True):
            if bound[2] == 0:
                raise InvalidOp("a step is 0")
            size = shape[axis]
            shape[axis] = None if size is None or None in bound else len(range(size)[slice(*bound)])
        return TensorType(x.dtype, tuple(shape))

    def evaluate(self, x: Array, start: Array, stop: Array, step: Array, axes: Array) -> Array:
        return x[self.index(x.ndim, start, stop, step, axes)]

    @staticmethod
    def index(rank: int, start: Array, stop: Array, step: Array, axes: Array) -> tuple[slice, ...]:
        slices = [slice(None)] * rank
        for axis, *bound in zip(axes.flat, start.flat, stop.flat, step.flat, strict=True):
            slices[axis] = slice(*map(int, bound))
        return tuple(slices)


class Gather(Op, opset=8):
    """Take along an axis. Negative indices count from the end."""

    moves = 1

    batch_dims: int = 0

    def infer(self, x: Value, indices: Value, axis: Value) -> TensorType:
        along = axis_of(axis.ints()[0], x.rank)
        if not indices.dtype.is_integer:
            raise InvalidOp(f"the indices must be integers, not {indices.dtype}")
        if not 0 <= self.batch_dims <= min(along, indices.rank):
            raise InvalidOp(f"batch_dims {self.batch_dims} does not fit axis {along}")
        picked = indices.shape[self.batch_dims :]
        return TensorType(x.dtype, (*x.shape[:along], *picked, *x.shape[along + 1 :]))

    def evaluate(self, x: Array, indices: Array, axis: Array) -> Array:
        along, batch = axis.item() % x.ndim, self.batch_dims
        if not batch:
            return np.asarray(np.take(x, indices.astype(np.intp), along), x.dtype)
        result = np.empty(x.shape[:along] + indices.shape[batch:] + x.shape[along + 1 :], x.dtype)
        for item in np.ndindex(x.shape[:batch]):
            result[item] = np.take(x[item], indices[item], along - batch)
        return result
