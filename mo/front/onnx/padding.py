"""Pad. Negative counts crop first, and the padding then draws on what is left."""

from typing import Any

import numpy as np

from mo import ops
from mo.builder import Builder
from mo.errors import InvalidOp, Unsupported
from mo.front.onnx.common import from_front, scalar
from mo.front.onnx.registry import onnx_op
from mo.ir import DType, Value


@onnx_op("Pad", since=2)
def pad_by_attributes(
    b: Builder, x: Value, *, pads: tuple[int, ...], mode: str = "constant", value: float = 0.0
) -> Value:
    with np.errstate(over="ignore"):
        fill = b.const(np.array(value).astype(x.dtype.numpy))
    return pad(b, x, b.const(pads), fill, mode=mode)


@onnx_op("Pad", since=11)
def pad(
    b: Builder,
    x: Value,
    pads: Value,
    fill: Value | None = None,
    axes: Value | None = None,
    *,
    mode: Any = "constant",
) -> Value:
    if mode not in ("constant", "edge", "reflect", "wrap"):
        raise Unsupported(f'the mode "{mode}" is not supported')
    begin, end = _counts(b, x, pads, axes)
    constant = []
    if mode == "constant":
        is_given = fill is not None and fill.type.size != 0
        constant = [scalar(b, fill) if fill and is_given else b.const(0, x.dtype)]
    crops = any(count is None or count < 0 for count in begin.elements() + end.elements())
    before, after = b.vector(b.maximum(begin, 0)), b.vector(b.maximum(end, 0))
    if crops and not constant:
        x = _cropped(b, x, begin, end)
    if mode == "wrap" or (mode == "reflect" and _reflects_twice(x, before, after)):
        x = _periodic(b, x, before, after, is_mirrored=mode == "reflect")
    elif constant and constant[0].known is None:
        # OpenVINO's Pad takes a constant that arrives at run time for 0.
        is_data = b(ops.Pad(), b.full_like(x, 1, DType.f32), before, after)
        x = b.select(b(ops.Equal(), is_data, 1), b(ops.Pad(), x, before, after), constant[0])
    elif any(count != 0 for count in before.elements() + after.elements()):
        x = b(ops.Pad(pad_mode=mode), x, before, after, *constant)
    # With a constant, a crop may reach through the data into the padding at the other end.
    return _cropped(b, x, begin, end) if crops and constant else x


def _counts(b: Builder, x: Value, pads: Value, axes: Value | None) -> list[Value]:
    """Those before and those after, each for every axis."""
    length = x.rank if axes is None else len(axes.elements())
    if pads.type.size not in (None, 2 * length):
        raise InvalidOp(f"it has {pads.type.size} counts for {length} axes")
    pairs = b.reshape(pads, [2, length])
    halves = [b.gather(pairs, 0), b.gather(pairs, 1)]
    if axes is not None:
        places, zeros = from_front(b, axes, b.const(x.rank)), np.zeros(x.rank, np.int64)
        halves = [b(ops.ScatterUpdate(), zeros, places, half, 0) for half in halves]
    return [b.vector(half) for half in halves]


def _cropped(b: Builder, x: Value, begin: Value, end: Value) -> Value:
    starts = b.maximum(b(ops.Negative(), begin), 0)
    stops = b.add(b.shape_of(x), b.minimum(end, 0))
    return b(ops.Slice(), x, b.vector(starts), b.vector(stops), [1] * x.rank, range(x.rank))


def _reflects_twice(x: Value, begin: Value, end: Value) -> bool:
    counts = zip(x.shape * 2, begin.elements() + end.elements(), strict=True)
    return any(size and count and count >= size for size, count in counts)


def _periodic(b: Builder, x: Value, begin: Value, end: Value, is_mirrored: bool) -> Value:
    """The modes that the IR's Pad lacks, as a Gather on each axis."""
    for axis, counts in enumerate(zip(begin.elements(), end.elements(), strict=True)):
        if counts == (0, 0):
            continue
        size, before, after = b.size_of(x, axis), b.gather(begin, axis), b.gather(end, axis)
        places = b.sub(b.arange(b.add(b.add(before, size), after)), before)
        period = b.maximum(b.mul(b.sub(size, 1), 2) if is_mirrored else size, 1)
        places = b(ops.FloorMod(), places, period)
        x = b.gather(x, b.minimum(places, b.sub(period, places)) if is_mirrored else places, axis)
    return x
