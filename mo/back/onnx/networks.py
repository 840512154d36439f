"""Convolutions, pools, normalisations, resampling and detection in ONNX."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mo import ops
from mo.back.onnx.lower import Exporter, exports
from mo.errors import Unsupported
from mo.ir import DType, TensorType, Value
from mo.ops.convolution import Filtering, Forward, Transposed
from mo.ops.window import Sliding, Window, extent

_FIX_SIZES = "--input_shape with the sizes that you will use"


def _is_fixed(x: Value) -> bool:
    return None not in x.shape[2:]


def _pads(op: Sliding, window: Window | None = None) -> dict[str, Any]:
    """Explicit pads where the window is known, since runtimes differ on automatic ones."""
    if window or op.auto_pad == "explicit":
        source = window or op
        return {"strides": op.strides, "pads": source.pads_begin + source.pads_end}
    return {"strides": op.strides, "auto_pad": op.auto_pad.upper()}


def _merged_groups(b: Exporter, op: Filtering, weights: Value) -> tuple[Value, int]:
    if not op.grouped:
        return weights, 1
    groups, each, *rest = weights.type.static_shape
    if isinstance(weights.op, ops.Const):
        return b.const(weights.data.reshape(groups * each, *rest)), groups
    return b.reshape(weights, [groups * each, *rest]), groups


@exports(Forward)
def convolution(b: Exporter, op: Forward, x: Value, weights: Value) -> Value:
    window = op.window(x, weights) if _is_fixed(x) and weights.type.is_static else None
    weights, groups = _merged_groups(b, op, weights)
    return b.onnx("Conv", x, weights, dilations=op.dilations, group=groups, **_pads(op, window))


@exports(Transposed)
def transposed(b: Exporter, op: Transposed, x: Value, weights: Value, *sizes: Value) -> Value:
    merged, groups = _merged_groups(b, op, weights)
    settings: dict[str, Any] = {"strides": op.strides, "dilations": op.dilations, "group": groups}
    if op.auto_pad != "explicit" and not sizes:  # then nothing is cropped
        op = op.replace(auto_pad="explicit", pads_begin=(), pads_end=())
    if sizes:
        window = op.window(x, weights, *sizes)
        begin, reach = window.pads_begin, np.array(window.reach)
    else:
        begin, reach = op.pads_begin, np.subtract(op.pads_end, op.output_padding)
    extra = np.maximum(-reach, 0)
    settings["pads"] = [*begin, *np.maximum(reach, 0)]
    if np.all(extra < op.strides):
        return b.onnx("ConvTranspose", x, merged, output_padding=extra, **settings)
    short = TensorType(x.dtype, (None,) * x.rank)
    (y,) = b.onnx_node("ConvTranspose", [x, merged], [short], **settings)
    return b(ops.Pad(), y, [0] * x.rank, [0, 0, *extra])


@exports(ops.DeformableConvolution8)
def deformable_convolution(
    b: Exporter,
    op: ops.DeformableConvolution8,
    x: Value,
    offsets: Value,
    weights: Value,
    *mask: Value,
) -> Value:
    if not op.bilinear_interpolation_pad:
        raise Unsupported("the ONNX op always interpolates with zeros at the image border")
    window = None if op.auto_pad == "explicit" else op.window(x, weights)
    settings = {"group": op.group, "offset_group": op.deformable_group, **_pads(op, window)}
    return b.onnx(
        "DeformConv", x, weights, offsets, None, *mask, dilations=op.dilations, **settings
    )


def _pool_settings(op: ops.Pool, x: Value) -> dict[str, Any]:
    """On fixed sizes, rounding up becomes more padding at the end."""
    gaps = op.attributes.get("dilations", (1,) * len(op.kernel))
    settings = {"kernel_shape": op.kernel, "dilations": gaps}
    if _is_fixed(x):
        window = op.window(x)
        ends = tuple(max(reach, 0) for reach in window.reach)
        starts_outside = np.greater_equal(ends, window.extents).any()
        if starts_outside or np.less(ends, op.kernel).all():
            return settings | _pads(op, window._replace(pads_end=ends))
        return settings | _pads(op, window) | {"ceil_mode": op.rounding_type != "floor"}
    axes = zip(op.strides, op.pads_end, map(extent, op.kernel, gaps), strict=True)
    if op.rounding_type == "ceil" and any(step + end > span for step, end, span in axes):
        raise Unsupported(
            "ONNX would drop a last window that starts past the input", hint=_FIX_SIZES
        )
    return settings | _pads(op) | {"ceil_mode": op.rounding_type != "floor"}


def _wide_pads(op: ops.Pool, settings: dict[str, Any]) -> tuple[list[int], list[int]] | None:
    """Takes pads out of `settings` if they are as large as the kernel, which runtimes refuse."""
    pads, count = settings.get("pads"), len(op.kernel)
    if pads is None or np.less(pads, op.kernel * 2).all():
        return None
    del settings["pads"]
    return [0, 0, *pads[:count]], [0, 0, *pads[count:]]


@exports(ops.MaxPool, ops.MaxPool8)
def max_pool(b: Exporter, op: ops.Pool, x: Value) -> Sequence[Value]:
    settings, types = _pool_settings(op, x), list(b.wanted)
    if not isinstance(op, ops.MaxPool8):
        if pads := _wide_pads(op, settings):
            lowest = -np.inf if x.dtype.is_float else np.iinfo(x.dtype.numpy).min
            x = b(ops.Pad(), x, *pads, b.const(lowest, x.dtype))
        return b.onnx_node("MaxPool", [x], types, **settings)
    types[1] = TensorType(DType.i64, types[1].shape)
    values, indices = b.onnx_node("MaxPool", [x], types, **settings)
    if first := op.axis % x.rank:
        span = b.reduce(ops.ReduceProd, b.shape_of(x, range(first, x.rank)), [0])
        indices = b(ops.FloorMod(), indices, span)
    return values, indices


@exports(ops.AvgPool)
def average_pool(b: Exporter, op: ops.AvgPool, x: Value) -> Value:
    settings = _pool_settings(op, x)
    has_pads = op.auto_pad.startswith("same") or (
        op.auto_pad == "explicit" and any(op.pads_begin + op.pads_end)
    )
    counts_pads = not op.exclude_pad and has_pads
    if counts_pads and settings.get("ceil_mode"):
        raise Unsupported(
            "ONNX does not count the part of a window that lies outside the padded input",
            hint=_FIX_SIZES,
        )
    if (pads := _wide_pads(op, settings)) is None:
        return b.onnx("AveragePool", x, count_include_pad=counts_pads, **settings)
    means = b.onnx("AveragePool", b(ops.Pad(), x, *pads), **settings)
    return b.mul(
        means, b.const(math.prod(op.kernel) / np.maximum(op.counts(op.window(x)), 1), x.dtype)
    )


@exports(ops.MVN)
def mvn(b: Exporter, op: ops.MVN, x: Value, axes: Value) -> Value:
    mean = ops.ReduceMean(keep_dims=True)
    centred = b.sub(x, b(mean, x, axes))
    if not op.normalize_variance:
        return centred
    variance = b(mean, b.mul(centred, centred), axes)
    if op.eps_mode == "inside_sqrt":
        return b.div(centred, b(ops.Sqrt(), b.add(variance, op.eps)))
    return b.div(centred, b.add(b(ops.Sqrt(), variance), op.eps))


@exports(ops.NormalizeL2)
def normalize_l2(b: Exporter, op: ops.NormalizeL2, x: Value, axes: Value) -> Value:
    if axes.type.size == 0:
        return b(ops.NotEqual(), x, 0)
    squares = b(ops.ReduceSum(keep_dims=True), b.mul(x, x), axes)
    guard = b.add if op.eps_mode == "add" else b.maximum
    return b.div(x, b(ops.Sqrt(), guard(squares, op.eps)))


@exports(ops.GRN)
def grn(b: Exporter, op: ops.GRN, x: Value) -> Value:
    return b(ops.NormalizeL2(eps=op.bias, eps_mode="add"), x, [1])


@exports(ops.LRN)
def lrn(b: Exporter, op: ops.LRN, x: Value, axes: Value) -> Value:
    if axes.ints() == (1,) and x.rank == 4 and op.size % 2:
        return b.onnx("LRN", x, **op.attributes)
    sums, radius = b.mul(x, x), (op.size - 1) // 2
    for axis in axes.ints():
        pads = [radius * (other == axis % x.rank) for other in range(x.rank)]
        padded, size = b(ops.Pad(), sums, pads, pads), b.size_of(x, axis)
        shifts = (b.slice(padded, axis, k, b.add(size, k)) for k in range(2 * radius + 1))
        sums = functools.reduce(b.add, shifts)
    scale = op.alpha / op.size ** len(axes.ints())
    return b.mul(x, b(ops.Power(power=-op.beta, scale=scale, shift=op.bias), sums))


@exports(ops.Interpolate)
def interpolate(
    b: Exporter, op: ops.Interpolate, x: Value, sizes: Value, scales: Value, axes: Value
) -> Value:
    if any(op.pads_begin + op.pads_end):
        x = b(
            ops.Pad(),
            x,
            *([*pads, *[0] * x.rank][: x.rank] for pads in (op.pads_begin, op.pads_end)),
        )
    numbers, by_size = [axis % x.rank for axis in axes.ints()], op.shape_calculation_mode == "sizes"
    factors = None if by_size else scales.known
    before, after = (np.array(shape)[numbers] for shape in (x.shape, b.wanted[0].shape))
    if None not in (*before, *after):
        factors = (after / before).astype(np.float32) if by_size else scales.data.ravel()
        changes = before != after
        is_image = x.rank == 4 and all(np.greater_equal(numbers, 2)[changes])
        if not is_image or any(factors[~changes] != 1) or _rounding(op, factors) is None:
            return _resampled(b, op, x, numbers, factors)
    if (rounding := _rounding(op, factors)) is None:
        raise Unsupported("ONNX's Resize has no such mode", hint=_FIX_SIZES)
    target = [None, b.i64(sizes)] if by_size else [b.convert(scales, DType.f32)]
    return b.onnx(
        "Resize",
        x,
        None,
        *target,
        axes=numbers,
        mode=op.mode.removesuffix("_onnx"),
        coordinate_transformation_mode=op.coordinate_transformation_mode,
        nearest_mode=rounding,
        cubic_coeff_a=op.cube_coeff,
    )


def _rounding(op: ops.Interpolate, factors: Any) -> str | None:
    """Resize's nearest_mode, or None if that op cannot do the same."""
    if op.coordinate_transformation_mode == "tf_half_pixel_for_nn":
        return None
    if op.mode != "nearest":
        return None if op.mode == "linear" and op.antialias else "floor"
    if op.nearest_mode != "simple":
        return op.nearest_mode
    if factors is None or np.min(factors) < 1 < np.max(factors):
        return None
    return "ceil" if np.min(factors) < 1 else "floor"


