"""Ops that repeat, pad or rearrange elements."""

import math
from typing import Any, Literal

import numpy as np

from mo.errors import InvalidOp
from mo.ir import Array, Dim, Op, TensorType, Value
from mo.ir.shapes import axis_of, product, require_rank, same_dim, same_dtype, total


def _per_axis(x: Value, vector: Value) -> tuple[Dim, ...]:
    if vector.type.size is None:
        return (None,) * x.rank
    same_dim(f"the rank of {x.type} and the length of {vector.type}", x.rank, vector.type.size)
    return vector.elements()


def _margins(x: Value, vector: Value) -> tuple[Dim, ...]:
    margins = _per_axis(x, vector)
    if any((size or 0) < 0 for size in margins):
        raise InvalidOp(f"its pads or crops are {list(margins)}, and none may be negative")
    return margins


def _divided(size: Dim, parts: Dim) -> Dim:
    if size is None or parts is None:
        return None
    if parts < 1 or size % parts:
        raise InvalidOp(f"a size of {size} does not divide by {parts}")
    return size // parts


class Tile(Op, opset=1):
    moves = 1

    def infer(self, x: Value, repeats: Value) -> TensorType:
        counts = repeats.elements()
        extra = len(counts) - x.rank
        pairs = zip((1,) * extra + x.shape, (1,) * -extra + counts, strict=True)
        return TensorType(x.dtype, tuple(map(product, pairs)))

    def evaluate(self, x: Array, repeats: Array) -> Array:
        return np.tile(x, repeats.tolist())


class Pad(Op, opset=1):
    """Operands: the data, the counts before and after each axis, and perhaps the constant."""

    widens = False

    pad_mode: Literal["constant", "edge", "reflect", "symmetric"] = "constant"

    def infer(self, x: Value, begin: Value, end: Value, fill: Value | None = None) -> TensorType:
        before, after = _per_axis(x, begin), _per_axis(x, end)
        if type(self) is Pad and any((count or 0) < 0 for count in before + after):
            raise InvalidOp("a count is negative, which needs version 12 of the op")
        if fill is not None:
            require_rank("the constant", fill, 0)
            same_dtype(x, fill)
        return TensorType(x.dtype, tuple(map(total, zip(before, x.shape, after, strict=True))))

    def evaluate(self, x: Array, begin: Array, end: Array, fill: Array | None = None) -> Array:
        if not x.ndim:
            return x
        counts = np.stack([begin, end], 1).astype(np.int64)
        mode: Any = self.pad_mode
        options = {"constant_values": fill} if mode == "constant" and fill is not None else {}
        padded = np.pad(x, np.maximum(counts, 0), mode, **options)
        cuts = zip(np.maximum(-counts, 0).tolist(), padded.shape, strict=True)
        return np.asarray(padded[tuple(slice(head, size - tail) for (head, tail), size in cuts)])


class Pad12(Pad, opset=12, name="Pad"):
    """Negative counts crop, after the other ends have been padded."""


class BlockMove(Op):
    """Trades channels for square blocks of space. The mode says which varies slower in them."""

    moves = 1

    block_size: int = 1
    mode: Literal["blocks_first", "depth_first"]

    def _volume(self, x: Value) -> int:
        if x.rank < 3 or self.block_size < 1:
            raise InvalidOp(f"{x.type} has no blocks of size {self.block_size}")
        return int(self.block_size ** (x.rank - 2))

    def order(self, spatial: int) -> list[int]:
        """From [N, channels and blocks, space] to [N, C, size, block, size, block...]."""
        channel, first_block = (spatial + 1, 1) if self.mode == "blocks_first" else (1, 2)
        pairs = ((spatial + 2 + axis, first_block + axis) for axis in range(spatial))
        return [0, channel, *(axis for pair in pairs for axis in pair)]


class DepthToSpace(BlockMove, opset=1):
    def infer(self, x: Value) -> TensorType:
        volume = self._volume(x)
        space = (product([dim, self.block_size]) for dim in x.shape[2:])
        return TensorType(x.dtype, (x.shape[0], _divided(x.shape[1], volume), *space))

    def evaluate(self, x: Array) -> Array:
        batch, depth, *space = x.shape
        blocks = [self.block_size] * len(space)
        channels = depth // math.prod(blocks)
        split = [*blocks, channels] if self.mode == "blocks_first" else [channels, *blocks]
        moved = x.reshape(batch, *split, *space).transpose(self.order(len(space)))
        return moved.reshape(batch, channels, *(size * self.block_size for size in space))


