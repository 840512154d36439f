"""Resize and Upsample: one Interpolate where that means the same, and else an axis at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mo import ops
from mo.builder import Builder
from mo.errors import InvalidOp, quoted
from mo.front.onnx.registry import onnx_op
from mo.ir import DType, Value
from mo.ir.shapes import axes_of, same_dim

_MODES = {"nearest": "nearest", "linear": "linear_onnx", "cubic": "cubic"}
_CROP, _SYMMETRIC = "tf_crop_and_resize", "half_pixel_symmetric"
_TIE = 1e-6  # this near a half is a tie that rounding has blurred


class Method(NamedTuple):
    """Resize's attributes."""

    mode: str = "nearest"
    coordinate_transformation_mode: str = "half_pixel"
    nearest_mode: str = "round_prefer_floor"
    cubic_coeff_a: float = -0.75
    antialias: int = 0
    exclude_outside: int = 0
    extrapolation_value: float = 0.0

    def interpolate(self, given: str) -> ops.Interpolate:
        how = self.coordinate_transformation_mode
        return ops.Interpolate.parse(
            mode=_MODES.get(self.mode, self.mode),
            shape_calculation_mode=given,
            coordinate_transformation_mode="half_pixel" if how in (_CROP, _SYMMETRIC) else how,
            nearest_mode=self.nearest_mode,
            cube_coeff=self.cubic_coeff_a,
        )


class Axis(NamedTuple):
    """What happens to one axis. The values are scalars."""

    number: int
    size: Value
    length: Value  # the size afterwards
    scale: Value
    crop: tuple[Value, Value] | None

    @property
    def keeps_size(self) -> bool:
        return self.size.known is not None and bool(self.size.known == self.length.known)

    @property
    def is_unchanged(self) -> bool:
        whole = self.crop is None or [end.known for end in self.crop] == [0, 1]
        return bool(whole and self.scale.known == 1)


@onnx_op("Upsample", since=7)
def upsample7(b: Builder, x: Value, *, scales: Sequence[float], mode: str = "nearest") -> Value:
    return resize10(b, x, b.const(scales, DType.f32), mode=mode)


@onnx_op("Upsample", since=9)
@onnx_op("Resize", since=10)
def resize10(b: Builder, x: Value, scales: Value, *, mode: str = "nearest") -> Value:
    return _resize(b, x, Method(mode.replace("bilinear", "linear"), "asymmetric", "simple"), scales)


@onnx_op("Resize", since=11)
def resize11(
    b: Builder,
    x: Value,
    roi: Value | None = None,
    scales: Value | None = None,
    sizes: Value | None = None,
    *,
    axes: Sequence[int] = (),
    keep_aspect_ratio_policy: str = "stretch",
    **attributes: Any,
) -> Value:
    if unknown := attributes.keys() - Method._fields:
        raise InvalidOp(f"the attribute {quoted(sorted(unknown))} is not understood")
    targets = [target for target in (sizes, scales) if target and target.type.size != 0]
    if not targets:
        raise InvalidOp("it needs scales or sizes")
    return _resize(b, x, Method(**attributes), targets[0], axes, keep_aspect_ratio_policy, roi)


def _resize(
    b: Builder,
    x: Value,
    method: Method,
    target: Value,
    axes: Sequence[int] = (),
    policy: str = "stretch",
    roi: Value | None = None,
) -> Value:
    """`target` holds scales if it is of floats, and sizes otherwise."""
    op = method.interpolate("scales" if target.dtype.is_float else "sizes")
    numbers = axes_of(axes, x.rank) or range(x.rank)
    same_dim("the counts of axes and of scales or sizes", len(numbers), target.type.size)
    crops = method.coordinate_transformation_mode == _CROP
    plan = _plan(b, x, target, numbers, policy, roi if crops else None)
    plan = sorted((axis for axis in plan if not axis.is_unchanged), key=lambda axis: axis.number)
    # As in onnxruntime and PyTorch, scales that change no size change nothing.
    if all(axis.keeps_size and not axis.crop for axis in plan):
        return x
    y = x if x.dtype.is_float or method.mode == "nearest" else b.convert(x, DType.f32)
    keeps_ratio = policy != "stretch" and not target.dtype.is_float
    if not keeps_ratio and _is_interpolate(x, method, plan, target.dtype.is_float):
        counts = b.vector(*(axis.length for axis in plan))
        if target.dtype.is_float:
            scales = np.array([axis.scale.data for axis in plan])
        else:
            scales = np.array([axis.scale.known or 1 for axis in plan], np.float32)
        y = b(op, y, counts, scales, [axis.number for axis in plan])
    else:
        y = _by_axis(b, y, method, plan)
    if y.dtype is x.dtype:
        return y
    limits = np.iinfo(x.dtype.numpy)
    return b.convert(b(ops.Clamp(min=limits.min, max=limits.max), y), x.dtype)