def _resampled(
    b: Exporter, op: ops.Interpolate, x: Value, axes: Sequence[int], factors: Any
) -> Value:
    widened, is_float = op.antialias and np.min(factors) < 1, x.dtype.is_float
    for axis, scale in zip(axes, factors, strict=True):
        size, count = x.shape[axis] or 0, b.wanted[0].shape[axis] or 0
        if op.mode == "nearest":
            x = x if size == count else b.gather(x, op.nearest_sources(size, count, scale), axis)
        elif size != count or widened:
            x = x if x.dtype.is_float else b.convert(x, DType.f64)
            sources, weights = op.taps(size, count, scale, widened)
            shares = b.const(weights.reshape(weights.shape + (1,) * (x.rank - 1 - axis)), x.dtype)
            x = b.reduce(ops.ReduceSum, b.mul(b.gather(x, sources, axis), shares), [axis])
    return x if is_float else b(ops.Round(), x)


@exports(ops.GridSample)
def grid_sample(b: Exporter, op: ops.GridSample, x: Value, grid: Value) -> Value:
    settings: dict[str, Any] = op.attributes | {"mode": op.mode.removeprefix("bi")}
    return b.onnx("GridSample", x, grid, **settings)


@exports(ops.DFT, ops.IDFT)
def dft(b: Exporter, op: ops.DFT | ops.IDFT, x: Value, axes: Value, *sizes: Value) -> Value:
    rank = x.rank
    x = b.unsqueeze(x, [0])  # ONNX's first axis is the batch
    for index in range(len(axes.elements())):
        axis = b.add(b(ops.FloorMod(), b.gather(b.vector(axes), index), rank - 1), 1)
        length = None
        if sizes:
            given = b.gather(b.vector(*sizes), index)
            length = b.select(b(ops.Less(), given, 0), b.gather(b.shape_of(x), axis), given)
        type = TensorType(x.dtype, (1, *[None] * (rank - 1), 2))
        (x,) = b.onnx_node("DFT", [x, length, axis], [type], inverse=op.inverse)
    return b.squeeze(x, [0])


