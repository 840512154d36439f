"""Ops that pick elements by position."""

from collections.abc import Sequence

import numpy as np

from mo.errors import InvalidOp
from mo.ir import Array, Dim, DType, Op, TensorType, Value
from mo.ir.limits import check_results
from mo.ir.shapes import axes_of, axis_of, same_dim, total, with_dim

OPEN_END = 2**63 - 1  # and its negative, for a slice that runs backwards to the start


class Slice(Op, opset=8):
    """Python's slicing, on the given axes."""

    moves = 1

    def infer(self, x: Value, start: Value, stop: Value, step: Value, axes: Value) -> TensorType:
        same_dim("the lengths of the bounds", *(v.type.size for v in (start, stop, step, axes)))
        if axes.known is None:
            return TensorType(x.dtype, (None,) * x.rank)
        shape = list(x.shape)
        bounds = zip(start.elements(), stop.elements(), step.elements(), strict=True)
        for axis, bound in zip(axes_of(axes.ints(), x.rank), bounds, strict=True):
            if bound[2] == 0:
                raise InvalidOp("a step is 0")
            size = shape[axis]
            shape[axis] = None if size is None or None in bound else len(range(size)[slice(*bound)])
        return TensorType(x.dtype, tuple(shape))

    def evaluate(self, x: Array, start: Array, stop: Array, step: Array, axes: Array) -> Array:
        return x[self.index(x.ndim, start, stop, step, axes)]

    @staticmethod
    def index(rank: int, start: Array, stop: Array, step: Array, axes: Array) -> tuple[slice, ...]:
        slices = [slice(None)] * rank
        for axis, *bound in zip(axes.flat, start.flat, stop.flat, step.flat, strict=True):
            slices[axis] = slice(*map(int, bound))
        return tuple(slices)


class StridedSlice(Op, opset=1):
    """Python's indexing in full. Entry i of each mask says how to read entry i of the bounds."""

    moves = 1

    begin_mask: tuple[int, ...] = ()  # 1: from the start, whatever `begin` says
    end_mask: tuple[int, ...] = ()
    new_axis_mask: tuple[int, ...] = ()
    shrink_axis_mask: tuple[int, ...] = ()
    ellipsis_mask: tuple[int, ...] = ()

    def infer(self, x: Value, *bounds: Value) -> TensorType:
        elements = [bound.elements() for bound in bounds]
        # The index with stand-ins has the right form, and they differ where a size is unknown.
        low, high = (
            self.index(x.rank, *([stand_in if e is None else e for e in row] for row in elements))
            for stand_in in (1, 2)
        )
        shape: list[Dim] = []
        sizes = iter(x.shape)
        for item, other in zip(low, high, strict=True):
            size = 1 if item is None else next(sizes)
            if not isinstance(item, int):
                whole = item or slice(None)
                shape.append(None if size is None or item != other else len(range(size)[whole]))
            elif item == other and size is not None and not -size <= item < size:
                raise InvalidOp(f"the index {item} is outside {x.type}")
        return TensorType(x.dtype, tuple(shape))

    def evaluate(self, x: Array, *bounds: Array) -> Array:
        return np.asarray(x[self.index(x.ndim, *(bound.tolist() for bound in bounds))], x.dtype)

    def index(
        self, rank: int, begin: Sequence[int], end: Sequence[int], stride: Sequence[int] = ()
    ) -> tuple[int | slice | None, ...]:
        """The Python index: an int or a slice for every axis, and None for each new one."""

        def is_set(mask: tuple[int, ...], entry: int) -> bool:
            return entry < len(mask) and bool(mask[entry])

        same_dim("the lengths of the bounds", len(begin), len(end), len(stride or begin))
        items: list[int | slice | None] = []
        gaps = []
        for entry, step in enumerate(stride or [1] * len(begin)):
            if is_set(self.ellipsis_mask, entry):
                gaps.append(len(items))
            elif is_set(self.new_axis_mask, entry):
                items.append(None)
            elif is_set(self.shrink_axis_mask, entry):
                items.append(0 if is_set(self.begin_mask, entry) else begin[entry])
            elif step == 0:
                raise InvalidOp("a stride is 0")
            else:
                start = None if is_set(self.begin_mask, entry) else begin[entry]
                stop = None if is_set(self.end_mask, entry) else end[entry]
                items.append(slice(start, stop, step))
        untouched = rank - sum(item is not None for item in items)
        if untouched < 0 or len(gaps) > 1:
            raise InvalidOp(f"the bounds and masks do not fit rank {rank}")
        gap = gaps[0] if gaps else len(items)
        return (*items[:gap], *[slice(None, None, 1)] * untouched, *items[gap:])