def _plan(
    b: Builder, x: Value, target: Value, numbers: Sequence[int], policy: str, roi: Value | None
) -> list[Axis]:
    sizes = [b.size_of(x, number) for number in numbers]
    given = [b.gather(target, index) for index in range(len(numbers))]
    if target.dtype.is_float:
        scales = [b.convert(scale, DType.f32) for scale in given]
        if any(scale.known is not None and not 0 < scale.known < np.inf for scale in scales):
            raise InvalidOp("the scales must be positive")
        counts = [_scaled(b, size, scale, 0) for size, scale in zip(sizes, scales, strict=True)]
    else:
        counts = given
        scales = [b.div(_real(b, n), _real(b, size)) for n, size in zip(given, sizes, strict=True)]
        if policy != "stretch":
            pick = {"not_larger": ops.ReduceMin, "not_smaller": ops.ReduceMax}[policy]
            listed = b.concat([b.unsqueeze(scale, [0]) for scale in scales], 0)
            scales = [b.reduce(pick, listed, [0])] * len(sizes)
            counts = [_scaled(b, size, scales[0], 0.5) for size in sizes]
    crops = [
        (_real(b, b.gather(roi, index)), _real(b, b.gather(roi, len(sizes) + index)))
        if roi
        else None
        for index in range(len(sizes))
    ]
    return list(map(Axis, numbers, sizes, counts, scales, crops))


def _real(b: Builder, value: Value) -> Value:
    return b.convert(value, DType.f32)


def _scaled(b: Builder, size: Value, scale: Value, rounding: float) -> Value:
    product = b.mul(_real(b, size), scale)
    return b.convert(b(ops.Floor(), b.add(product, rounding) if rounding else product), DType.i64)


def _is_interpolate(x: Value, method: Method, plan: Sequence[Axis], by_scale: bool) -> bool:
    """Whether Interpolate means the same, and OpenVINO has a kernel for it."""
    if method.coordinate_transformation_mode in (_CROP, _SYMMETRIC):
        return False
    if method.mode == "cubic" and (method.exclude_outside or x.rank != 4):
        return False
    for axis in plan:
        scale, size, count = axis.scale.known, axis.size.known, axis.length.known
        if method.antialias and method.mode != "nearest" and (scale is None or scale < 1):
            return False
        if axis.number < 2 and scale is not None:
            return False
        if _may_blur_a_tie(method, axis):
            return False
        # Interpolate leaves an axis alone if its size stays, even where the scale is not 1.
        if by_scale and (scale is None or (1 < scale < 1.5 if size is None else size == count)):
            return False
    return x.rank in (3, 4, 5)


def _may_blur_a_tie(method: Method, axis: Axis) -> bool:
    """Interpolate would round such a coordinate to whichever side it happens to lie on."""
    if method.mode != "nearest" or not method.nearest_mode.startswith("round"):
        return False
    if axis.size.known is None or axis.length.known is None:
        return axis.scale.known is None or bool(axis.scale.known % 1)  # whole scales divide exactly
    numbers = (value.data.item() for value in (axis.size, axis.length, axis.scale))
    offsets = method.interpolate("sizes").coordinates(*numbers) % 1 - 0.5
    against = offsets if method.nearest_mode == "round_prefer_floor" else -offsets
    return bool(np.any((against > 0) & (against < _TIE)))


def _by_axis(b: Builder, x: Value, method: Method, plan: Sequence[Axis]) -> Value:
    outside = []
    for axis in plan:
        at = _coordinates(b, method.coordinate_transformation_mode, axis)
        last = _real(b, b.sub(axis.size, 1))
        if axis.crop:
            beyond = b(ops.LogicalOr(), b(ops.Less(), at, 0), b(ops.Greater(), at, last))
            outside.append(b.per_channel(beyond, x.rank, axis.number))
        if method.mode == "nearest":
            x = _take(b, x, axis, _nearest(b, method.nearest_mode, at, axis.scale))
        else:
            sources, weights = _taps(b, method, axis, at)
            weights = b.unsqueeze(b.convert(weights, x.dtype), range(2, x.rank + 1 - axis.number))
            x = b.reduce(
                ops.ReduceSum, b.mul(_take(b, x, axis, sources), weights), [axis.number + 1]
            )
    for beyond in outside:
        x = b.select(beyond, np.array(method.extrapolation_value).astype(x.dtype.numpy), x)
    return x


