"""Ops that reshape, pick, join or make tensors."""

from collections.abc import Sequence

import numpy as np

from mo import ops
from mo.errors import InvalidOp, Unsupported
from mo.front.dialect import Translator
from mo.front.mxnet.dialect import Ints, element_type, listed, mxnet_op
from mo.front.source import SourceNode
from mo.ir import DType, Value
from mo.ir.shapes import axes_of, axis_of

Bounds = tuple[int | None, ...]

_COPY, _INFER, _COPY_REST, _MERGE, _SPLIT = 0, -1, -2, -3, -4


@mxnet_op("Reshape", "reshape")
def reshape(
    b: Translator,
    x: Value,
    *,
    shape: int | Ints = (),
    reverse: bool = False,
    target_shape: Ints = (),
    keep_highest: bool = False,
) -> Value:
    codes = listed(shape)
    if not codes:  # the old form, in which 0 is the size to infer
        sizes = [size or -1 for size in target_shape]
        return b.reshape(x, [0, *sizes[1:]] if keep_highest else sizes, special_zero=True)
    step = -1 if reverse else 1
    parts = _decoded(b, [b.size_of(x, axis) for axis in range(x.rank)][::step], codes[::step])
    return b.reshape(x, b.vector(*parts[::step]))


def _decoded(b: Translator, sizes: list[Value], codes: Ints) -> list[Value | int]:
    """Each code takes sizes from the front of `sizes`, and gives sizes of the result."""
    parts: list[Value | int] = []
    pending = list(codes)
    while pending:
        code = pending.pop(0)
        if code == _COPY:
            parts.append(sizes.pop(0))
        elif code == _COPY_REST:
            parts, sizes = [*parts, *sizes], []
        elif code == _MERGE:
            parts.append(b.mul(sizes.pop(0), sizes.pop(0)))
        elif code == _SPLIT:
            whole, first, second = sizes.pop(0), pending.pop(0), pending.pop(0)
            parts.append(b.div(whole, second) if first == _INFER else first)
            parts.append(b.div(whole, first) if second == _INFER else second)
        else:
            parts, sizes = [*parts, code], sizes[1:]
    return parts


@mxnet_op("reshape_like")
def reshape_like(
    b: Translator,
    x: Value,
    like: Value,
    *,
    lhs_begin: int = 0,
    lhs_end: int = ops.OPEN_END,
    rhs_begin: int = 0,
    rhs_end: int = ops.OPEN_END,
) -> Value:
    own, taken = range(x.rank), range(like.rank)[rhs_begin:rhs_end]
    sizes = b.shape_of(x, own[:lhs_begin]), b.shape_of(like, taken), b.shape_of(x, own[lhs_end:])
    return b.reshape(x, b.vector(*sizes))


@mxnet_op("Flatten", "flatten")
def flatten(b: Translator, x: Value) -> Value:
    return b.reshape(x, [0, -1], special_zero=True)


@mxnet_op("expand_dims")
def expand_dims(b: Translator, x: Value, *, axis: int) -> Value:
    return b.unsqueeze(x, [axis])


@mxnet_op("squeeze")
def squeeze(b: Translator, x: Value, *, axis: int | Ints = ()) -> Value:
    axes = listed(axis) or [a for a, size in enumerate(x.type.static_shape) if size == 1]
    return b.squeeze(x, axes) if len(axes) < x.rank else b.reshape(x, [1])


@mxnet_op("transpose")
def transpose(b: Translator, x: Value, *, axes: Ints = ()) -> Value:
    return b.transpose(x, axes_of(axes, x.rank) or reversed(range(x.rank)))


@mxnet_op("SwapAxis", "swapaxes")
def swap_axes(b: Translator, x: Value, *, dim1: int = 0, dim2: int = 0) -> Value:
    order = list(range(x.rank))
    order[dim1], order[dim2] = order[dim2], order[dim1]
    return b.transpose(x, order)


@mxnet_op("Concat", "concat")
def concat(b: Translator, *inputs: Value, dim: int = 1) -> Value:
    return b.concat(inputs, dim)


@mxnet_op("stack")
def stack(b: Translator, *inputs: Value, axis: int = 0) -> Value:
    return b.concat([b.unsqueeze(x, [axis]) for x in inputs], axis)


