"""Ops that pool regions of interest into maps of one size."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from mo.errors import InvalidOp
from mo.ir import Array, Op, TensorType, Value
from mo.ir.shapes import data_dtype, require_rank, same_dim
from mo.ops.boxes import HIGH_CORNER
from mo.ops.sampling import bilinear
from mo.ops.unary import round_away

__all__ = ["PSROIPooling", "ROIAlign", "ROIAlign9", "ROIPooling"]


def _check(x: Value, regions: Value, columns: int, *sizes: int) -> None:
    require_rank("the input", x, 4)
    require_rank("the regions", regions, 2)
    same_dim(f"the size of a region and {columns}", regions.shape[1], columns)
    data_dtype(x, regions)
    if min(sizes) < 1:
        raise InvalidOp("the pooled sizes must be positive")


class ROIPooling(Op, opset=2):
    """A region is an image's number and corners: in pixels for `max`, and else from 0 to 1."""

    pooled_h: int
    pooled_w: int
    spatial_scale: float = 1.0
    method: Literal["max", "bilinear"] = "max"

    def infer(self, x: Value, regions: Value) -> TensorType:
        _check(x, regions, 5, self.pooled_h, self.pooled_w)
        return TensorType(x.dtype, (regions.shape[0], x.shape[1], self.pooled_h, self.pooled_w))

    def evaluate(self, x: Array, regions: Array) -> Array:
        result = np.zeros((len(regions), x.shape[1], self.pooled_h, self.pooled_w), x.dtype)
        for pooled, region in zip(result, regions, strict=True):
            if region[0] < 0:
                break  # Proposal's end of the list
            image = x[int(region[0])]
            if self.method == "bilinear":
                pooled[...] = _crop_and_resize(image, region[1:], self.pooled_h, self.pooled_w)
                continue
            left, top, right, bottom = round_away(region[1:] * self.spatial_scale)
            rows = _bins(0, max(bottom - top + 1, 1), self.pooled_h) + int(top)
            columns = _bins(0, max(right - left + 1, 1), self.pooled_w) + int(left)
            maps = np.broadcast_to(image[:, None, None], pooled.shape + image.shape[1:])
            _pool_bins(pooled, maps, rows, columns, np.max)
        return result


class PSROIPooling(Op, opset=2):
    """Position-sensitive pooling: each bin reads channels of its own."""

    output_dim: int
    group_size: int = 1
    spatial_scale: float
    mode: Literal["average", "bilinear"] = "average"
    spatial_bins_x: int = 1
    spatial_bins_y: int = 1

    def infer(self, x: Value, regions: Value) -> TensorType:
        size = self.group_size
        bins = size**2 if self.mode == "average" else self.spatial_bins_x * self.spatial_bins_y
        _check(x, regions, 5, size, bins, self.output_dim)
        same_dim("the channels and the bins of all outputs", x.shape[1], self.output_dim * bins)
        return TensorType(x.dtype, (regions.shape[0], self.output_dim, size, size))

    def evaluate(self, x: Array, regions: Array) -> Array:
        size = self.group_size
        result = np.zeros((len(regions), self.output_dim, size, size), x.dtype)
        pool = self._average if self.mode == "average" else self._bilinear
        for pooled, region in zip(result, regions, strict=True):
            if region[0] < 0:
                break
            pool(pooled, x[int(region[0])], region[1:])
        return result

    def _average(self, pooled: Array, image: Array, box: Array) -> None:
        size = self.group_size
        left, top, right, bottom = (round_away(box) + HIGH_CORNER) * self.spatial_scale
        rows = _bins(top, max(bottom - top, 0.1), size)
        columns = _bins(left, max(right - left, 0.1), size)
        maps = image.reshape(self.output_dim, size, size, *image.shape[1:])
        _pool_bins(pooled, maps, rows, columns, np.mean)

    def _bilinear(self, pooled: Array, image: Array, box: Array) -> None:
        down, across, size = self.spatial_bins_y, self.spatial_bins_x, self.group_size
        left, top, right, bottom = box * self.spatial_scale
        xs, ys = np.linspace(left, right, across + 1), np.linspace(top, bottom, down + 1)
        maps = image.reshape(down, across, self.output_dim, *image.shape[1:])
        for row, column in np.ndindex(down, across):
            part = np.array([xs[column], ys[row], xs[column + 1], ys[row + 1]])
            pooled += _crop_and_resize(maps[row, column], part, size, size) / (down * across)


