"""Darknet's two layers."""

import numpy as np

from mo.errors import InvalidOp
from mo.ir import Array, Op, Shape, TensorType, Value
from mo.ir.shapes import axis_of, product, require_rank, same_dim

__all__ = ["RegionYolo", "ReorgYolo"]


class RegionYolo(Op, opset=1):
    """Activates each region's position, objectness and classes. With softmax it also flattens."""

    anchors: tuple[float, ...] = ()
    axis: int = 1
    coords: int
    classes: int
    end_axis: int = 3
    num: int
    do_softmax: bool = True
    mask: tuple[int, ...] = ()

    @property
    def regions(self) -> int:
        return self.num if self.do_softmax else len(self.mask)

    def infer(self, x: Value) -> TensorType:
        require_rank("the input", x, 4)
        channels = self.regions * (self.coords + 1 + self.classes)
        same_dim("the channels and the regions' entries", x.shape[1], channels)
        return TensorType(x.dtype, self._shape(x.shape))

    def evaluate(self, x: Array) -> Array:
        y = x.reshape(len(x), self.regions, self.coords + 1 + self.classes, *x.shape[2:]).copy()
        for squashed in (y[:, :, :2], y[:, :, self.coords :][:, :, : self.do_softmax or None]):
            squashed[...] = 1 / (1 + np.exp(-squashed))
        if self.do_softmax and self.classes:
            classes = y[:, :, self.coords + 1 :]
            powers = np.exp(classes - classes.max(2, keepdims=True))
            classes[...] = powers / powers.sum(2, keepdims=True)
        return y.reshape(np.array(self._shape(x.shape)))

    def _shape(self, shape: Shape) -> Shape:
        if not self.do_softmax:
            return shape
        first, end = axis_of(self.axis, 4), axis_of(self.end_axis, 4) + 1
        return (*shape[:first], product(shape[first:end]), *shape[end:])


class ReorgYolo(Op, opset=2):
    """Darknet's shuffle, which has the shape of SpaceToDepth but another order."""

    moves = 1

    stride: tuple[int, ...]

    def infer(self, x: Value) -> TensorType:
        require_rank("the input", x, 4)
        if len(set(self.stride)) != 1 or (step := self.stride[0]) < 1:
            raise InvalidOp(f"it needs one positive stride, not {list(self.stride)}")
        batch, channels, *sizes = x.shape
        if (channels or 0) % step**2 or any((size or 0) % step for size in sizes):
            raise InvalidOp(f"{x.type} does not divide by the stride {step}")
        shrunk = (None if size is None else size // step for size in sizes)
        return TensorType(x.dtype, (batch, product([channels, step, step]), *shrunk))

    def evaluate(self, x: Array) -> Array:
        (batch, channels, height, width), step = x.shape, self.stride[0]
        blocks = x.reshape(batch, channels // step**2, height, step, width, step)
        shuffled = blocks.transpose(0, 3, 5, 1, 2, 4)
        return shuffled.reshape(batch, channels * step**2, height // step, width // step)
