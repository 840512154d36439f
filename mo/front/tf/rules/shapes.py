"""Ops that read a shape, make a tensor from one, or rearrange elements."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mo import ops
from mo.builder import Builder
from mo.errors import InvalidOp, Unsupported
from mo.front.tf.dialect import (
    INT32,
    dtype_of,
    from_channels_first,
    scalar,
    tf_op,
    to_channels_first,
)
from mo.front.tf.values import DataType
from mo.ir import DType, Value
from mo.ir.limits import check_results
from mo.ir.shapes import axis_of


@tf_op("Shape", "VariableShape")
def shape(b: Builder, x: Value, *, out_type: DataType = INT32) -> Value:
    return b.convert(b.shape_of(x), dtype_of(out_type))


@tf_op("ShapeN")
def shape_n(b: Builder, *values: Value, out_type: DataType = INT32) -> list[Value]:
    return [shape(b, x, out_type=out_type) for x in values]


@tf_op("Size")
def size(b: Builder, x: Value, *, out_type: DataType = INT32) -> Value:
    if x.type.size is not None:
        return b.const(x.type.size, dtype_of(out_type))
    return b(ops.ReduceProd(), shape(b, x, out_type=out_type), [0])


@tf_op("Rank")
def rank(b: Builder, x: Value) -> Value:
    return b.const(x.rank, DType.i32)


@tf_op("Reshape")
def reshape(b: Builder, x: Value, pattern: Value) -> Value:
    dims = pattern.elements()
    # Keras reads the batch size and puts it back. As "copy this axis", it lets a -1 be resolved.
    if dims[:1] == (None,) and None not in dims[1:] and 0 not in dims and _is_batch_of(pattern, x):
        return b.reshape(x, [0, *(dim for dim in dims if dim is not None)], special_zero=True)
    return b.reshape(x, b.vector(pattern))


def _is_batch_of(pattern: Value, x: Value) -> bool:
    """Whether the pattern's first element is the first size of `x`."""
    while not isinstance(pattern.op, ops.ShapeOf):
        op, operands = pattern.op, pattern.node.inputs
        keeps_first = isinstance(op, ops.Convert | ops.Squeeze | ops.Unsqueeze | ops.Concat)
        if isinstance(op, ops.Slice):
            keeps_first = operands[1].elements() == (0,) and operands[3].elements() == (1,)
        if not keeps_first or not operands[0].type.size:
            return False
        pattern = operands[0]
    return pattern.node.inputs[0] is x


@tf_op("ExpandDims")
def expand_dims(b: Builder, x: Value, axis: Value) -> Value:
    return b.unsqueeze(x, axis.ints())


@tf_op("Squeeze")
def squeeze(b: Builder, x: Value, *, squeeze_dims: tuple[int, ...] = ()) -> Value:
    if not squeeze_dims and None in x.shape:
        raise Unsupported(
            f"the result's rank depends on the sizes of {x.type}",
            hint="set fixed sizes with --input_shape or --batch",
        )
    return b.squeeze(x, squeeze_dims or [axis for axis, dim in enumerate(x.shape) if dim == 1])


@tf_op("Transpose", "ConjugateTranspose")
def transpose(b: Builder, x: Value, order: Value) -> Value:
    return b.transpose(x, [axis_of(axis, x.rank) for axis in order.ints()])


@tf_op("InvertPermutation")
def invert_permutation(b: Builder, order: Value) -> Value:
    return b.const(np.argsort(order.ints()), order.dtype)


@tf_op("ListDiff")
def difference(b: Builder, x: Value, y: Value, *, out_idx: DataType = INT32) -> list[Value]:
    """TF1's `tensordot` finds its free axes with this."""
    kept = np.flatnonzero(~np.isin(x.data, y.data))
    return [b.const(x.data[kept]), b.const(kept, dtype_of(out_idx))]


@tf_op("ConcatV2")
def concat(b: Builder, first: Value, *rest: Value) -> Value:
    return b.concat([first, *rest[:-1]], rest[-1].ints()[0])


@tf_op("Concat")
def concat_with_axis_first(b: Builder, axis: Value, first: Value, *rest: Value) -> Value:
    return b.concat([first, *rest], axis.ints()[0])


