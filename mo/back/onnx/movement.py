"""Ops that reshape, pick, pad or generate elements, in ONNX."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mo import ops
from mo.back.onnx.arithmetic import roomy
from mo.back.onnx.lower import Exporter, exports
from mo.ir import DType, Op, Value
from mo.ops.movement import batch_order

_REDUCTIONS = {"sum": "add", "sub": "add", "prod": "mul"}


@exports(ops.ShapeOf)
def shape_of(b: Exporter, op: Op, x: Value) -> Value:
    return b.onnx("Shape", x, dtype=DType.i64)


@exports(ops.Reshape)
def reshape(b: Exporter, op: ops.Reshape, x: Value, pattern: Value) -> Value:
    if b.wanted[0].is_static:
        return b.onnx("Reshape", x, b.const(b.wanted[0].shape, DType.i64), allowzero=1)
    flat = pattern if pattern.rank == 1 else b.unsqueeze(pattern, [0])
    return b.onnx("Reshape", x, b.i64(flat), allowzero=not op.special_zero)


@exports(ops.Squeeze, ops.Unsqueeze)
def squeeze(b: Exporter, op: Op, x: Value, axes: Value) -> Value:
    return b.onnx(type(op).__name__, x, b.vector(axes))


@exports(ops.Transpose)
def transpose(b: Exporter, op: Op, x: Value, order: Value) -> Value:
    return b.onnx("Transpose", x, perm=order.ints()) if x.rank else x


@exports(ops.Concat)
def concat(b: Exporter, op: ops.Concat, *parts: Value) -> Value:
    return b.onnx("Concat", *parts, axis=op.axis)


@exports(ops.Broadcast)
def broadcast(b: Exporter, op: Op, x: Value, shape: Value) -> Value:
    return b.onnx("Expand", x, b.vector(shape))


@exports(ops.Tile)
def tile(b: Exporter, op: Op, x: Value, repeats: Value) -> Value:
    extra = len(repeats.elements()) - x.rank
    return b.onnx("Tile", b.unsqueeze(x, range(extra)), b.vector(*[1] * -extra, repeats))


@exports(ops.Slice)
def slice_(
    b: Exporter, op: Op, x: Value, start: Value, stop: Value, step: Value, axes: Value
) -> Value:
    if b.wanted[0].size == 0:  # ONNX clamps a backward start into the axis, and Python does not
        return b.const(np.empty(b.wanted[0].static_shape, x.dtype.numpy))
    return b.onnx("Slice", x, *map(b.vector, (start, stop, axes, step)))


@exports(ops.StridedSlice)
def strided_slice(b: Exporter, op: ops.StridedSlice, x: Value, *bounds: Value) -> Value:
    # Each bound stands in for itself by its position, so that run-time ones can be found again.
    count = len(bounds[0].elements())
    steps = bounds[2].ints() if len(bounds) > 2 else ()
    listed = b.vector(0, *bounds[:2])
    index = op.index(x.rank, range(1, 1 + count), range(1 + count, 1 + 2 * count), steps)
    axis = 0
    for item in index:
        if item is None:
            x = b.unsqueeze(x, [axis])
        elif isinstance(item, int):
            x = b.gather(x, b.gather(listed, item), axis)
            continue
        elif item != slice(None, None, 1):
            far = ops.OPEN_END if item.step > 0 else -ops.OPEN_END
            start = -(item.step < 0) if item.start is None else b.gather(listed, item.start)
            stop = far if item.stop is None else b.gather(listed, item.stop)
            x = b.slice(x, axis, start, stop, item.step)
        axis += 1
    return x


@exports(ops.Split)
def split(b: Exporter, op: ops.Split, x: Value, axis: Value) -> Sequence[Value]:
    size = b.div(b.size_of(x, axis.ints()[0]), op.num_splits)
    return b.split(x, axis.ints()[0], b.vector(*[size] * op.num_splits))


@exports(ops.VariadicSplit)
def variadic_split(b: Exporter, op: Op, x: Value, axis: Value, lengths: Value) -> Sequence[Value]:
    along, lengths = axis.ints()[0], b.i64(lengths)
    rest = b.sub(b.size_of(x, along), b.reduce(ops.ReduceSum, b.maximum(lengths, 0), [0]))
    sizes = b.select(b(ops.Less(), lengths, 0), rest, lengths)
    return b.onnx_node("Split", [x, sizes], b.wanted, axis=along)


@exports(ops.Gather)
def gather(b: Exporter, op: ops.Gather, x: Value, indices: Value, axis: Value) -> Value:
    along, batch = axis.ints()[0] % x.rank, op.batch_dims
    if not batch:
        return b.onnx("Gather", x, b.i64(indices), axis=along)
    between, after = range(batch, along), range(along + 1, x.rank)
    fronted = b.transpose(x, [*range(batch), along, *between, *after])
    taken = b(ops.GatherND(batch_dims=batch), fronted, b.unsqueeze(indices, [indices.rank]))
    end = indices.rank + len(between)
    order = *range(batch), *range(indices.rank, end), *range(batch, indices.rank)
    return b.transpose(taken, [*order, *range(end, taken.rank)])


@exports(ops.GatherElements)
def gather_elements(b: Exporter, op: ops.GatherElements, x: Value, indices: Value) -> Value:
    return b.onnx("GatherElements", x, b.i64(indices), axis=op.axis)


@exports(ops.GatherND)
def gather_nd(b: Exporter, op: ops.GatherND, x: Value, indices: Value) -> Value:
    return b.onnx("GatherND", x, b.i64(indices), batch_dims=op.batch_dims)


@exports(ops.NonZero)
def non_zero(b: Exporter, op: Op, x: Value) -> Value:
    flags = b.convert(x if x.rank else b.unsqueeze(x, [0]), DType.boolean)
    return b.onnx("NonZero", flags, dtype=DType.i64)


@exports(ops.ScatterUpdate)
def scatter(b: Exporter, op: Op, x: Value, indices: Value, updates: Value, axis: Value) -> Value:
    along = axis.ints()[0] % x.rank
    sizes = b.vector(b.shape_of(x, range(along)), -1, b.shape_of(x, range(along + 1, x.rank)))
    rows = b.reshape(updates, sizes)
    places = b.broadcast(b.per_channel(indices, x.rank, along), b.shape_of(rows))
    return b(ops.ScatterElementsUpdate(), x, places, rows, along)


@exports(ops.ScatterElementsUpdate, ops.ScatterNDUpdate)
def scatter_each(
    b: Exporter, op: Op, x: Value, indices: Value, updates: Value, *axis: Value
) -> Value:
    how = op.attributes.get("reduction", "none")
    if how != "none":
        x, updates = roomy(b, x), roomy(b, b(ops.Negative(), updates) if how == "sub" else updates)
    settings: dict[str, Any] = {"reduction": _REDUCTIONS.get(how, how), "dtype": x.dtype}
    if axis:
        settings["axis"] = axis[0].ints()[0]
    return b.onnx(
        "ScatterElements" if axis else "ScatterND", x, b.i64(indices), updates, **settings
    )


@exports(ops.Pad)
def pad(b: Exporter, op: ops.Pad, x: Value, begin: Value, end: Value, *fill: Value) -> Value:
    if not x.rank:
        return x
    if op.pad_mode == "symmetric":
        for axis, counts in enumerate(zip(begin.ints(), end.ints(), strict=True)):
            if any(counts):
                size = b.size_of(x, axis)
                steps = b.sub(b.arange(b.add(size, sum(counts))), counts[0])
                phase = b(ops.FloorMod(), steps, b.mul(size, 2))
                x = b.gather(x, b.minimum(phase, b.sub(b.sub(b.mul(size, 2), 1), phase)), axis)
        return x
    if type(op) is ops.Pad or op.pad_mode == "constant":
        return b.onnx("Pad", x, b.vector(begin, end), *fill, mode=op.pad_mode)
    # Runtimes differ on whether cropping comes before or after padding.
    begin, end = b.i64(begin), b.i64(end)
    padded = b(ops.Pad(pad_mode=op.pad_mode), x, b.maximum(begin, 0), b.maximum(end, 0))
    return b(ops.Pad12(), padded, b.minimum(begin, 0), b.minimum(end, 0))


def _sizes(b: Exporter, x: Value) -> list[Value]:
    return [b.size_of(x, axis) for axis in range(x.rank)]


@exports(ops.DepthToSpace)
def depth_to_space(b: Exporter, op: ops.DepthToSpace, x: Value) -> Value:
    if x.rank == 4 and x.dtype.is_float:
        mode = "DCR" if op.mode == "blocks_first" else "CRD"
        return b.onnx("DepthToSpace", x, blocksize=op.block_size, mode=mode)
    batch, depth, *space = _sizes(b, x)
    blocks = [op.block_size] * len(space)
    channels = b.div(depth, math.prod(blocks))
    split = b.vector(blocks, channels) if op.mode == "blocks_first" else b.vector(channels, blocks)
    moved = b.transpose(b.reshape(x, b.vector(batch, split, *space)), op.order(len(space)))
    return b.reshape(moved, b.vector(batch, channels, b.mul(b.vector(*space), op.block_size)))


@exports(ops.SpaceToDepth)
def space_to_depth(b: Exporter, op: ops.SpaceToDepth, x: Value) -> Value:
    batch, channels, *sizes = _sizes(b, x)
    space = [b.div(size, op.block_size) for size in sizes]
    pairs = (b.vector(size, op.block_size) for size in space)
    split = b.reshape(x, b.vector(batch, channels, *pairs))
    moved = b.transpose(split, np.argsort(op.order(len(space))))
    return b.reshape(moved, b.vector(batch, b.mul(channels, op.block_size ** len(space)), *space))


@exports(ops.SpaceToBatch)
def space_to_batch(b: Exporter, op: Op, x: Value, block: Value, begin: Value, end: Value) -> Value:
    padded, blocks = b(ops.Pad(), x, begin, end), block.ints()[1:]
    batch, *sizes = _sizes(b, padded)
    space = list(map(b.div, sizes, blocks))
    split = b.reshape(padded, b.vector(batch, *map(b.vector, space, blocks)))
    moved = b.transpose(split, np.argsort(batch_order(len(space))))
    return b.reshape(moved, b.vector(b.mul(batch, math.prod(blocks)), *space))


@exports(ops.BatchToSpace)
def batch_to_space(b: Exporter, op: Op, x: Value, block: Value, begin: Value, end: Value) -> Value:
    (items, *space), blocks = _sizes(b, x), block.ints()[1:]
    batch = b.div(items, math.prod(blocks))
    moved = b.transpose(b.reshape(x, b.vector(blocks, batch, *space)), batch_order(len(space)))
    sizes = b.vector(batch, *map(b.mul, space, blocks))
    bounds = b.i64(begin), b.sub(sizes, b.i64(end)), [1] * x.rank, range(x.rank)
    return b(ops.Slice(), b.reshape(moved, sizes), *bounds)


@exports(ops.ShuffleChannels)
def shuffle_channels(b: Exporter, op: ops.ShuffleChannels, x: Value) -> Value:
    groups = b.reshape(b.arange(b.size_of(x, op.axis)), [op.group, -1])
    return b.gather(x, b.reshape(b.transpose(groups, [1, 0]), [-1]), op.axis)


@exports(ops.ReorgYolo)
def reorg_yolo(b: Exporter, op: ops.ReorgYolo, x: Value) -> Value:
    (batch, channels, height, width), step = _sizes(b, x), op.stride[0]
    blocks = b.reshape(x, b.vector(batch, b.div(channels, step**2), height, step, width, step))
    shape = b.vector(batch, b.mul(channels, step**2), b.div(height, step), b.div(width, step))
    return b.reshape(b.transpose(blocks, [0, 3, 5, 1, 2, 4]), shape)


@exports(ops.ReverseSequence)
def reverse_sequence(b: Exporter, op: ops.ReverseSequence, x: Value, lengths: Value) -> Value:
    first = [op.batch_axis % x.rank, op.seq_axis % x.rank]
    order = first + [axis for axis in range(x.rank) if axis not in first]
    items = b.transpose(x, order)
    operands = items, b.i64(lengths)
    (turned,) = b.onnx_node("ReverseSequence", operands, [items.type], batch_axis=0, time_axis=1)
    return b.transpose(turned, np.argsort(order))


@exports(ops.Roll)
def roll(b: Exporter, op: Op, x: Value, shifts: Value, axes: Value) -> Value:
    each = b.broadcast(b.i64(shifts), [len(axes.ints())])
    for index, axis in enumerate(axes.ints()):
        size = b.size_of(x, axis)
        x = b.gather(x, b(ops.FloorMod(), b.sub(b.arange(size), b.gather(each, index)), size), axis)
    return x


@exports(ops.Range)
def range_(b: Exporter, op: ops.Range, *bounds: Value) -> Value:
    kind = DType.f64 if op.output_type.is_float else DType.i64
    return b.onnx("Range", *(b.convert(bound, kind) for bound in bounds), dtype=kind)


@exports(ops.OneHot)
def one_hot(
    b: Exporter, op: ops.OneHot, indices: Value, depth: Value, on: Value, off: Value
) -> Value:
    """Not ONNX's own op, in which negative indices count from the end."""
    along = op.axis % (indices.rank + 1)
    classes = b.per_channel(b.arange(b.i64(depth)), indices.rank + 1, along)
    return b.select(b(ops.Equal(), b.unsqueeze(b.i64(indices), [along]), classes), on, off)
