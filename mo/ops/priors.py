"""The default boxes of single-shot detectors."""

import math

import numpy as np

from mo.errors import InvalidOp, TooLarge, Unsupported
from mo.ir import Array, DType, Op, TensorType, Value
from mo.ir.limits import MAX_RESULTS
from mo.ir.shapes import product, same_dim
from mo.ops.boxes import cell_grid

__all__ = ["PriorBox", "PriorBoxClustered"]

_SAME_RATIO = 1e-6


class Priors(Op):
    """From the [height, width] of a map and of the image to [2, 4 * boxes]: corners, variances."""

    clip: bool = False
    step: float = 0.0
    offset: float = 0.5
    variance: tuple[float, ...] = ()

    def infer(self, map_size: Value, image_size: Value) -> TensorType:
        same_dim("the lengths of the sizes and 2", map_size.type.size, image_size.type.size, 2)
        if len(self.variance) not in (0, 1, 4):
            raise InvalidOp(f"there must be 0, 1 or 4 variances, not {len(self.variance)}")
        count = len(self.shapes(1))
        return TensorType(DType.f32, (2, product([4, count, *map_size.elements()])))

    def shapes(self, image_height: int) -> Array:
        """The boxes of one cell: the x and y of each from the centre, its width and its height."""
        raise NotImplementedError

    def _corners(self, centres: Array, image_size: Array) -> Array:
        shapes = self.shapes(int(image_size[0]))
        centres, half = centres + shapes[:, :2], shapes[:, 2:] / 2
        return np.asarray(
            np.concatenate([centres - half, centres + half], -1) / np.tile(image_size[::-1], 2)
        )

    def _with_variances(self, corners: Array) -> Array:
        corners = corners.clip(0, 1) if self.clip else corners
        variances = np.broadcast_to(self.variance or (0.1,), corners.shape)
        return np.stack([corners.ravel(), variances.ravel()])


class PriorBoxClustered(Priors, opset=1):
    """Boxes of listed sizes."""

    clip: bool = True
    width: tuple[float, ...]
    height: tuple[float, ...]
    step_w: float = 0.0
    step_h: float = 0.0

    def shapes(self, image_height: int) -> Array:
        same_dim("the counts of widths and heights", len(self.width), len(self.height))
        sizes = zip(self.width, self.height, strict=True)
        return np.array([(0, 0, *size) for size in sizes], np.float64).reshape(-1, 4)

    def evaluate(self, map_size: Array, image_size: Array) -> Array:
        steps = np.array([self.step_w or self.step, self.step_h or self.step])
        if not steps.any():
            steps = (image_size / map_size)[::-1]
        centres = (cell_grid(*map_size.tolist()) + self.offset) * steps
        return self._with_variances(self._corners(centres, image_size))


class PriorBox(Priors, opset=1):
    """Boxes from sizes and aspect ratios. With no `step`, centres are mid-cell at any `offset`."""

    min_size: tuple[float, ...] = ()
    max_size: tuple[float, ...] = ()
    aspect_ratio: tuple[float, ...] = ()
    density: tuple[float, ...] = ()
    fixed_ratio: tuple[float, ...] = ()
    fixed_size: tuple[float, ...] = ()
    flip: bool = False
    scale_all_sizes: bool = True  # if not, as in MXNet: sizes and step are shares of the height

    def shapes(self, image_height: int) -> Array:
        if any(n <= 0 for n in (*self.aspect_ratio, *self.fixed_ratio, *self.density)):
            raise InvalidOp("ratios and densities must be positive")
        sizes = [size * (1 if self.scale_all_sizes else image_height) for size in self.min_size]
        shapes = self._dense_shapes()
        for index, size in enumerate(sizes):
            shapes.append(_shape(size))
            if index < len(self.max_size):
                shapes.append(_shape(math.sqrt(size * self.max_size[index])))
            if self.scale_all_sizes or index == len(sizes) - 1:
                stretched = size if self.scale_all_sizes else sizes[0]
                shapes += [_shape(stretched, ratio) for ratio in self._ratios()[1:]]
        return np.array(shapes, np.float64).reshape(-1, 4)

    def evaluate(self, map_size: Array, image_size: Array) -> Array:
        step = self.step
        if not self.scale_all_sizes:
            step = image_size[0] / map_size[0] if step == -1 else step * image_size[0]
        cells = cell_grid(*map_size.tolist()).astype(np.float64)
        if step:
            centres = (cells + self.offset) * step
        else:
            centres = (cells + 0.5) * (image_size / map_size)[::-1]
        corners = self._corners(centres, image_size)
        dense = corners[:, : len(self._dense_shapes())]
        dense[...] = dense.clip([0, 0, -np.inf, -np.inf], [np.inf, np.inf, 1, 1])
        return self._with_variances(corners)

    def _ratios(self) -> list[float]:
        ratios = [1.0]
        for ratio in self.aspect_ratio:
            if all(abs(ratio - seen) >= _SAME_RATIO for seen in ratios):
                ratios += [ratio, 1 / ratio] if self.flip else [ratio]
        return ratios

    def _dense_shapes(self) -> list[tuple[float, ...]]:
        """Each fixed size is tiled `density` times each way, at whole-pixel distances."""
        if len(self.density) < len(self.fixed_size):
            raise InvalidOp("each fixed size needs a density")
        ratios = self.fixed_ratio or self._ratios()
        if self.fixed_size and (self.min_size or len(ratios) != len(self._ratios())):
            raise Unsupported("OpenVINO miscounts the boxes for this mix of fixed and other sizes")
        shapes: list[tuple[float, ...]] = []
        for size, density in zip(self.fixed_size, map(int, self.density), strict=False):
            if len(shapes) + density**2 * len(ratios) > MAX_RESULTS:
                raise TooLarge(f"each cell would have more than {MAX_RESULTS:,} boxes")
            gap = size // density
            places = [(index + 0.5) * gap - int(size) // 2 for index in range(density)]
            for ratio in ratios:
                side = size if self.fixed_ratio or ratio != 1 else int(size)
                shapes += [_shape(side, ratio, x, y) for y in places for x in places]
        return shapes


def _shape(size: float, ratio: float = 1, x: float = 0, y: float = 0) -> tuple[float, ...]:
    return x, y, size * math.sqrt(ratio), size / math.sqrt(ratio)