def _take(b: Builder, x: Value, axis: Axis, sources: Value) -> Value:
    inside = b.minimum(b.maximum(b.convert(sources, DType.i64), 0), b.sub(axis.size, 1))
    return b.gather(x, inside, axis.number)


def _coordinates(b: Builder, how: str, axis: Axis) -> Value:
    """Where each result lies on the input's axis."""
    index, size, count = (_real(b, v) for v in (b.arange(axis.length), axis.size, axis.length))
    last, gaps = b.sub(size, 1), b.maximum(b.sub(count, 1), 1)
    is_single = b(ops.Equal(), axis.length, 1)
    if how == "asymmetric":
        return b.div(index, axis.scale)
    if how == "align_corners":
        return b.div(b.mul(index, last), gaps)
    if how == _CROP:
        start, end = axis.crop or (b.const(0.0), b.const(1.0))
        steps = b.mul(b.mul(b.select(is_single, 0.5, index), b.sub(end, start)), last)
        return b.add(b.mul(start, last), b.div(steps, gaps))
    if how == _SYMMETRIC:
        from_middle = b.sub(index, b.mul(b.sub(count, 1), 0.5))
        return b.add(b.div(from_middle, axis.scale), b.mul(last, 0.5))
    centre = b.div(b.add(index, 0.5), axis.scale)
    if how == "tf_half_pixel_for_nn":
        return centre
    at = b.sub(centre, 0.5)
    return b.select(is_single, 0, at) if how == "pytorch_half_pixel" else at


def _nearest(b: Builder, rounding: str, at: Value, scale: Value) -> Value:
    if rounding == "simple":
        return b.select(b(ops.Less(), scale, 1), b(ops.Ceiling(), at), b(ops.Floor(), at))
    if rounding in ("floor", "ceil"):
        return b(ops.Floor() if rounding == "floor" else ops.Ceiling(), at)
    below = b(ops.Floor(), at)
    turning = 0.5 + _TIE if rounding == "round_prefer_floor" else 0.5 - _TIE
    return b.add(below, _real(b, b(ops.Greater(), b.sub(at, below), turning)))


def _taps(b: Builder, method: Method, axis: Axis, at: Value) -> tuple[Value, Value]:
    """The sources of each result and their weights, both as [count, taps]."""
    slope = b.minimum(axis.scale, 1) if method.antialias else b.const(1.0)
    reach = b(ops.Ceiling(), b.div(2 if method.mode == "cubic" else 1, slope))
    offsets = b.sub(_real(b, b.arange(b.convert(b.mul(reach, 2), DType.i64))), b.sub(reach, 1))
    at = b.unsqueeze(at, [1])
    sources = b.add(b(ops.Floor(), at), offsets)
    distance = b.mul(b(ops.Abs(), b.sub(sources, at)), slope)
    if method.mode == "cubic":
        weights = cubic_weights(b, distance, method.cubic_coeff_a)
    else:
        weights = b.maximum(b.sub(1, distance), 0)
    if method.exclude_outside:
        weights = b.mul(weights, _real(b, is_inside(b, sources, _real(b, axis.size))))
    if method.exclude_outside or method.antialias:
        weights = b.div(weights, b.reduce(ops.ReduceSum, weights, [1], keep_dims=True))
    return sources, weights


def is_inside(b: Builder, index: Value, size: Value) -> Value:
    return b(ops.LogicalAnd(), b(ops.GreaterEqual(), index, 0), b(ops.Less(), index, size))


def cubic_weights(b: Builder, distance: Value, a: float) -> Value:
    """Keys' kernel, as two factored cubics that each vanish outside their own range."""
    near, far = b.minimum(distance, 1), b(ops.Clamp(min=1, max=2), distance)
    inner = b.mul(b.sub(near, 1), b.sub(b.mul(b.sub(b.mul(near, a + 2), 1), near), 1))
    outer = b.mul(b.mul(b.sub(far, 1), a), b(ops.SquaredDifference(), far, 2))
    return b.add(inner, outer)