class Split(Op, opset=1):
    """Equal parts along an axis."""

    widens = False

    num_splits: int

    def infer(self, x: Value, axis: Value) -> tuple[TensorType, ...]:
        along = axis_of(axis.ints()[0], x.rank)
        size = x.shape[along]
        if self.num_splits < 1 or (size or 0) % self.num_splits:
            raise InvalidOp(f"axis {along} of {x.type} has no {self.num_splits} equal parts")
        check_results(self.num_splits)
        part = with_dim(x.shape, along, None if size is None else size // self.num_splits)
        return (TensorType(x.dtype, part),) * self.num_splits

    def evaluate(self, x: Array, axis: Array) -> tuple[Array, ...]:
        return tuple(np.split(x, self.num_splits, axis.item()))


class VariadicSplit(Op, opset=1):
    """Parts of the given lengths along an axis. One length may be -1, for the rest."""

    widens = False

    def infer(self, x: Value, axis: Value, lengths: Value) -> tuple[TensorType, ...]:
        along = axis_of(axis.ints()[0], x.rank)
        sizes = self._resolve(x.shape[along], lengths.elements())
        return tuple(TensorType(x.dtype, with_dim(x.shape, along, size)) for size in sizes)

    def evaluate(self, x: Array, axis: Array, lengths: Array) -> tuple[Array, ...]:
        ends = np.array(self._resolve(x.shape[axis.item()], lengths.tolist())).cumsum()
        return tuple(np.split(x, ends[:-1], axis.item()))

    @staticmethod
    def _resolve(size: Dim, lengths: Sequence[Dim]) -> list[Dim]:
        stated = total(length for length in lengths if length != -1)
        rest = None if size is None or stated is None else size - stated
        sizes = [rest if length == -1 else length for length in lengths]
        is_negative = any(part is not None and part < 0 for part in sizes)
        if not sizes or is_negative or lengths.count(-1) > 1 or (rest and -1 not in lengths):
            raise InvalidOp(f"the lengths {list(lengths)} do not add up to {size}")
        return sizes


class Gather(Op, opset=8):
    """Take along an axis. Negative indices count from the end."""

    moves = 1

    batch_dims: int = 0

    def infer(self, x: Value, indices: Value, axis: Value) -> TensorType:
        along = axis_of(axis.ints()[0], x.rank)
        if not indices.dtype.is_integer:
            raise InvalidOp(f"the indices must be integers, not {indices.dtype}")
        if not 0 <= self.batch_dims <= min(along, indices.rank):
            raise InvalidOp(f"batch_dims {self.batch_dims} does not fit axis {along}")
        picked = indices.shape[self.batch_dims :]
        return TensorType(x.dtype, (*x.shape[:along], *picked, *x.shape[along + 1 :]))

    def evaluate(self, x: Array, indices: Array, axis: Array) -> Array:
        along, batch = axis.item() % x.ndim, self.batch_dims
        if not batch:
            return np.asarray(np.take(x, indices.astype(np.intp), along), x.dtype)
        result = np.empty(x.shape[:along] + indices.shape[batch:] + x.shape[along + 1 :], x.dtype)
        for item in np.ndindex(x.shape[:batch]):
            result[item] = np.take(x[item], indices[item], along - batch)
        return result


class GatherElements(Op, opset=6):
    """Each index picks along the axis; its own position gives the other coordinates."""

    moves = 1

    axis: int

    def infer(self, x: Value, indices: Value) -> TensorType:
        along = axis_of(self.axis, x.rank)
        if indices.rank != x.rank or not indices.dtype.is_integer:
            raise InvalidOp(f"{indices.type} cannot index the elements of {x.type}")
        for axis, dims in enumerate(zip(x.shape, indices.shape, strict=True)):
            if axis != along:
                same_dim(f"the sizes of axis {axis}", *dims)
        return TensorType(x.dtype, indices.shape)

    def evaluate(self, x: Array, indices: Array) -> Array:
        return x[element_index(indices, self.axis)]


def element_index(indices: Array, axis: int) -> tuple[Array, ...]:
    """The numpy index that takes `indices` on one axis, and their own positions on the others."""
    coordinates: list[Array] = list(np.indices(indices.shape, sparse=True))
    coordinates[axis] = indices
    return tuple(coordinates)


class GatherND(Op, opset=8):
    """The last axis of the indices holds coordinates, which follow the batch axes."""

    moves = 1

    batch_dims: int = 0

    def infer(self, x: Value, indices: Value) -> TensorType:
        depth = indices.shape[-1] if 0 <= self.batch_dims < indices.rank else None
        if depth is None or self.batch_dims + depth > x.rank or not indices.dtype.is_integer:
            raise InvalidOp(f"{indices.type} does not hold coordinates in {x.type}")
        return TensorType(x.dtype, indices.shape[:-1] + x.shape[self.batch_dims + depth :])

    def evaluate(self, x: Array, indices: Array) -> Array:
        batch = np.indices(indices.shape[:-1], sparse=True)[: self.batch_dims]
        return np.asarray(x[*batch, *np.moveaxis(indices, -1, 0)], x.dtype)


class NonZero(Op, opset=3):
    """The coordinates of the elements that are not zero, one in each column."""

    output_type: DType = DType.i64

    def infer(self, x: Value) -> TensorType:
        count = None if x.known is None else int(np.count_nonzero(x.known))
        return TensorType(self.output_type, (max(x.rank, 1), count))

    def evaluate(self, x: Array) -> Array:
        return np.array(np.nonzero(np.atleast_1d(x)))
