"""Ops that read an image at positions which arrive as data."""

import itertools
import math
from typing import Literal

import numpy as np

from mo.errors import InvalidOp
from mo.ir import Array, Op, TensorType, Value
from mo.ir.shapes import product, require_rank, same_dim, same_dtype
from mo.ops.convolution import Filtering
from mo.ops.resize import cubic_weights
from mo.ops.window import Window, spatial_shape

__all__ = ["DeformableConvolution", "DeformableConvolution8", "GridSample"]


def bilinear(image: Array, y: Array, x: Array) -> Array:
    """[channels, height, width] read between its pixels. It is 0 outside."""
    result = np.zeros((len(image), *np.broadcast_shapes(y.shape, x.shape)), image.dtype)
    for row, column in itertools.product(_neighbours(y, 1), _neighbours(x, 1)):
        weight = (1 - np.abs(row - y)) * (1 - np.abs(column - x))
        result += _pixels(image, row, column) * weight
    return result


def _neighbours(at: Array, radius: int) -> list[Array]:
    return [np.floor(at) + offset for offset in range(1 - radius, 1 + radius)]


def _pixels(image: Array, row: Array, column: Array) -> Array:
    inside = (row >= 0) & (row < image.shape[1]) & (column >= 0) & (column < image.shape[2])
    row, column = (np.where(inside, at, 0).astype(np.intp) for at in (row, column))
    return np.where(inside, image[:, row, column], 0)


class GridSample(Op, opset=9):
    """The grid is [batch, height, width, 2]: an x and a y, which span the image from -1 to 1."""

    align_corners: bool = False
    mode: Literal["bilinear", "bicubic", "nearest"] = "bilinear"
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros"

    def infer(self, x: Value, grid: Value) -> TensorType:
        require_rank("the input", x, 4)
        require_rank("the grid", grid, 4)
        same_dim("the size of a grid point and 2", grid.shape[3], 2)
        batch = same_dim("the batches of the input and the grid", x.shape[0], grid.shape[0])
        return TensorType(x.dtype, (batch, x.shape[1], *grid.shape[1:3]))

    def evaluate(self, x: Array, grid: Array) -> Array:
        result = np.zeros((*x.shape[:2], *grid.shape[1:3]), np.result_type(x, grid))
        for item, image in enumerate(x):
            rows, columns = (self._taps(grid[item, ..., 3 - a], x.shape[a]) for a in (2, 3))
            for (row, down), (column, across) in itertools.product(rows, columns):
                result[item] += _pixels(image, row, column) * down * across
        return result

    def _taps(self, place: Array, size: int) -> list[tuple[Array, Array]]:
        at = (place + 1) / 2 * (size - 1) if self.align_corners else ((place + 1) * size - 1) / 2
        if self.mode == "nearest":
            return [(self._inward(np.rint(at), size), np.ones_like(at))]
        cubic = self.mode == "bicubic"
        taps = [(tap, np.abs(tap - at)) for tap in _neighbours(at, 1 + cubic)]
        return [
            (self._inward(tap, size), cubic_weights(distance, -0.75) if cubic else 1 - distance)
            for tap, distance in taps
        ]

    def _inward(self, index: Array, size: int) -> Array:
        if self.padding_mode == "zeros":
            return index
        if self.padding_mode == "reflection":
            period = max(2 * (size - self.align_corners), 1)
            index = np.minimum(index % period, period - (not self.align_corners) - index % period)
        return index.clip(0, size - 1)


class DeformableConvolution(Filtering, opset=1):
    """Each tap is moved by a y and an x from the offsets. The weights are as for Convolution."""

    group: int = 1
    deformable_group: int = 1

    def infer(self, x: Value, offsets: Value, weights: Value, *mask: Value) -> TensorType:
        require_rank("the input", x, 4)
        require_rank("the offsets", offsets, 4)
        _, outputs, inputs, *kernel = self._grouped_shape(x, weights)
        if min(self.group, self.deformable_group) < 1 or (outputs or 0) % self.group:
            raise InvalidOp(f"the weights {weights.type} do not divide into {self.group} groups")
        same_dim("the channels of input and weights", x.shape[1], product([self.group, inputs]))
        taps = product([2, self.deformable_group, *kernel])
        same_dim("the offsets' channels and twice the taps", offsets.shape[1], taps)
        sizes = self._output(x.shape[2:], tuple(kernel), self.dilations)
        for size, given in zip(sizes, offsets.shape[2:], strict=True):
            same_dim("the sizes of the result and the offsets", size, given)
        return TensorType(same_dtype(x, offsets, weights, *mask), (x.shape[0], outputs, *sizes))

    def window(self, x: Value | Array, weights: Value | Array) -> Window:
        return self._window(spatial_shape(x), self._kernel(weights), self.dilations)

    def evaluate(self, x: Array, offsets: Array, weights: Array, *mask: Array) -> Array:
        window = self.window(x, weights)
        grid = np.moveaxis(np.indices(window.output), 0, -1) * self.strides - window.pads_begin
        taps = np.array(list(np.ndindex(window.kernel))) * self.dilations
        regular = np.moveaxis(grid + taps[:, None, None], -1, 1).astype(x.dtype)
        places = offsets.reshape(len(x), self.deformable_group, *regular.shape) + regular
        images = x.reshape(len(x), self.deformable_group, -1, *window.input)
        columns = np.empty((*images.shape[:3], len(taps), *window.output), x.dtype)
        for part in np.ndindex(images.shape[:2]):
            columns[part] = self._sample(images[part], places[part][:, 0], places[part][:, 1])
        for factors in mask:
            columns *= factors.reshape(*images.shape[:2], 1, len(taps), *window.output)
        matrix = weights.reshape(self.group, len(weights) // self.group, -1)
        result = matrix @ columns.reshape(len(x), self.group, -1, math.prod(window.output))
        return np.reshape(result, (len(x), len(weights), *window.output))

    def _sample(self, image: Array, y: Array, x: Array) -> Array:
        """The last row and column are repeated, and all else outside is 0."""
        height, width = image.shape[1:]
        inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
        return np.where(inside, bilinear(image, y.clip(0, height - 1), x.clip(0, width - 1)), 0)


class DeformableConvolution8(DeformableConvolution, opset=8, name="DeformableConvolution"):
    """An optional fourth operand scales each tap."""

    bilinear_interpolation_pad: bool = False  # blend with zeros at the image's edge

    def _sample(self, image: Array, y: Array, x: Array) -> Array:
        return (bilinear if self.bilinear_interpolation_pad else super()._sample)(image, y, x)
