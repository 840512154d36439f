"""Outputs whose elements are compared one by one, with each part against its own size."""

import functools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from mo.ir import Array, Graph
from mo.ir.types import shape_text
from vpu.numerics.difference import gaps, worst_element
from vpu.numerics.kind import Gaps, Kind
from vpu.numerics.parts import Partition, Role, partitions
from vpu.numerics.thresholds import HEALTHY, LOW_SCORE, NEAR_ZERO, NEGLIGIBLE

_SMALL_VALUES = 1 / 32  # of a part's largest magnitude
_FEW_BLOCKS = 16
_MOST_CHANNELS = 1024
#: A longer axis has channels only if each has this many elements: logits are not channels.
_FEW_CHANNELS, _FEW_ELEMENTS = 32, 8
#: The first that fits is taken, since it keeps apart the columns of any table that divides it.
_TABLE_WIDTHS, _LONGEST_TABLE = (60, 30, 20, 15, 12, 10, 6, 5, 4, 3, 2), 8192
_SATURATED = -6.0  # a logit whose probability is 0.0025
_MAP_SIDE = 32  # of the smallest output that is taken for a mask
#: Near ties may change this share of the elements, or else so many labels or other values.
_TIED_SHARE, _TIED_LABELS, _TIED_VALUES = 0.05, 2, 8
_PROBABILITIES = (Role.SCORE, Role.DISTRIBUTION)


class _Blocks(NamedTuple):
    """A tensor cut along its axes, so that each block lies in one part and one group."""

    starts: Sequence[Array]  # on each axis
    groups: Array  # of each block
    sizes: Array

    def reduce(self, how: np.ufunc, array: Array, into: Array) -> None:
        whole = tuple(axis for axis, starts in enumerate(self.starts) if len(starts) == 1)
        if whole:
            array = how.reduce(array, whole, keepdims=True)
        for axis, starts in sorted(
            enumerate(self.starts), key=lambda item: len(item[1]) / array.shape[item[0]]
        ):
            if len(starts) <= _FEW_BLOCKS < array.shape[axis]:  # far quicker than reduceat
                pieces = np.split(array, starts[1:], axis)
                array = np.concatenate([how.reduce(x, axis, keepdims=True) for x in pieces], axis)
            elif len(starts) < array.shape[axis]:
                array = how.reduceat(array, starts, axis)
        how.at(into, self.groups.ravel(), array.ravel().astype(into.dtype))


