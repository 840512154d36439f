"""Layers that move, cut or resize their input."""

import itertools
from collections.abc import Sequence
from typing import Literal

from mo import ops
from mo.console import notice
from mo.errors import InvalidOp
from mo.front.caffe.dialect import caffe_layer
from mo.front.caffe.net import shape_of
from mo.front.caffe.prototxt import Block
from mo.front.caffe.weights import Weights
from mo.front.dialect import Translator
from mo.front.idioms import resize
from mo.front.source import SourceNode
from mo.ir import DType, Value
from mo.ir.shapes import axis_of


@caffe_layer("Split")
def split(b: Translator, x: Value, *, node: SourceNode) -> list[Value]:
    return [x] * len(node.outputs)


@caffe_layer("Parameter")
def parameter(b: Translator, *, weights: Weights, shape: Block) -> Value:
    return b.const(weights.get(0, *shape_of(shape)))


@caffe_layer("Concat")
def concat(b: Translator, *inputs: Value, axis: int = 1, concat_dim: int | None = None) -> Value:
    return b.concat(inputs, axis if concat_dim is None else concat_dim)


@caffe_layer("Slice")
def slice_(
    b: Translator,
    x: Value,
    *,
    node: SourceNode,
    axis: int = 1,
    slice_dim: int | None = None,
    slice_point: tuple[int, ...] = (),
) -> Sequence[Value]:
    along, count = axis_of(axis if slice_dim is None else slice_dim, x.rank), len(node.outputs)
    if not slice_point:
        return b.split(x, along, count)
    lengths = [stop - start for start, stop in itertools.pairwise((0, *slice_point))]
    if len(lengths) != count - 1 or min(lengths) < 1:
        raise InvalidOp(f"the slice points {list(slice_point)} do not make {count} parts")
    return b.split(x, along, [*lengths, -1])


@caffe_layer("Reshape")
def reshape(b: Translator, x: Value, *, shape: Block, axis: int = 0, num_axes: int = -1) -> Value:
    start = axis if axis >= 0 else x.rank + axis + 1
    stop = x.rank if num_axes == -1 else start + num_axes
    return _with_axes_replaced(b, x, start, stop, shape_of(shape))


@caffe_layer("Flatten")
def flatten(b: Translator, x: Value, *, axis: int = 1, end_axis: int = -1) -> Value:
    return _with_axes_replaced(b, x, axis_of(axis, x.rank), axis_of(end_axis, x.rank) + 1, [-1])


def _with_axes_replaced(
    b: Translator, x: Value, start: int, stop: int, sizes: Sequence[int]
) -> Value:
    if not 0 <= start <= stop <= x.rank:
        raise InvalidOp(f"{x.type} has no axes {start} to {stop}")
    pattern = b.vector([0] * start, sizes, b.shape_of(x, range(stop, x.rank)))
    return b.reshape(x, pattern, special_zero=True)


@caffe_layer("Permute")
def permute(b: Translator, x: Value, *, order: tuple[int, ...] = ()) -> Value:
    return b.transpose(x, [*order, *(axis for axis in range(x.rank) if axis not in order)])


@caffe_layer("Tile")
def tile(b: Translator, x: Value, *, tiles: int, axis: int = 1) -> Value:
    return b(ops.Tile(), x, [tiles if a == axis_of(axis, x.rank) else 1 for a in range(x.rank)])


@caffe_layer("Reverse")
def reverse(b: Translator, x: Value, *, axis: int = 0) -> Value:
    return b.reverse(x, axis)


@caffe_layer("BatchReindex")
def batch_reindex(b: Translator, x: Value, indices: Value) -> Value:
    return b.gather(x, b.convert(indices, DType.i32))


@caffe_layer("ShuffleChannel")
def shuffle_channel(b: Translator, x: Value, *, group: int = 1) -> Value:
    return b(ops.ShuffleChannels(group=group), x)


@caffe_layer("ReorgYolo")
def reorg_yolo(b: Translator, x: Value, *, stride: int = 1) -> Value:
    return b(ops.ReorgYolo(stride=(stride, stride)), x)


