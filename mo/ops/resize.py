"""Resampling."""

import math
from typing import Literal

import numpy as np

from mo.errors import InvalidOp
from mo.ir import Array, Dim, Op, TensorType, Value
from mo.ir.shapes import axes_of, same_dim

__all__ = ["Interpolate"]

# Coordinates are float32 on purpose: that decides which way a near tie falls.
_F32 = np.float32


class Interpolate(Op, opset=4):
    """The operands are the data, sizes, scales and axes. One of sizes and scales is not read."""

    mode: Literal["nearest", "linear", "linear_onnx", "cubic"]
    shape_calculation_mode: Literal["sizes", "scales"]
    coordinate_transformation_mode: Literal[
        "half_pixel", "pytorch_half_pixel", "asymmetric", "tf_half_pixel_for_nn", "align_corners"
    ] = "half_pixel"
    nearest_mode: Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "simple"] = (
        "round_prefer_floor"
    )
    antialias: bool = False  # only `linear` heeds it
    pads_begin: tuple[int, ...] = (0,)
    pads_end: tuple[int, ...] = (0,)
    cube_coeff: float = -0.75

    def infer(self, x: Value, sizes: Value, scales: Value, axes: Value) -> TensorType:
        pads = self._pads(x.rank)
        shape = [None if n is None else n + sum(p) for n, p in zip(x.shape, pads, strict=True)]
        by_size = self.shape_calculation_mode == "sizes"
        same_dim(
            "the counts of axes and targets", axes.type.size, (scales, sizes)[by_size].type.size
        )
        if axes.known is None:
            return TensorType(x.dtype, (None,) * x.rank)
        for index, axis in enumerate(axes_of(axes.ints(), x.rank)):
            if by_size:
                shape[axis] = sizes.elements()[index]
            else:
                shape[axis] = _scaled_dim(shape[axis], scales.sketched().flat[index])
        return TensorType(x.dtype, tuple(shape))

    def evaluate(self, x: Array, sizes: Array, scales: Array, axes: Array) -> Array:
        if any(self.pads_begin + self.pads_end):
            x = np.pad(x, self._pads(x.ndim))
        before = [x.shape[axis] for axis in axes.flat]
        if self.shape_calculation_mode == "sizes":
            after = sizes.ravel().tolist()
            factors = np.array(after, _F32) / np.array(before, _F32)
        else:
            factors = scales.ravel().astype(_F32)
            after = list(map(self.scaled, before, scales.flat))
        widened = self.antialias and bool(np.any(factors < 1))
        is_float = x.dtype.kind == "f"
        for axis, size, count, scale in zip(axes.flat, before, after, factors, strict=True):
            if count == size and not widened:
                continue
            if self.mode == "nearest" or not count:
                x = x.take(self.nearest_sources(size, count, scale), axis)
            else:
                sources, weights = self.taps(size, count, scale, widened)
                x = _blend(x if is_float else x.astype(np.float64), axis, sources, weights)
        return x if is_float or self.mode == "nearest" else np.rint(x)

    @staticmethod
    def scaled(size: int, scale: float) -> int:
        """The size that a scale leads to."""
        return math.floor(_F32(size) * _F32(scale) + _F32(1e-6))

    def coordinates(self, size: int, count: int, scale: float) -> Array:
        """Where each of `count` results lies on an axis of `size` elements."""
        at, how = np.arange(count, dtype=_F32), self.coordinate_transformation_mode
        if count == size:
            return at
        if count == 1 and how in ("align_corners", "pytorch_half_pixel"):
            return at
        if how == "align_corners":
            return at * _F32(size - 1) / _F32(count - 1)
        if how == "asymmetric":
            return at / _F32(scale)
        return np.asarray((at + 0.5) / _F32(scale) - (0 if how == "tf_half_pixel_for_nn" else 0.5))

    def nearest_sources(self, size: int, count: int, scale: float) -> Array:
        at = self.coordinates(size, count, scale).astype(np.float64)
        rounded = {
            "round_prefer_floor": np.ceil(at - 0.5),
            "round_prefer_ceil": np.floor(at + 0.5),
            "floor": np.floor(at),
            "ceil": np.ceil(at),
            "simple": np.ceil(at) if scale < 1 else np.trunc(at),
        }[self.nearest_mode]
        return np.asarray(rounded.clip(0, size - 1), np.intp)

    def taps(self, size: int, count: int, scale: float, widened: bool) -> tuple[Array, Array]:
        """The sources of each result and their weights, both as [taps, count]."""
        at = self.coordinates(size, count, scale).astype(np.float64)
        if self.mode == "linear_onnx":
            at = at.clip(0, size - 1)
        slope = float(scale) if widened and self.mode == "linear" else 1.0
        radius = 2 if self.mode == "cubic" else math.ceil(1 / slope)
        sources = np.floor(at).astype(np.intp) + np.arange(1 - radius, 1 + radius)[:, None]
        distance = np.abs(sources - at) * slope
        if self.mode == "cubic":
            return sources.clip(0, size - 1), cubic_weights(distance, self.cube_coeff)
        weights = np.maximum(1 - distance, 0) * ((sources >= 0) & (sources < size))
        total = weights.sum(0)
        return sources.clip(0, size - 1), weights / np.where(total == 0, 1, total)

    def _pads(self, rank: int) -> list[tuple[int, int]]:
        begin, end = ((*pads, *[0] * rank)[:rank] for pads in (self.pads_begin, self.pads_end))
        return list(zip(begin, end, strict=True))


def _scaled_dim(size: Dim, scale: float | None) -> Dim:
    if scale is not None and not 0 < scale < math.inf:
        raise InvalidOp(f"a scale must be positive, not {scale}")
    return None if size is None or scale is None else Interpolate.scaled(size, scale)


def cubic_weights(distance: Array, a: float) -> Array:
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    far = a * (((distance - 5) * distance + 8) * distance - 4)
    return np.asarray(np.where(distance <= 1, near, far))


def _blend(x: Array, axis: int, sources: Array, weights: Array) -> Array:
    along = (-1,) + (1,) * (x.ndim - 1 - axis % x.ndim)
    terms = (
        x.take(source, axis) * weight.astype(x.dtype).reshape(along)
        for source, weight in zip(sources, weights, strict=True)
    )
    return np.asarray(sum(terms))