class ROIAlign(Op, opset=3):
    """The operands are the maps, the regions' corners, and each region's image."""

    pooled_h: int
    pooled_w: int
    sampling_ratio: int = 0  # samples each way in a bin; 0 for about one per pixel
    spatial_scale: float = 1.0
    mode: Literal["avg", "max"] = "avg"

    def infer(self, x: Value, regions: Value, images: Value) -> TensorType:
        _check(x, regions, 4, self.pooled_h, self.pooled_w)
        require_rank("the images' numbers", images, 1)
        count = same_dim("the counts of regions and images", regions.shape[0], images.shape[0])
        return TensorType(x.dtype, (count, x.shape[1], self.pooled_h, self.pooled_w))

    def evaluate(self, x: Array, regions: Array, images: Array) -> Array:
        result = np.zeros((len(regions), x.shape[1], self.pooled_h, self.pooled_w), x.dtype)
        for pooled, region, image in zip(result, regions, images, strict=True):
            pooled[...] = self.align(x[image], *self._placed(region))
        return result

    def align(self, image: Array, corner: Array, size: Array) -> Array:
        """One region of one image, from the x and y of its low corner and of its size."""
        xs = self._samples(corner[0], size[0], self.pooled_w)
        ys = self._samples(corner[1], size[1], self.pooled_h)[..., None, None]
        if not xs.size or not ys.size:
            return np.zeros((), image.dtype)
        height, width = image.shape[1:]
        near = (ys >= -1) & (ys <= height) & (xs >= -1) & (xs <= width)
        values = np.where(near, bilinear(image, ys.clip(0, height - 1), xs.clip(0, width - 1)), 0)
        return np.asarray(
            values.mean((2, 4)) if self.mode == "avg" else values.max((2, 4), initial=0)
        )

    def _placed(self, region: Array) -> tuple[Array, Array]:
        box = region * self.spatial_scale
        return box[:2], np.maximum(box[2:] - box[:2], 1)

    def _samples(self, start: float, size: float, bins: int) -> Array:
        count = self.sampling_ratio or max(math.ceil(size / bins), 0)
        within = (np.arange(count, dtype=np.float32) + 0.5) / max(count, 1)
        return start + (np.arange(bins, dtype=np.float32)[:, None] + within) * (size / bins)


class ROIAlign9(ROIAlign, opset=9, name="ROIAlign"):
    """With half-pixel shifts, under which a region may be smaller than a pixel."""

    aligned_mode: Literal["asymmetric", "half_pixel_for_nn", "half_pixel"] = "asymmetric"

    def _placed(self, region: Array) -> tuple[Array, Array]:
        if self.aligned_mode == "asymmetric":
            return super()._placed(region)
        box = (region + 0.5 * (self.aligned_mode == "half_pixel")) * self.spatial_scale - 0.5
        return box[:2], box[2:] - box[:2]


def _bins(start: float, size: float, count: int) -> Array:
    """The first pixel of each bin and the one after its last, as [count, 2]."""
    edges = np.arange(count + 1, dtype=np.float32) * (np.float32(size) / count) + start
    return np.stack([np.floor(edges[:-1]), np.ceil(edges[1:])], 1).astype(np.intp)


def _pool_bins(
    pooled: Array,
    maps: Array,
    rows: Array,
    columns: Array,
    reduce: Callable[..., Array],
) -> None:
    """Fill `pooled` from `maps`, which holds an image for each of its elements."""
    for row, column in np.ndindex(pooled.shape[1:]):
        inside = maps[:, row, column, slice(*rows[row].clip(0)), slice(*columns[column].clip(0))]
        if inside.size:
            pooled[:, row, column] = reduce(inside, axis=(1, 2))


def _crop_and_resize(image: Array, box: Array, rows: int, columns: int) -> Array:
    def spread(low: float, high: float, count: int, size: int) -> Array:
        return (np.linspace(low, high, count) if count > 1 else np.full(1, (low + high) / 2)) * size

    last_y, last_x = image.shape[1] - 1, image.shape[2] - 1
    ys, xs = spread(box[1], box[3], rows, last_y)[:, None], spread(box[0], box[2], columns, last_x)
    inside = (ys >= 0) & (ys <= last_y) & (xs >= 0) & (xs <= last_x)
    return np.where(inside, bilinear(image, ys, xs), 0)
