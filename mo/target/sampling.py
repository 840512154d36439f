"""Reading an image at positions that arrive as data, and Fourier transforms."""

import functools
import itertools
import math

import numpy as np

from mo import ops
from mo.ir import DType, Node, Value
from mo.ir.shapes import axes_of
from mo.ops.fourier import Fourier
from mo.rewrite import ROUNDING, Rewriter, rule
from mo.target.patterns import Fixed, none_empty, on_floats, with_constants
from mo.target.phrases import (
    MOST_SCRATCH,
    affine,
    along_axis,
    clamped,
    dims,
    non_negative,
    regrouped,
    shaped,
    ungrouped,
)

_CUBIC = -0.75


def _cubic_weight(b: Rewriter, distance: Value, is_near: bool) -> Value:
    if is_near:
        bend = b.mul(affine(b, distance, _CUBIC + 2, -_CUBIC - 3), affine(b, distance, power=2))
        return affine(b, bend, shift=1)
    return b.mul(affine(b, distance, _CUBIC, -_CUBIC), affine(b, distance, 1, -2, power=2))


def _weighted_taps(b: Rewriter, mode: str, at: Value) -> list[tuple[Value, Value]]:
    """The whole positions around `at`, each with its weight."""
    if mode == "nearest":
        return [(b(ops.Round(), at), b.const(1, at.dtype, dims(at)))]
    below = b(ops.Floor(), at)
    past = b.sub(at, below)
    if mode == "bilinear":
        return [(below, affine(b, past, -1, 1)), (affine(b, below, shift=1), past)]
    distances = {tap: affine(b, past, -1 if tap > 0 else 1, abs(tap)) for tap in (-1, 0, 1, 2)}
    return [
        (affine(b, below, shift=tap), _cubic_weight(b, distance, tap in (0, 1)))
        for tap, distance in distances.items()
    ]


def _taps(b: Rewriter, op: ops.GridSample, place: Value, size: int) -> list[tuple[Value, Value]]:
    """Indices along one axis of the image, each with its weight."""
    at = affine(b, place, (size - op.align_corners) / 2, (size - 1) / 2)
    found = []
    for tap, weight in _weighted_taps(b, op.mode, at):
        if op.padding_mode == "reflection":
            period = max(2 * (size - op.align_corners), 1)
            phase = b(ops.FloorMod(), tap, period)
            tap = b.minimum(phase, affine(b, phase, -1, period - (not op.align_corners)))
        inside = clamped(b, tap, 0, size - 1)
        if op.padding_mode == "zeros":
            weight = b.select(b(ops.Equal(), inside, tap), weight, 0)
        found.append((b.convert(inside, DType.i32), weight))
    return found


@rule(Fixed(ops.GridSample, "x grid", on_floats, none_empty), keeps=ROUNDING)
def grid_sample_as_gathers(
    b: Rewriter, node: Node, op: ops.GridSample, x: Value, grid: Value
) -> Value:
    batch, channels, height, width = dims(x)
    count, swap = math.prod(dims(grid)[1:3]), [0, 2, 1]
    pixels = regrouped(
        b, x, [batch, channels, height * width], swap, [batch * height * width, channels]
    )
    points = b.reshape(b.convert(grid, x.dtype), [batch * count, 2])
    rows = _taps(b, op, b.slice(points, 1, 1, 2), height)
    columns = _taps(b, op, b.slice(points, 1, 0, 1), width)
    starts = np.repeat(np.arange(batch, dtype=np.int32) * height * width, count)[:, None]
    rows = [(b.add(b.mul(row, width), starts), weight) for row, weight in rows]
    terms = []
    for (row, down), (column, across) in itertools.product(rows, columns):
        sources = non_negative(b, b.reshape(b.add(row, column), [-1]))
        terms.append(b.mul(b.gather(pixels, sources), b.mul(down, across)))
    total = functools.reduce(b.add, terms)
    return ungrouped(b, total, [batch, channels, count], swap, dims(node.outputs[0]))


def _has_small_matrices(op: Fourier, x: Value, axes: Value, *sizes: Value) -> bool:
    before, after = dims(x), op.infer(x, axes, *sizes).static_shape
    listed = axes_of(axes.ints(), x.rank - 1)
    return all(4 * before[axis] * after[axis] <= MOST_SCRATCH for axis in listed)


@rule(Fixed(Fourier, "x axes", with_constants, none_empty, _has_small_matrices), keeps=ROUNDING)
def fourier_as_matmul(b: Rewriter, node: Node, op: Fourier, x: Value, axes: Value) -> Value:
    for axis in axes_of(axes.ints(), x.rank - 1):
        shape, length = dims(x), dims(node.outputs[0])[axis]
        outer, size, inner = math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 : -1])
        waves = (np.fft.ifft if op.inverse else np.fft.fft)(np.eye(size), length, axis=0)
        # Each complex weight acts on a pair of reals as a 2 x 2 rotation.
        matrix = np.kron(waves.real, np.eye(2)) + np.kron(waves.imag, [[0, -1], [1, 0]])
        swap = [0, 2, 1, 3]
        lines = regrouped(b, x, [outer, size, inner, 2], swap, [outer * inner, 2 * size])
        result = (*shape[:axis], length, *shape[axis + 1 :])
        x = ungrouped(b, along_axis(b, lines, 1, matrix), [outer, length, inner, 2], swap, result)
    return shaped(b, x, dims(node.outputs[0]))


RULES = (grid_sample_as_gathers, fourier_as_matmul)