@tf_op("Pack")
def pack(b: Builder, first: Value, *rest: Value, axis: int = 0) -> Value:
    return b.concat([b.unsqueeze(part, [axis]) for part in (first, *rest)], axis)


@tf_op("Unpack")
def unpack(b: Builder, x: Value, *, num: int, axis: int = 0) -> list[Value]:
    if x.shape[axis_of(axis, x.rank)] not in (None, num):
        raise InvalidOp(f"axis {axis} of {x.type} does not have {num} elements")
    if x.rank == 1:  # one by one, so that the known sizes of a partly known shape stay known
        check_results(num)
        return [b.gather(x, index) for index in range(num)]
    return [b.squeeze(part, [axis]) for part in split(b, b.const(axis), x, num_split=num)]


@tf_op("Split")
def split(b: Builder, axis: Value, x: Value, *, num_split: int) -> Sequence[Value]:
    if num_split == 1:
        return (x,)
    return b.split(x, axis.ints()[0], num_split)


@tf_op("SplitV", ignores=["num_split"])
def split_sizes(b: Builder, x: Value, sizes: Value, axis: Value) -> Sequence[Value]:
    return b.split(x, axis.ints()[0], b.vector(sizes))


@tf_op("Tile")
def tile(b: Builder, x: Value, repeats: Value) -> Value:
    return b(ops.Tile(), x, b.vector(repeats)) if x.rank else x


@tf_op("BroadcastTo")
def broadcast_to(b: Builder, x: Value, dims: Value) -> Value:
    return b.broadcast(x, b.vector(dims))


@tf_op("BroadcastArgs")
def broadcast_args(b: Builder, first: Value, second: Value) -> Value:
    count = max(len(first.elements()), len(second.elements()))
    left, right = (b.vector([1] * (count - len(s.elements())), s) for s in (first, second))
    return b.convert(b(ops.Select(), b(ops.Equal(), left, 1), right, left), first.dtype)


@tf_op("Fill")
def fill(b: Builder, dims: Value, value: Value) -> Value:
    return b.broadcast(scalar(b, value), b.vector(dims))


@tf_op("Range")
def arange(b: Builder, start: Value, stop: Value, step: Value) -> Value:
    return b(ops.Range(output_type=start.dtype), *(scalar(b, v) for v in (start, stop, step)))


@tf_op("LinSpace")
def linspace(b: Builder, start: Value, stop: Value, count: Value) -> Value:
    steps = b.convert(b.arange(b.convert(count, DType.i64)), start.dtype)
    last = b.convert(b.maximum(b.sub(count, 1), 1), start.dtype)
    return b.add(start, b.mul(steps, b.div(b.sub(stop, start), last)))


def _padded(b: Builder, x: Value, paddings: Value, mode: Any, *fill: Value) -> Value:
    if x.rank == 0:
        return x
    before, after = (b.vector(b.gather(paddings, side, 1)) for side in (0, 1))
    return b(ops.Pad(pad_mode=mode), x, before, after, *fill)


@tf_op("Pad", "PadV2")
def pad(b: Builder, x: Value, paddings: Value, value: Value | None = None) -> Value:
    return _padded(b, x, paddings, "constant", scalar(b, value or b.const(0, x.dtype)))


@tf_op("MirrorPad")
def mirror_pad(b: Builder, x: Value, paddings: Value, *, mode: str) -> Value:
    return _padded(b, x, paddings, mode.lower())


@tf_op("DepthToSpace")
def depth_to_space(b: Builder, x: Value, *, block_size: int, data_format: str = "NHWC") -> Value:
    op = ops.DepthToSpace(block_size=block_size, mode="blocks_first")
    return from_channels_first(b, b(op, to_channels_first(b, x, data_format)), data_format)


@tf_op("SpaceToDepth")
def space_to_depth(b: Builder, x: Value, *, block_size: int, data_format: str = "NHWC") -> Value:
    op = ops.SpaceToDepth(block_size=block_size, mode="blocks_first")
    return from_channels_first(b, b(op, to_channels_first(b, x, data_format)), data_format)
