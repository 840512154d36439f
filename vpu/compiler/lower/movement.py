"""Ops that move elements about."""

import numpy as np

from mo import ops
from mo.ir import Array, Node, Op, Value
from mo.ir.types import FP16_EXACT_INTEGERS
from vpu.compiler.lower.context import Lowering, lowers, require, result_shape, scalar, shape_of
from vpu.compiler.program import FP16, S32, Shape, Tensor, constant
from vpu.compiler.sequencer import integers, with_size
from vpu.stages import movement as stages


def axis_in(value: Value, rank: int) -> int:
    return value.ints()[0] % rank


def take(b: Lowering, x: Tensor, axis: int, indices: Array) -> Tensor:
    """Gather with a constant vector, which is a view if it counts up in ones."""
    if (np.diff(indices) == 1).all():
        return b.part(x, axis, int(indices[0]), len(indices))
    shape = with_size(x.shape, axis, len(indices))
    return b(stages.Gather(axis), x, constant(indices, S32), shape=shape)


def broadcast_to(b: Lowering, x: Tensor, shape: Shape) -> Tensor:
    """Repeat each axis until it has the size wanted."""
    x = b.reshape(x, (1,) * (len(shape) - x.rank) + x.shape)
    counts = [wanted // size for wanted, size in zip(shape, x.shape, strict=True)]
    if x.data is not None:
        return constant(np.tile(x.data, counts), x.dtype)
    for axis, count in reversed(list(enumerate(counts))):
        if count > 1 and x.dtype is FP16:
            x = b(stages.Tile(axis, count), x, shape=with_size(x.shape, axis, shape[axis]))
        elif count > 1:
            x = take(b, x, axis, np.tile(np.arange(x.shape[axis]), count))
    return x


@lowers(ops.Tile, ops.Broadcast)
def tile(b: Lowering, op: Op, node: Node) -> Tensor:
    return broadcast_to(b, b.get(node.inputs[0]), result_shape(node))


@lowers(ops.Reshape, ops.Squeeze, ops.Unsqueeze)
def reshape(b: Lowering, op: Op, node: Node) -> Tensor:
    return b.reshape(b.get(node.inputs[0]), result_shape(node))


@lowers(ops.Transpose)
def transpose(b: Lowering, op: ops.Transpose, node: Node) -> Tensor:
    return b.transpose(b.get(node.inputs[0]), node.inputs[1].ints())


@lowers(ops.Concat)
def concat(b: Lowering, op: ops.Concat, node: Node) -> Tensor:
    values = [value for value in node.inputs if value.type.size]
    dtype = b.natural_type(values[0])
    return b.concat([b.get(value, dtype) for value in values], op.axis % values[0].rank)


@lowers(ops.Split, ops.VariadicSplit)
def split(b: Lowering, op: Op, node: Node) -> list[Tensor]:
    x = b.get(node.inputs[0])
    axis, start = axis_in(node.inputs[1], x.rank), 0
    parts = []
    for value in node.outputs:
        parts.append(b.part(x, axis, start, shape_of(value)[axis]))
        start += parts[-1].shape[axis]
    return parts


def ranges_of(node: Node, shape: Shape) -> list[range]:
    """What a Slice takes along each axis of its input."""
    slices = ops.Slice.index(len(shape), *(bound.data for bound in node.inputs[1:]))
    return [range(size)[item] for size, item in zip(shape, slices, strict=True)]


@lowers(ops.Slice)
def slice_(b: Lowering, op: ops.Slice, node: Node) -> Tensor:
    x = b.get(node.inputs[0])
    ranges = ranges_of(node, x.shape)
    for axis, taken in enumerate(ranges):
        if taken.step < 0:
            x, ranges[axis] = take(b, x, axis, np.array(taken)), range(len(taken))
    starts, shape = tuple(taken.start for taken in ranges), tuple(map(len, ranges))
    if all(taken.step == 1 or len(taken) == 1 for taken in ranges):
        return b.crop(x, starts, shape)
    every_axis = (1 << x.rank) - 1
    stops = integers(taken[-1] + 1 for taken in ranges)
    steps = integers(taken.step if len(taken) > 1 else 1 for taken in ranges)
    stage = stages.StridedSlice(every_axis, every_axis)
    return b(stage, x, integers(starts), stops, steps, shape=shape)


@lowers(ops.Pad, ops.Pad12)
def pad(b: Lowering, op: ops.Pad, node: Node) -> Tensor:
    x = b.get(node.inputs[0])
    margins = list(map(stages.Margin, node.inputs[1].ints(), node.inputs[2].ints()))
    require(all(min(m.begin, m.end) >= 0 for m in margins), "its padding is negative")
    fill = scalar(node.inputs[3]) if len(node.inputs) > 3 and op.pad_mode == "constant" else 0.0
    # The stage takes one image of floats, and reflects it at most once.
    mirrors = op.pad_mode in ("reflect", "symmetric")
    wide = any(max(m.begin, m.end) >= size for m, size in zip(margins, x.shape, strict=False))
    planes = x.rank < 4 or (x.rank == 4 and margins[0] == stages.Margin())
    if margins and x.dtype is FP16 and planes and not (mirrors and wide):
        shape, extra = result_shape(node), (1,) * (4 - x.rank)
        every = (*[stages.Margin()] * len(extra), *margins)
        stage = stages.Pad(every, fill, stages.PadMode[op.pad_mode.upper()])
        return b.reshape(b(stage, b.reshape(x, extra + x.shape), shape=extra + shape), shape)
    for axis, margin in enumerate(margins):
        sizes = (margin.begin, margin.end)
        if op.pad_mode == "constant":
            before, after = (
                constant(np.full(with_size(x.shape, axis, size), fill), x.dtype) for size in sizes
            )
            x = b.concat([part for part in (before, x, after) if part.size], axis)
        else:
            x = take(b, x, axis, np.pad(np.arange(x.shape[axis]), sizes, op.pad_mode))
    return x


@lowers(ops.Gather)
def gather(b: Lowering, op: ops.Gather, node: Node) -> Tensor:
    require(op.batch_dims == 0, "the chip's Gather has no batch axes")
    x = b.get(node.inputs[0])
    axis = axis_in(node.inputs[2], x.rank)
    indices = _indices(b, node.inputs[1], x.shape[axis])
    if indices.data is not None:
        y = take(b, x, axis, indices.data.ravel())
    else:
        shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
        y = b(stages.Gather(axis), x, indices, shape=shape)
    return b.reshape(y, result_shape(node))


def _indices(b: Lowering, value: Value, sizes: int | Shape) -> Tensor:
    indices, limit = b.get(value), np.array(sizes)
    if indices.data is None:
        return indices
    require(((-limit <= indices.data) & (indices.data < limit)).all(), "an index is out of range")
    return constant(indices.data.astype(np.int64) % limit, S32)


@lowers(ops.GatherElements)
def gather_elements(b: Lowering, op: ops.GatherElements, node: Node) -> Tensor:
    x = b.get(node.inputs[0])
    axis = op.axis % x.rank
    indices = _indices(b, node.inputs[1], x.shape[axis])
    return b(stages.GatherElements(axis), x, indices, shape=indices.shape)


@lowers(ops.GatherND)
def gather_nd(b: Lowering, op: ops.GatherND, node: Node) -> Tensor:
    require(op.batch_dims == 0, "the chip's GatherND has no batch axes")
    x, depth = b.get(node.inputs[0]), shape_of(node.inputs[1])[-1]
    indices = _indices(b, node.inputs[1], x.shape[:depth])
    indices = b.reshape(indices, (1, depth)) if indices.rank == 1 else indices
    y = b(stages.GatherND(), x, indices, shape=(*indices.shape[:-1], *x.shape[depth:]))
    return b.reshape(y, result_shape(node))


@lowers(ops.ScatterUpdate)
def scatter_update(b: Lowering, op: ops.ScatterUpdate, node: Node) -> Tensor:
    data, where, values, axis = node.inputs
    x = b.get(data)
    require(axis_in(axis, x.rank) == 0, "the chip's ScatterUpdate works along the first axis")
    indices = _indices(b, where, x.shape[0])
    updates = b.reshape(b.get(values, x.dtype), (*indices.shape, *x.shape[1:]))
    return b(stages.ScatterUpdate(), x, indices, updates, integers([0]))


@lowers(ops.ScatterElementsUpdate, ops.ScatterElementsUpdate12)
def scatter_elements(b: Lowering, op: ops.ScatterElementsUpdate, node: Node) -> Tensor:
    require(getattr(op, "reduction", "none") == "none", "the chip's scatters only overwrite")
    data, where, values, along = node.inputs
    x = b.get(data)
    axis = axis_in(along, x.rank)
    operands = _indices(b, where, x.shape[axis]), b.get(values, x.dtype), integers([axis])
    return b(stages.ScatterElementsUpdate(), x, *operands)


@lowers(ops.OneHot)
def one_hot(b: Lowering, op: ops.OneHot, node: Node) -> Tensor:
    indices = b.get(node.inputs[0])
    depth, on, off = map(scalar, node.inputs[1:])
    exact = node.outputs[0].dtype.is_float or max(abs(on), abs(off)) <= FP16_EXACT_INTEGERS
    require(exact, "its stage writes FP16, which cannot hold these integers")
    axis = op.axis % node.outputs[0].rank
    shape = (*indices.shape[:axis], int(depth), *indices.shape[axis:])
    y = b(stages.OneHot(axis, int(depth), on, off), indices, shape=shape, dtype=FP16)
    return b.reshape(y, result_shape(node))


@lowers(ops.ReverseSequence)
def reverse_sequence(b: Lowering, op: ops.ReverseSequence, node: Node) -> Tensor:
    x = b.real(node.inputs[0])
    require(x.shape[op.seq_axis] <= FP16_EXACT_INTEGERS, "its stage takes the lengths as FP16")
    stage = stages.ReverseSequence(op.seq_axis % x.rank, op.batch_axis % x.rank)
    return b(stage, x, b.get(node.inputs[1], FP16))


@lowers(ops.ReorgYolo)
def reorg_yolo(b: Lowering, op: ops.ReorgYolo, node: Node) -> Tensor:
    return b(stages.ReorgYolo(op.stride[0]), b.real(node.inputs[0]), shape=result_shape(node))