@mxnet_op("SliceChannel", "split")
def split(
    b: Translator, x: Value, *, num_outputs: int, axis: int = 1, squeeze_axis: bool = False
) -> Sequence[Value]:
    along = axis_of(axis, x.rank)
    return [
        b.squeeze(part, [along] * bool(squeeze_axis)) for part in b.split(x, along, num_outputs)
    ]


@mxnet_op("slice", "crop")
def slice_(
    b: Translator, x: Value, *, begin: int | Bounds, end: int | Bounds, step: int | Bounds = ()
) -> Value:
    begin, end, step = ((part,) if isinstance(part, int) else part for part in (begin, end, step))
    bounds = zip(begin, end, step or (1,) * len(begin), strict=True)
    for axis, (start, stop, stride) in enumerate(bounds):
        first, last = (0, ops.OPEN_END) if (stride or 1) > 0 else (-1, -ops.OPEN_END)
        x = b.slice(
            x, axis, first if start is None else start, last if stop is None else stop, stride or 1
        )
    return x


@mxnet_op("slice_axis")
def slice_axis(b: Translator, x: Value, *, axis: int, begin: int, end: int = ops.OPEN_END) -> Value:
    return b.slice(x, axis, begin, end)


@mxnet_op("slice_like")
def slice_like(b: Translator, x: Value, like: Value, *, axes: int | Ints = ()) -> Value:
    for axis in axes_of(listed(axes), x.rank) or range(x.rank):
        x = b.slice(x, axis, 0, b.size_of(like, axis))
    return x


@mxnet_op("Crop")
def crop(
    b: Translator,
    x: Value,
    like: Value | None = None,
    *,
    offset: Ints = (0, 0),
    h_w: Ints = (0, 0),
    center_crop: bool = False,
) -> Value:
    if like is None and min(h_w) < 1:
        raise InvalidOp(f"it needs a second input, or a positive h_w, and has {h_w}")
    for axis in (2, 3):
        size = b.size_of(like, axis) if like else b.const(h_w[axis - 2])
        spare = b.sub(b.size_of(x, axis), size)
        start = b.div(spare, 2) if center_crop else b.const(offset[axis - 2])
        if spare.known is not None and not 0 <= start.data <= spare.data:
            raise InvalidOp(f"the crop does not fit inside {x.type}")
        x = b.slice(x, axis, start, b.add(start, size))
    return x


@mxnet_op("reverse", "flip")
def reverse(b: Translator, x: Value, *, axis: int | Ints) -> Value:
    for along in listed(axis):
        x = b.reverse(x, along)
    return x


@mxnet_op("take")
def take(b: Translator, x: Value, indices: Value, *, axis: int = 0, mode: str = "clip") -> Value:
    size, places = b.convert(b.size_of(x, axis), DType.i32), b.convert(indices, DType.i32)
    if mode == "wrap":
        return b.gather(x, b(ops.FloorMod(), places, size), axis)
    return b.gather(x, b.minimum(b.maximum(places, 0), b.sub(size, 1)), axis)


@mxnet_op("gather_nd")
def gather_nd(b: Translator, x: Value, indices: Value) -> Value:
    """The first axis of the indices holds the coordinates."""
    places = b.transpose(b.convert(indices, DType.i32), [*range(1, indices.rank), 0])
    y = b(ops.GatherND(), x, places)
    return y if y.rank else b.reshape(y, [1])


@mxnet_op("one_hot")
def one_hot(
    b: Translator,
    indices: Value,
    *,
    depth: int,
    on_value: float = 1,
    off_value: float = 0,
    dtype: str = "float32",
) -> Value:
    on, off = (b.const(value, element_type(dtype)) for value in (on_value, off_value))
    return b(ops.OneHot(axis=indices.rank), b.convert(indices, DType.i32), depth, on, off)


@mxnet_op("tile")
def tile(b: Translator, x: Value, *, reps: int | Ints) -> Value:
    counts = listed(reps)
    x = b.unsqueeze(x, range(len(counts) - x.rank))
    return b(ops.Tile(), x, (1,) * (x.rank - len(counts)) + counts)


