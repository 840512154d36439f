"""Small steps that several families of rules share."""

from collections.abc import Callable

import numpy as np

from mo import ops
from mo.builder import Builder
from mo.ir import DType, Value


def widened(b: Builder, x: Value) -> Value:
    """Narrow floats as f32, for an op of several steps that should round only once."""
    return b.convert(x, DType.f32) if x.dtype.is_float and x.dtype.bits < 32 else x


def scalar(b: Builder, x: Value) -> Value:
    """A tensor of one element at rank 0. Exporters often give a vector where a scalar is due."""
    if x.rank == 0:
        return x
    return b.reshape(x, []) if x.known is None else b.const(x.known.reshape(()))


def from_front(b: Builder, indices: Value, sizes: Value) -> Value:
    """Indices that may count from the end, as indices that do not."""
    if indices.known is not None and np.all(indices.known >= 0):
        return indices
    wrapped = b.add(indices, b.convert(sizes, indices.dtype))
    return b.select(b(ops.Less(), indices, 0), wrapped, indices)


def along(b: Builder, x: Value, axis: int) -> Value:
    """0, 1, 2... along one axis of x, in a shape that broadcasts with x."""
    axis %= x.rank
    return b.unsqueeze(b.arange(b.size_of(x, axis)), range(1, x.rank - axis))


def for_axis(b: Builder, axis: Value, rank: int, build: Callable[[int], Value]) -> Value:
    """`build(axis)`. An axis that arrives at run time chooses among the results for every axis."""
    if axis.known is not None:
        return build(axis.ints()[0])
    counted = from_front(b, scalar(b, axis), b.const(rank))
    result = build(0)
    for candidate in range(1, rank):
        result = b.select(b(ops.Equal(), counted, candidate), build(candidate), result)
    return result