@caffe_layer("Crop")
def crop(
    b: Translator, x: Value, like: Value, *, axis: int = 2, offset: tuple[int, ...] = (0,)
) -> Value:
    axes = range(axis_of(axis, x.rank), x.rank)
    for along, start in zip(axes, offset * len(axes) if len(offset) == 1 else offset, strict=True):
        have, want = x.shape[along], like.shape[along]
        if have is not None and want is not None and start + want > have:
            raise InvalidOp(f"{like.type} at offset {start} does not fit inside {x.type}")
        x = b.slice(x, along, start, b.add(b.size_of(like, along), start))
    return x


@caffe_layer("Interp", ignores=["use_blob_size"])
def interp(
    b: Translator,
    x: Value,
    like: Value | None = None,
    *,
    height: int = 0,
    width: int = 0,
    zoom_factor: int | None = None,
    shrink_factor: int | None = None,
    pad_beg: int = 0,
    pad_end: int = 0,
) -> Value:
    if max(pad_beg, pad_end) > 0:
        raise InvalidOp("its pads may only crop, so they cannot be positive")
    for axis in (2, 3) if pad_beg or pad_end else ():
        x = b.slice(x, axis, -pad_beg, pad_end or ops.OPEN_END)
    if like:
        sizes = b.shape_of(like, [2, 3])
    elif height and width and (zoom_factor is None) == (shrink_factor is None):
        sizes = b.const([height, width])
    else:
        if zoom_factor not in (None, 1):
            notice(
                "Interp zooms n pixels to (n - 1) * zoom_factor + 1, as DeepLab does; "
                "for Model Optimizer's n * zoom_factor, state its height and width"
            )
        gaps = b.div(b.sub(b.shape_of(x, [2, 3]), 1), shrink_factor or 1)
        sizes = b.add(b.mul(gaps, zoom_factor or 1), 1)
    return resize(b, x, sizes, "linear_onnx", "align_corners")


@caffe_layer("Resample")
def resample(
    b: Translator,
    x: Value,
    like: Value | None = None,
    *,
    type: Literal["NEAREST", "LINEAR"] = "LINEAR",
    antialias: bool = True,
    height: int = 0,
    width: int = 0,
    factor: float = 1.0,
) -> Value:
    if like:
        sizes = b.shape_of(like, [2, 3])
    elif height and width:
        sizes = b.const([height, width])
    else:
        sizes = b.const([int(size * factor) for size in x.type.static_shape[2:]])
    if type == "NEAREST":
        return resize(b, x, sizes, "nearest", "half_pixel", nearest_mode="round_prefer_ceil")
    return resize(b, x, sizes, "linear", "half_pixel", antialias=antialias)


@caffe_layer("Upsample")
def upsample(
    b: Translator,
    x: Value,
    places: Value | None = None,
    *,
    scale: int = 2,
    scale_h: int = 0,
    scale_w: int = 0,
    pad_out_h: bool = False,
    pad_out_w: bool = False,
    upsample_h: int = 0,
    upsample_w: int = 0,
) -> Value:
    """The YOLO forks repeat each pixel. SegNet and ENet put it back where a pool found it."""
    sizes = b.mul(b.shape_of(x, [2, 3]), [scale_h or scale, scale_w or scale])
    sizes = b.sub(sizes, [int(pad_out_h), int(pad_out_w)])
    if upsample_h and upsample_w:
        sizes = b.const([upsample_h, upsample_w])
    if places is None:
        return resize(b, x, sizes, "nearest", "asymmetric", nearest_mode="floor")
    if places.type.merged(x.type) is None:
        raise InvalidOp(f"the mask {places.type} does not fit {x.type}")
    if isinstance(places.op, ops.Convert):  # the pool's own integers: FP16 cannot count that far
        (places,) = places.node.inputs
    blank = b.broadcast(b.const(0, x.dtype), b.vector(b.shape_of(x, [0, 1]), sizes))
    planes, indices, values = (
        b.reshape(part, [0, 0, -1], special_zero=True)
        for part in (blank, b.convert(places, DType.i32), x)
    )
    return b.reshape(b(ops.ScatterElementsUpdate(), planes, indices, values, 2), b.shape_of(blank))