class _Groups:
    """The parts of an output of one shape; then each part's small values; then its channels."""

    def __init__(self, partition: Partition, shape: tuple[int, ...]) -> None:
        count, lead = len(partition.parts), (1,) * (len(shape) - partition.indices.ndim)
        self.shape, self.indices = shape, partition.indices.reshape(lead + partition.indices.shape)
        self.parts = self._blocks(None)
        self.channels: list[_Blocks] = []
        #: For each group, its part, and its axis and place if it is a channel.
        self.members = [(part, -1, 0) for part in range(count)] * 2
        #: On each axis that has channels, after how many places they repeat.
        self.periods = _channel_periods(shape)
        for axis, period in self.periods.items():
            blocks = self._blocks(axis)
            places: Array = np.indices(blocks.groups.shape, sparse=True)[axis]
            codes, groups = np.unique(places % period * count + blocks.groups, return_inverse=True)
            self.channels.append(blocks._replace(groups=groups + len(self.members)))
            self.members += [(code % count, axis, code // count) for code in codes.tolist()]
        self.part = np.array([member[0] for member in self.members])
        self.size = np.zeros(len(self.members))
        for blocks in (self.parts, *self.channels):
            np.add.at(self.size, blocks.groups.ravel(), blocks.sizes.ravel())

    def reduce(self, how: np.ufunc, array: Array, most_axes: int = 2) -> Array:
        """For each group but the small values. A part's channels give its result cheaply."""
        found = np.zeros(len(self.members))
        for blocks in self.channels[:most_axes] or [self.parts]:
            blocks.reduce(how, array, found)
        if self.channels:
            first = np.unique(self.channels[0].groups)
            how.at(found, self.part[first], found[first])
        return found

    def reduce_parts(self, how: np.ufunc, array: Array) -> Array:
        return self.reduce(how, array, most_axes=1)[: self.indices.max() + 1]

    def _blocks(self, channel_axis: int | None) -> _Blocks:
        starts, groups, sizes = [], self.indices, np.ones(())
        for axis, length in enumerate(self.shape):
            others = tuple(other for other in range(groups.ndim) if other != axis)
            changes = np.flatnonzero(np.diff(self.indices, axis=axis).any(others)) + 1
            starts.append(np.arange(length) if axis == channel_axis else np.append(0, changes))
            groups = groups.take(starts[-1], axis, mode="clip")
            sizes = np.multiply.outer(sizes, np.diff(starts[-1], append=length))
        return _Blocks(starts, groups.astype(np.intp), sizes)


def _channel_periods(shape: tuple[int, ...]) -> dict[int, int]:
    """The first and the last axis after the batch, since either may hold the channels."""
    axes = [axis for axis, size in enumerate(shape) if size > 1 and (axis or len(shape) == 1)]
    most = min(_MOST_CHANNELS, max(_FEW_CHANNELS, math.prod(shape) // _FEW_ELEMENTS))
    if len(axes) == 1 and most < (length := shape[axes[0]]) <= _LONGEST_TABLE:
        # A vector may be a flattened table, such as x, y and z of each key point.
        periods = (p for p in _TABLE_WIDTHS if not length % p and length >= p * _FEW_ELEMENTS)
        return dict(zip(axes, periods, strict=False))
    return {axis: shape[axis] for axis in axes[:1] + axes[-1:] if shape[axis] <= most}


class Dense(Kind):
    def __init__(self, name: str, partition: Partition) -> None:
        self.outputs, self.partition = [name], partition
        self._roles = [part.role for part in partition.parts]
        self._groups = functools.lru_cache(maxsize=2)(functools.partial(_Groups, partition))

    @classmethod
    def find(cls, graph: Graph, names: Collection[str]) -> list[Self]:
        return [cls(name, found) for name, found in partitions(graph).items() if name in names]

    def fault(self, got: Mapping[str, Array], expected: Mapping[str, Array]) -> str | None:
        ours, theirs = (np.shape(side[self.outputs[0]]) for side in (got, expected))
        return None if ours == theirs else f"shape {shape_text(ours)}, not {shape_text(theirs)}"

    def view(self, outputs: Mapping[str, Array]) -> Array:
        return np.atleast_1d(outputs[self.outputs[0]])

    @np.errstate(all="ignore")
    def gaps(self, got: Array, expected: Array) -> Gaps:
        if not expected.size:
            got = expected = np.zeros(1)
        groups, count = self._groups(expected.shape), len(self._roles)
        sizes = _sizes(expected)
        peak, size = groups.reduce(np.maximum, sizes), groups.size.copy()
        has_zeros = (
            np.zeros(len(size), bool) if sizes.all() else groups.reduce(np.maximum, sizes == 0) > 0
        )
        small = slice(count, 2 * count)
        is_small = sizes <= (peak[:count] * _SMALL_VALUES).astype(sizes.dtype)[groups.indices]
        # Their own size may be far less than that, as beside the -10000 of a mask.
        peak[small] = groups.reduce_parts(np.maximum, np.multiply(sizes, is_small, out=sizes))
        if has_zeros.any():  # which hide no noise if enough other small values show it
            shown = groups.reduce_parts(np.add, sizes != 0)
            has_zeros[small] = has_zeros[:count] & (shown < _FEW_CHANNELS)
        del sizes  # it is as large as the output

        distances = self._distances(got, expected)
        largest, total = groups.reduce(np.maximum, distances), groups.reduce(np.add, distances)
        np.multiply(distances, is_small, out=distances)
        if not np.isfinite(largest).all():  # the part itself says so
            distances[~np.isfinite(distances)] = 0
        largest[small] = groups.reduce_parts(np.maximum, distances)
        total[small] = groups.reduce_parts(np.add, distances)
        size[small] = groups.reduce_parts(np.add, is_small)
        del distances, is_small

        scale = np.maximum(peak, NEAR_ZERO)
        mean, errors = total / np.maximum(size, 1), np.zeros(count)
        for part, role in enumerate(self._roles):
            inside = groups.part == part
            if role is Role.SCORE:
                scale[inside] = np.maximum(scale[inside], LOW_SCORE)
            elif role in (Role.DISTRIBUTION, Role.LABEL):
                scale[inside] = 1 if role is Role.LABEL else scale[part]
            if role is Role.LABEL:
                errors[part] = mean[part]
            else:
                errors[part] = self._error(part, got, expected, largest[part], scale[part])
        return Gaps(errors, largest, mean, scale, size, groups.part, has_zeros)

    def _distances(self, got: Array, expected: Array) -> Array:
        """Labels are the same or not: the distance between two class numbers means nothing."""
        distances = gaps(got, expected)
        if Role.LABEL in self._roles:
            is_label = np.array([role is Role.LABEL for role in self._roles])
            # A label that was scaled, such as a position, may be rounded too.
            slack = np.where(expected == np.rint(expected), 0, NEGLIGIBLE * _sizes(expected))
            differs = np.where(np.isinf(distances), np.inf, distances > slack)
            distances = np.where(is_label[self.partition.indices], differs, distances)
        return distances

    def _error(self, part: int, got: Array, expected: Array, gap: float, scale: float) -> float:
        role = self._roles[part]
        if not 0 < gap < math.inf or role not in (Role.LINEAR, *_PROBABILITIES):
            return gap / scale
        if len(self._roles) > 1:
            inside = np.broadcast_to(self.partition.indices == part, expected.shape)
            if role is not Role.LINEAR:
                return gap / scale
            got, expected = got[inside], expected[inside]
        if role is Role.LINEAR:
            if not _are_logits(expected):
                return gap / scale
            if sum(size > 1 for size in expected.shape[1:]) > (2 if _is_map(expected) else 1):
                return _softplus_error(got, expected)
            got, expected, scale = _sigmoid(got), _sigmoid(expected), 1
        elif gap <= HEALTHY * scale or not _is_map(expected):
            return gap / scale
        return _probability_gap(got, expected) / scale

    def name_of(self, group: int, expected: Array) -> tuple[str, str]:
        groups = self._groups(expected.shape if expected.size else (1,))
        part, axis, place = groups.members[group]
        words = [self._span(part, expected.shape)] if len(self._roles) > 1 else []
        if axis >= 0 and (period := groups.periods[axis]) < expected.shape[axis]:
            words.append(f"indices {place}::{period} of axis {axis}")
        elif axis >= 0:
            words.append(f"index {place} of axis {axis}")
        elif group >= len(self._roles):
            words.append("its small values")
        return self.outputs[0], ", ".join(words)

    def _span(self, part: int, shape: tuple[int, ...]) -> str:
        """Such as `[:, 4:84, :] from Sigmoid "scores"`."""
        inside, node = self._groups(shape).indices == part, self.partition.parts[part].node
        spans = []
        for axis, size in enumerate(inside.shape):
            places = np.flatnonzero(np.moveaxis(inside, axis, 0).reshape(size, -1).any(1))
            spans.append(":" if len(places) == size else f"{places[0]}:{places[-1] + 1}")
        return f"[{', '.join(spans)}]" + (f" from {node.origin}" if node else "")

    @np.errstate(all="ignore")
    def detail(self, group: int, got: Array, expected: Array) -> str:
        if not expected.size:
            return "equal"
        groups, distances = self._groups(expected.shape), self._distances(got, expected)
        part, axis, place = groups.members[group]
        inside = np.broadcast_to(groups.indices == part, expected.shape)
        if axis >= 0:
            places = np.indices(expected.shape, sparse=True)[axis] % groups.periods[axis]
            inside = inside & (places == place)
        elif group >= len(self._roles):
            sizes = _sizes(expected)
            inside = inside & (sizes <= sizes.max(where=inside, initial=0) * _SMALL_VALUES)
        elif self._roles[part] is Role.LINEAR and _are_logits(expected[inside]):
            distances = np.where(np.isinf(distances), np.inf, gaps(*map(_sigmoid, (got, expected))))
        np.copyto(distances, 0, where=~inside)
        text = worst_element(distances, got, expected)
        if self._roles[part] is Role.LABEL and distances.any():
            text += f" ({np.count_nonzero(distances):,} of {inside.sum():,} differ)"
        return text

    def differs_exactly(self, got: Array, expected: Array) -> bool:
        return "float" not in expected.dtype.name and bool((got != expected).any())

    @np.errstate(all="ignore")
    def settled(self, got: Array, expected: Array, variant: Array) -> tuple[Array, float]:
        if variant.shape != expected.shape or not expected.size:
            return got, 0
        groups, distances = self._groups(expected.shape), gaps(got, expected)
        is_label = np.array([role is Role.LABEL for role in self._roles])
        scale = np.where(is_label, 0, groups.reduce_parts(np.maximum, _sizes(expected)))
        allowed = np.where(is_label[groups.indices], NEGLIGIBLE, 0.25) * distances
        # A small value that is switched on or off has jumped too.
        has_jumped = (distances > NEGLIGIBLE * scale[groups.indices]) | (
            (got == 0) != (expected == 0)
        )
        is_tied = has_jumped & (gaps(got, variant) <= allowed) & np.isfinite(distances)
        counts = groups.reduce_parts(
            np.add, is_tied & (distances > HEALTHY * scale[groups.indices])
        )
        fewest = np.where(is_label, _TIED_LABELS, _TIED_VALUES)
        most = np.maximum(fewest, _TIED_SHARE * groups.size[: len(counts)])
        return np.where(is_tied, expected, got), float((counts / most).max())


def _sizes(array: Array) -> Array:
    """Magnitudes, with 0 for NaN and infinity."""
    sizes = np.abs(array, dtype=np.float32 if array.itemsize <= 4 else np.float64, casting="unsafe")
    if not math.isfinite(sizes.max()):
        sizes[~np.isfinite(sizes)] = 0
    return np.asarray(sizes)


def _are_logits(array: Array) -> bool:
    """A detector's or a mask's logits: mostly far below zero, and some of them near or above it."""
    low, high = float(array.min()), float(array.max())
    if low > 2 * _SATURATED or high < low / 8:
        return False
    off, on = (np.count_nonzero(x) / array.size for x in (array < _SATURATED, array > -_SATURATED))
    # A mask may be mostly on, but then it too has next to nothing in between.
    return bool((off >= 0.5 and high < -low / 2) or (_is_map(array) and off + on > 1 - 2 * HEALTHY))


def _sigmoid(array: Array) -> Array:
    return np.asarray(np.tanh(array.astype(np.float32) / 2) / 2 + 0.5)


def _softplus_error(got: Array, expected: Array) -> float:
    """Several classes compete, so high logits do not saturate. Only low ones do."""
    shift = min(float(expected.max()), 0)
    ours, theirs = (np.logaddexp(0, x.astype(np.float32) - shift) for x in (got, expected))
    return float(np.abs(ours - theirs).max() / max(theirs.max(), 4))  # a sigmoid's slope is 1/4


def _is_map(array: Array) -> bool:
    return (
        sum(size >= _MAP_SIDE for size in array.shape) >= 2
        and array.ndim >= 3
        and (array.ndim > 3 or max(array.shape) < 4 * min(array.shape[1:]))
    )


def _probability_gap(got: Array, expected: Array) -> float:
    """The largest gap. A mask has sharp edges, so its gaps count by their share of its area."""
    distances = gaps(got, expected)
    if not _is_map(expected):
        return float(distances.max())
    sides = tuple(np.argsort(expected.shape, kind="stable")[-2:].tolist())
    inside, outside = (expected > 0.5).sum(sides), (expected <= 0.5).sum(sides)
    area = max(np.minimum(inside, outside).sum(), 1)
    return float(min(distances.max(), distances.sum(dtype=np.float64) / area))