class SpaceToDepth(BlockMove, opset=1):
    def infer(self, x: Value) -> TensorType:
        volume = self._volume(x)
        space = (_divided(dim, self.block_size) for dim in x.shape[2:])
        return TensorType(x.dtype, (x.shape[0], product([x.shape[1], volume]), *space))

    def evaluate(self, x: Array) -> Array:
        batch, channels, *space = x.shape
        space = [size // self.block_size for size in space]
        split = x.reshape(batch, channels, *(n for size in space for n in (size, self.block_size)))
        moved = split.transpose(np.argsort(self.order(len(space))))
        return moved.reshape(batch, channels * self.block_size ** len(space), *space)


def batch_order(spatial: int) -> list[int]:
    """From [blocks, N, space] to [N, size, block, size, block...]."""
    return [spatial, *(n for axis in range(spatial) for n in (spatial + 1 + axis, axis))]


class SpaceToBatch(Op, opset=2):
    """Pad with zeros, then make each place in a block an item. The vectors cover every axis."""

    widens = False

    def infer(self, x: Value, block: Value, begin: Value, end: Value) -> TensorType:
        blocks = _per_axis(x, block)
        padded = map(total, zip(_margins(x, begin), x.shape, _margins(x, end), strict=True))
        _, *space = map(_divided, padded, blocks)
        return TensorType(x.dtype, (product([x.shape[0], *blocks[1:]]), *space))

    def evaluate(self, x: Array, block: Array, begin: Array, end: Array) -> Array:
        padded, blocks = np.pad(x, np.stack([begin, end], 1)), block.tolist()[1:]
        space = [size // step for size, step in zip(padded.shape[1:], blocks, strict=True)]
        pairs = zip(space, blocks, strict=True)
        split = padded.reshape(len(x), *(size for pair in pairs for size in pair))
        moved = split.transpose(np.argsort(batch_order(len(space))))
        return moved.reshape(len(x) * math.prod(blocks), *space)


class BatchToSpace(Op, opset=2):
    """The inverse of SpaceToBatch: it crops where that pads."""

    moves = 1

    def infer(self, x: Value, block: Value, begin: Value, end: Value) -> TensorType:
        blocks = _per_axis(x, block)
        crops = map(total, zip(_margins(x, begin), _margins(x, end), strict=True))
        _, *space = (
            total([product([dim, step]), product([-1, crop])])
            for dim, step, crop in zip(x.shape, blocks, crops, strict=True)
        )
        return TensorType(x.dtype, (_divided(x.shape[0], product(blocks[1:])), *space))

    def evaluate(self, x: Array, block: Array, begin: Array, end: Array) -> Array:
        batch = len(x) // math.prod(block.tolist()[1:])
        moved = x.reshape(*block[1:], batch, *x.shape[1:]).transpose(batch_order(x.ndim - 1))
        whole = moved.reshape(batch, *(block[1:] * x.shape[1:]))
        return whole[tuple(map(slice, begin, whole.shape - end))]


class ShuffleChannels(Op, opset=3):
    moves = 1

    axis: int = 1
    group: int = 1

    def infer(self, x: Value) -> TensorType:
        _divided(x.shape[axis_of(self.axis, x.rank)], self.group)
        return x.type

    def evaluate(self, x: Array) -> Array:
        return x.take(np.arange(x.shape[self.axis]).reshape(self.group, -1).T.ravel(), self.axis)


class ReverseSequence(Op, opset=1):
    """Reverse the start of each sequence, up to its length."""

    moves = 1

    batch_axis: int = 0
    seq_axis: int = 1

    def infer(self, x: Value, lengths: Value) -> TensorType:
        batch = axis_of(self.batch_axis, x.rank)
        if batch == axis_of(self.seq_axis, x.rank):
            raise InvalidOp("the batch and the sequence are on one axis")
        same_dim("the batch and the number of lengths", x.shape[batch], lengths.type.size)
        return x.type

    def evaluate(self, x: Array, lengths: Array) -> Array:
        axes = self.batch_axis, self.seq_axis
        items = np.moveaxis(x, axes, (0, 1))
        steps, ends = np.arange(items.shape[1]), lengths.astype(np.intp)[:, None]
        sources = np.where(steps < ends, ends - 1 - steps, steps)
        return np.moveaxis(items[np.arange(len(items))[:, None], sources], (0, 1), axes)


class Roll(Op, opset=7):
    moves = 1

    def infer(self, x: Value, shifts: Value, axes: Value) -> TensorType:
        return x.type

    def evaluate(self, x: Array, shifts: Array, axes: Array) -> Array:
        return np.roll(x, shifts.tolist(), axes.tolist())