@mxnet_op("repeat")
def repeat(b: Translator, x: Value, *, repeats: int, axis: int | None = None) -> Value:
    x, along = (b.reshape(x, [-1]), 0) if axis is None else (x, axis_of(axis, x.rank))
    counts = [repeats if a == along + 1 else 1 for a in range(x.rank + 1)]
    pattern = b.vector([0] * along, -1, b.shape_of(x, range(along + 1, x.rank)))
    return b.reshape(b(ops.Tile(), b.unsqueeze(x, [along + 1]), counts), pattern, special_zero=True)


@mxnet_op("Pad", "pad")
def pad(b: Translator, x: Value, *, mode: str, pad_width: Ints, constant_value: float = 0) -> Value:
    fill = [b.const(constant_value, x.dtype)] if mode == "constant" else []
    return b(ops.Pad().replace(pad_mode=mode), x, pad_width[::2], pad_width[1::2], *fill)


@mxnet_op("depth_to_space", "space_to_depth")
def blocks(b: Translator, x: Value, *, node: SourceNode, block_size: int) -> Value:
    kind = ops.DepthToSpace if node.op == "depth_to_space" else ops.SpaceToDepth
    return b(kind(block_size=block_size, mode="blocks_first"), x)


def _stretched(b: Translator, x: Value, sizes: Sequence[int] | Value) -> Value:
    return b(ops.Broadcast(mode="bidirectional"), x, sizes)


@mxnet_op("broadcast_to")
def broadcast_to(b: Translator, x: Value, *, shape: Ints) -> Value:
    return _stretched(b, x, [size or 1 for size in shape])


@mxnet_op("broadcast_axis")
def broadcast_axis(b: Translator, x: Value, *, axis: int | Ints, size: int | Ints) -> Value:
    sizes = dict(zip(axes_of(listed(axis), x.rank), listed(size), strict=True))
    return _stretched(b, x, [sizes.get(a, 1) for a in range(x.rank)])


@mxnet_op("broadcast_like")
def broadcast_like(
    b: Translator, x: Value, like: Value, *, lhs_axes: int | Ints = (), rhs_axes: int | Ints = ()
) -> Value:
    pairs = dict(zip(axes_of(listed(lhs_axes), x.rank), listed(rhs_axes), strict=True))
    if not pairs:
        return _stretched(b, x, b.shape_of(like))
    sizes = (b.size_of(like, pairs[axis]) if axis in pairs else 1 for axis in range(x.rank))
    return _stretched(b, x, b.vector(*sizes))


@mxnet_op("shape_array")
def shape_array(b: Translator, x: Value) -> Value:
    return b.shape_of(x)


@mxnet_op("_zeros", "_ones", "_full", ignores=["name"])
def filled(
    b: Translator, *, node: SourceNode, shape: int | Ints, dtype: str = "float32", value: float = 0
) -> Value:
    # A size of 0 is for MXNet to infer, as in a first recurrent state. 1 broadcasts to it.
    sizes = [size or 1 for size in listed(shape)]
    return b.const(1 if node.op == "_ones" else value, element_type(dtype), sizes)


@mxnet_op("_contrib_arange_like")
def arange_like(
    b: Translator, x: Value, *, start: float = 0, step: float = 1, axis: int | None = None
) -> Value:
    shape = b.shape_of(x, None if axis is None else [axis])
    steps = b.convert(b.arange(b.reduce(ops.ReduceProd, shape, [0])), x.dtype)
    return b.reshape(b.add(b.mul(steps, step), start), shape)


@mxnet_op("_arange")
def arange(
    b: Translator,
    *,
    start: float,
    stop: float | None = None,
    step: float = 1,
    repeat: int = 1,
    infer_range: bool = False,
    dtype: str = "float32",
) -> Value:
    if infer_range:
        raise Unsupported("a range whose end MXNet infers is not supported")
    bounds = np.array([0, start, step] if stop is None else [start, stop, step], np.float32)
    steps = b(ops.Range(output_type=DType.f32), *bounds)
    repeated = b.reshape(b(ops.Tile(), b.unsqueeze(steps, [1]), [1, repeat]), [-1])
    return b.convert(repeated, element_type(dtype))
