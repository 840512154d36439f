"""The geometry that convolutions and pools share: a window that slides over the spatial axes."""

from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from mo.errors import InvalidOp
from mo.ir import Array, Dim, Op, Shape, TensorType, Value, limits

#: A numpy index of the last axes.
Index: TypeAlias = tuple[EllipsisType | slice, ...]


class Window(NamedTuple):
    """A sliding window on a fixed shape, with any automatic padding worked out.

    Each field has one entry for each spatial axis.
    """

    input: tuple[int, ...]
    output: tuple[int, ...]
    kernel: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    pads_begin: tuple[int, ...]
    pads_end: tuple[int, ...]

    @property
    def extents(self) -> tuple[int, ...]:
        """How many elements one window spans."""
        return tuple(map(extent, self.kernel, self.dilations))

    @property
    def reach(self) -> tuple[int, ...]:
        """How far the last window goes past the input; negative where it stops short.

        Only rounding up makes this more than `pads_end`.
        """
        axes = zip(
            self.output, self.strides, self.extents, self.pads_begin, self.input, strict=True
        )
        return tuple((n - 1) * step + span - begin - size for n, step, span, begin, size in axes)

    def padded(self, x: Array, fill: float = 0) -> Array:
        """`x` with all the padding that any window reads."""
        ends = [max(end, 0) for end in self.reach]
        if not any(self.pads_begin) and not any(ends):
            return x
        sizes = map(sum, zip(self.pads_begin, self.input, ends, strict=True))
        shape = (*x.shape[: -len(ends)], *sizes)
        limits.check_storable(shape, 2 * x.size)
        result = np.full(shape, fill, x.dtype)
        result[self.interior()] = x
        return result

    def interior(self) -> Index:
        """Where the input lies in the padded array."""
        return ..., *(slice(b, b + n) for b, n in zip(self.pads_begin, self.input, strict=True))

    def taps(self) -> Iterator[Index]:
        """For each kernel element, what it reads of the padded array over all the windows."""
        for tap in np.ndindex(self.kernel):
            axes = zip(tap, self.dilations, self.output, self.strides, strict=True)
            yield ..., *(slice(k * gap, k * gap + n * step, step) for k, gap, n, step in axes)


def extent(kernel: int, dilation: int) -> int:
    return (kernel - 1) * dilation + 1


def split_padding(total: int, auto_pad: str) -> tuple[int, int]:
    """Padding shared between both ends. `same_upper` puts the odd element at the end."""
    half = total // 2
    return (half, total - half) if auto_pad == "same_upper" else (total - half, half)


def spatial_shape(x: Value | Array) -> tuple[int, ...]:
    """The sizes after the batch and channel axes, which must be fixed."""
    if isinstance(x, Value):
        return TensorType(x.dtype, x.shape[2:]).static_shape
    return tuple(x.shape[2:])


class Sliding(Op):
    """An op on [batch, channels, ...] whose window slides over the remaining axes."""

    strides: tuple[int, ...]
    pads_begin: tuple[int, ...] = ()  # none stands for zeros
    pads_end: tuple[int, ...] = ()
    auto_pad: Literal["explicit", "same_upper", "same_lower", "valid"] = "explicit"

    def __init__(self, **attributes: object) -> None:
        if str(attributes.get("auto_pad")).lower() == "notset":
            attributes["auto_pad"] = "explicit"
        super().__init__(**attributes)
        for name, neutral in _NEUTRAL.items():
            if name in self.fields and not self.__dict__[name]:
                self.__dict__[name] = (neutral,) * len(self.strides)

    def _check(self, x: Value, kernel: Sequence[Dim], dilations: Sequence[int]) -> None:
        lists = kernel, self.strides, dilations, self.pads_begin, self.pads_end
        if x.rank < 3 or any(len(listed) != x.rank - 2 for listed in lists):
            raise InvalidOp(f"the kernel, strides, dilations and pads do not all fit {x.type}")
        if any(n is not None and n < 1 for n in (*kernel, *self.strides, *dilations)):
            raise InvalidOp("the kernel, strides and dilations must be positive")
        if min(*self.pads_begin, *self.pads_end) < 0:
            raise InvalidOp("the pads must not be negative")
        limits.check_window(tuple(map(extent, (n or 1 for n in kernel), dilations)), x.shape[2:])

    def _pads(self, axis: int, size: int, span: int) -> tuple[int, int]:
        if self.auto_pad == "explicit":
            return self.pads_begin[axis], self.pads_end[axis]
        if self.auto_pad == "valid":
            return 0, 0
        stride = self.strides[axis]
        needed = (-(-size // stride) - 1) * stride + span - size
        return split_padding(max(needed, 0), self.auto_pad)

    def _count(self, axis: int, size: int, span: int) -> int:
        """How many windows there are along one axis."""
        room = size + sum(self._pads(axis, size, span)) - span
        if room < 0:
            raise InvalidOp(f"a window of {span} is larger than the padded size {room + span}")
        return room // self.strides[axis] + 1

    def _output(self, sizes: Shape, kernel: Shape, dilations: Sequence[int]) -> Shape:
        return tuple(
            None if size is None or taps is None else self._count(axis, size, extent(taps, gap))
            for axis, (size, taps, gap) in enumerate(zip(sizes, kernel, dilations, strict=True))
        )

    def _window(
        self, sizes: tuple[int, ...], kernel: tuple[int, ...], dilations: tuple[int, ...]
    ) -> Window:
        axes = list(enumerate(zip(sizes, map(extent, kernel, dilations), strict=True)))
        begin, end = zip(*(self._pads(axis, *both) for axis, both in axes), strict=True)
        output = tuple(self._count(axis, *both) for axis, both in axes)
        return Window(sizes, output, kernel, self.strides, dilations, begin, end)


_NEUTRAL = {"pads_begin": 0, "pads_end": 0, "output_padding": 0, "dilations": 1}
