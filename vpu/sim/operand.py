"""A stage's view of one buffer."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import numpy as np

from mo.errors import ModelError
from vpu.blob import Buffer, DataType, Location, Record
from vpu.blob.limits import MAX_ELEMENTS
from vpu.blob.tensors import memory_axes, order_labels
from vpu.sim import loops
from vpu.sim.arithmetic import flushed, to_fp16
from vpu.sim.loops import Array
from vpu.sim.memory import POISON, Memory

T = TypeVar("T")

_LETTERS = "?WHCND678"


class StageFault(ModelError):
    """A stage cannot run. The simulator fills in which one it is."""

    index: int | None = None
    sources: tuple[str, ...] = ()

    def locate(self, index: int, record: Record) -> None:
        self.index, self.sources = index, record.sources
        self.message = f"{record.label(index)}: {self.message}"


class DataFault(StageFault):
    """The stage is sound, but the values that reached it are not."""


def require(condition: object, cause: str) -> None:
    if not condition:
        raise StageFault(cause)


def require_room(shape: Sequence[int], what: str) -> None:
    """Guard an array whose size comes from parameters, and not from a checked buffer."""
    if min(shape, default=0) < 0 or math.prod(shape) > MAX_ELEMENTS:
        raise StageFault(f"{what} would have shape {list(shape)}")


class Operand:
    """Loads and stores in logical order. Floats are FP32 on the kernel's side."""

    def __init__(self, memory: Memory, buffer: Buffer, role: str) -> None:
        self.memory = memory
        self.silicon = memory.silicon
        self.buffer = buffer
        self.role = role
        descriptor = buffer.descriptor
        self.dtype = descriptor.dtype
        self.rank = descriptor.rank
        self.order = descriptor.order
        self.is_channel_minor = descriptor.is_channel_minor
        self.is_dynamic = buffer.dims_address is not None
        axes = memory_axes(descriptor.order)
        # The letter of each logical axis, such as "NCHW".
        self.letters = "".join(_LETTERS[order_labels(descriptor.order)[axis]] for axis in axes)
        self._to_logical = tuple(self.rank - 1 - axis for axis in axes)
        self._to_stored = tuple(self._to_logical.index(axis) for axis in range(self.rank))
        self._static_view = None if self.is_dynamic else self._view(descriptor.dims)
        self._static_shape = descriptor.shape
        rounds_plainly = not (self.silicon.saturate or self.silicon.flush_subnormals)
        self._is_plain = rounds_plainly and self.dtype is DataType.FP16 and not self.is_dynamic
        # For a trace: the values of the last store before they were rounded.
        self.unrounded: Array | None = None
        self._last_dims: Sequence[int] | None = None

    @property
    def stored(self) -> Array:
        """The raw memory, with the axes in their stored order, outermost first."""
        if self._static_view is not None:
            return self._static_view
        return self._view(self._last_dims or self._run_time_dims())

    @property
    def raw(self) -> Array:
        """The raw memory, with the axes in logical order."""
        return self.stored.transpose(self._to_logical)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.raw.shape if self.is_dynamic else self._static_shape

    def axis(self, memory_axis: int) -> int:
        """The logical axis that a memory axis is."""
        if not 0 <= memory_axis < self.rank:
            raise StageFault(f"axis is {memory_axis}, but {self.role} has rank {self.rank}")
        return self._to_stored[self.rank - 1 - memory_axis]

    def axes(self, letters: str) -> tuple[int, ...]:
        """The logical axes that have one of these letters."""
        return tuple(axis for axis, letter in enumerate(self.letters) if letter in letters)

    def extents(self, letters: str) -> tuple[int, ...]:
        """The size of each named axis, which is 1 for an axis that the tensor lacks."""
        shape = self.shape
        return tuple([1 if axis < 0 else shape[axis] for axis in map(self.letters.find, letters)])

    def load(self) -> Array:
        """A new array, which the caller may change."""
        stored = self.stored
        if self.dtype is DataType.FP16:
            values = np.empty(stored.shape, np.float32)
            loops.widen(stored, values)
            if self.silicon.flush_subnormals:
                values = flushed(values)
        else:
            self.require_written(stored)
            values = stored.copy()
        return values.transpose(self._to_logical)

    def load_as(self, letters: str) -> Array:
        """Load with just these axes in this order, adding or dropping axes of size 1."""
        return self._arranged(self.load(), letters)

    def load_rows(self, width: int) -> Array:
        """Load as a table, such as one of boxes, whatever the rank is."""
        return self.load().reshape(-1, width)

    def raw_as(self, letters: str) -> Array:
        return self._arranged(self.raw, letters)

    def load_integers(self) -> Array:
        """Indices, axes and lengths. Some stages take them as FP16."""
        values = self.load()
        if not np.isfinite(values).all():
            raise DataFault(f"{self.role} holds inf or NaN in place of an integer")
        return values.astype(np.int64)

    def unpacked(self, unpack: Callable[..., T], *arguments: Hashable) -> T:
        """`unpack(flat values, *arguments)`, computed only once if this is a constant."""
        if self.buffer.address.location is not Location.BLOB or self.is_dynamic:
            return unpack(self.load().ravel(), *arguments)
        key = (self.buffer, unpack, arguments)
        if key not in self.memory.unpacked:
            self.memory.unpacked[key] = unpack(self.load().ravel(), *arguments)
        result: T = self.memory.unpacked[key]
        return result

    def require_written(self, values: Array) -> None:
        """An integer has no NaN to carry the poison to the outputs, so reading it is an error."""
        is_scratch = self.buffer.address.location not in (Location.INPUT, Location.BLOB)
        if self.dtype is DataType.S32 and is_scratch and (values == POISON).any():
            raise StageFault(f"{self.role} holds integers that no stage has written")

    def store(self, values: Array) -> None:
        stored = self.stored
        if values.shape != (shape := self.shape):
            raise StageFault(
                f"the result has shape {list(values.shape)}, but {self.role} has {list(shape)}"
            )
        if self.memory.is_traced:
            self.unrounded = values.copy()
        values = values.transpose(self._to_stored)
        if self.dtype is DataType.FP16:
            to_fp16(np.asarray(values, np.float32), stored, self.silicon)
        elif values.dtype.kind == "f" and self.dtype is not DataType.FP32:
            limits = np.iinfo(stored.dtype)
            stored[...] = np.nan_to_num(values.astype(np.float64)).clip(limits.min, limits.max)
        else:
            stored[...] = values

    def storer(self, values: Array) -> Callable[[], None]:
        """`store`, with its views made once, for an FP32 array that is filled before each call."""
        if not self._is_plain or values.shape != self.shape:
            return lambda: self.store(values)
        views = values.transpose(self._to_stored), self.stored
        return lambda: self.store(values) if self.memory.is_traced else loops.narrow(*views)

    def try_store_sum(self, a: Array, b: Array, low: float = -np.inf, high: float = np.inf) -> bool:
        """Store the clamped sum of two raw arrays in one pass, unless the case is unusual."""
        if not self._is_plain or self.memory.is_traced or not a.dtype == b.dtype == np.float16:
            return False
        stored = self.stored
        if any(x.shape != self.shape or np.may_share_memory(x, stored) for x in (a, b)):
            return False
        loops.add(a.transpose(self._to_stored), b.transpose(self._to_stored), stored, low, high)
        return True

    def store_flat(self, values: Array) -> None:
        """Store values that are in logical order, but perhaps of another rank."""
        shape = self.shape
        self.store(values.reshape(shape) if values.size == math.prod(shape) else values)

    def store_as(self, letters: str, values: Array) -> None:
        """The reverse of `load_as`."""
        if values.shape != (extents := self.extents(letters)):
            raise StageFault(
                f"the result has {letters} = {list(values.shape)}, "
                f"but {self.role} has {list(extents)}"
            )
        order = [letters.index(letter) for letter in self.letters if letter in letters]
        order += [axis for axis in range(len(letters)) if axis not in order]
        self.store_flat(values.transpose(order))

    def store_counted(self, values: Array, fill: int) -> None:
        """Store the result of a stage that finds its size itself, before any stage notes it."""
        require(values.ndim == self.rank, f"{self.role} must have rank {values.ndim}")
        if self.is_dynamic:
            self._last_dims = values.transpose(self._to_stored).shape[::-1]
            self.store(values)
        else:
            whole = np.full(self.shape, fill, values.dtype)
            whole[tuple(map(slice, values.shape))] = values
            self.store(whole)

    def _arranged(self, values: Array, letters: str) -> Array:
        order = [self.letters.index(letter) for letter in letters if letter in self.letters]
        order += [axis for axis in range(self.rank) if axis not in order]
        return values.transpose(order).reshape(self.extents(letters))

    def _run_time_dims(self) -> list[int]:
        assert self.buffer.dims_address is not None
        words = self.memory.view(self.buffer.dims_address, DataType.S32, [self.rank], [4])
        dims: list[int] = words.tolist()
        require(POISON not in dims, f"no stage has written the dims of {self.role}")
        return dims

    def _view(self, dims: Sequence[int]) -> Array:
        strides = self.buffer.descriptor.strides
        if self.is_dynamic:
            require_room(dims, self.role)
            rows = zip(dims, strides, strides[1:], strict=False)
            if any(dim * stride > outer for dim, stride, outer in rows):
                raise StageFault(f"the run-time dims {dims} of {self.role} exceed its upper bound")
        try:
            return self.memory.view(self.buffer.address, self.dtype, dims, strides)
        except (TypeError, ValueError):
            raise StageFault(f"{self.role}, with dims {list(dims)}, leaves its arena") from None