@exports(ops.RegionYolo)
def region_yolo(b: Exporter, op: ops.RegionYolo, x: Value) -> Value:
    entries = b.reshape(x, [0, op.regions, op.coords + 1 + op.classes, -1], special_zero=True)
    place, size, objectness, classes = b.split(entries, 2, [2, op.coords - 2, 1, op.classes])
    classes = b(ops.Softmax(axis=2) if op.do_softmax else ops.Sigmoid(), classes)
    y = b.concat([b(ops.Sigmoid(), place), size, b(ops.Sigmoid(), objectness), classes], 2)
    if not op.do_softmax:
        return b.reshape(y, b.shape_of(x))
    kept = range(op.axis % 4), range(op.end_axis % 4 + 1, 4)
    return b.reshape(y, b.vector(b.shape_of(x, kept[0]), -1, b.shape_of(x, kept[1])))


@exports(ops.ROIPooling)
def roi_pooling(b: Exporter, op: ops.ROIPooling, x: Value, regions: Value) -> Value:
    if op.method != "max":
        raise Unsupported("ONNX has no bilinear pooling of regions")
    shape = op.pooled_h, op.pooled_w
    return b.onnx("MaxRoiPool", x, regions, pooled_shape=shape, spatial_scale=op.spatial_scale)


@exports(ops.ROIAlign)
def roi_align(b: Exporter, op: ops.ROIAlign, x: Value, regions: Value, images: Value) -> Value:
    if op.mode != "avg":
        raise Unsupported("the max mode of the ONNX op computes a different result")
    how = op.attributes.get("aligned_mode", "asymmetric")
    return b.onnx(
        "RoiAlign",
        x,
        b.add(regions, 0.5) if how == "half_pixel" else regions,
        b.i64(images),
        coordinate_transformation_mode="output_half_pixel" if how == "asymmetric" else "half_pixel",
        output_height=op.pooled_h,
        output_width=op.pooled_w,
        sampling_ratio=op.sampling_ratio,
        spatial_scale=op.spatial_scale,
    )


@exports(ops.NonMaxSuppression)
def non_max_suppression(
    b: Exporter, op: ops.NonMaxSuppression, boxes: Value, scores: Value, *limits: Value
) -> Sequence[Value]:
    most, overlap, least, sigma = (*limits, *[b.const(0.0)] * (4 - len(limits)))
    if sigma.known is None or sigma.known.any():
        raise Unsupported("ONNX has no soft NMS")
    boxes, scores, overlap, least = (
        b.convert(v, DType.f32) for v in (boxes, scores, overlap, least)
    )
    operands = boxes, scores, b.i64(most), b.minimum(overlap, 1), least
    is_centred = op.box_encoding == "center"
    rows = b.onnx("NonMaxSuppression", *operands, dtype=DType.i64, center_point_box=is_centred)
    kept, count = b(ops.GatherND(), scores, rows), b.size_of(rows, 0)
    if op.sort_result_descending:
        kept, order = b.node(ops.TopK(axis=0), kept, count).outputs
        rows = b.gather(rows, order)
    labels = b.convert(b.slice(rows, 1, 0, 2), DType.f32)
    return rows, b.concat([labels, b.unsqueeze(kept, [1])], 1), b.vector(count)
