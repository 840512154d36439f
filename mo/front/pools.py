"""Pools as ONNX, Caffe and PyTorch mean them.

Rounding up never adds a window that starts past the input, and what a window reaches beyond the
pads is never counted. The IR's first pools differ on both points.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mo import ops
from mo.builder import Builder
from mo.ir import Value
from mo.ops.window import extent


class Pooling(NamedTuple):
    kernel: Sequence[int]
    strides: Sequence[int]
    pads_begin: Sequence[int] = ()
    pads_end: Sequence[int] = ()
    auto_pad: str = "explicit"
    dilations: Sequence[int] = ()
    ceil: bool = False

    @property
    def is_dilated(self) -> bool:
        return any(gap != 1 for gap in self.dilations)

    def exact(self, x: Value) -> ops.MaxPool14:
        """The one op that has just these windows on any shape, checked against x."""
        attributes = self._asdict()
        rounds_up = attributes.pop("ceil") and not self.auto_pad.lower().startswith("same")
        op = ops.MaxPool14(**attributes, rounding_type="ceil_torch" if rounds_up else "floor")
        op.infer(x)
        return op if op.auto_pad == "explicit" else op.replace(pads_begin=(), pads_end=())


def max_pool(b: Builder, x: Value, pool: Pooling) -> Value:
    exact = pool.exact(x)
    if (attributes := _plain(exact, x)) is None:
        return b(exact, x)
    if pool.is_dilated:
        return b(ops.MaxPool8(**attributes, dilations=exact.dilations), x)
    return b(ops.MaxPool(**attributes), x)


def argmax_pool(b: Builder, x: Value, pool: Pooling, axis: int = 0) -> Value:
    """Where each window's maximum lies in the input, flattened from `axis` on."""
    exact = pool.exact(x)
    attributes = _plain(exact, x)
    op = exact if attributes is None else ops.MaxPool8(**attributes, dilations=exact.dilations)
    return b.node(op.replace(axis=axis), x).outputs[1]


def average_pool(b: Builder, x: Value, pool: Pooling, count_pads: bool) -> Value:
    exact = pool.exact(x)
    has_pads = exact.auto_pad.startswith("same") or any(exact.pads_begin + exact.pads_end)
    count_pads = count_pads and has_pads
    if not pool.is_dilated and (attributes := _plain(exact, x)) is not None:
        if not count_pads or not _may_overhang(exact, x):
            return b(ops.AvgPool(**attributes, exclude_pad=not count_pads), x)
        if None not in x.shape[2:]:
            op = ops.AvgPool(**attributes, exclude_pad=True)
            share = b.const(op.counts(op.window(x))[None, None], x.dtype)
            return b.mul(b(op, x), b.div(share, _counts(b, x, exact, count_pads)))
    return b.div(window_sums(b, x, pool), _counts(b, x, exact, count_pads))


def window_sums(b: Builder, x: Value, pool: Pooling) -> Value:
    """The sum of each window, as a convolution of each channel with ones."""
    op = pool.exact(x)
    weights = b.broadcast(b.const(1, x.dtype), b.vector(b.size_of(x, 1), 1, 1, op.kernel))
    begin, _, reach = _pads(b, x, op)
    attributes: dict[str, Any] = {"strides": op.strides, "dilations": op.dilations}
    if begin.known is not None and reach.known is not None:
        attributes |= {"pads_begin": begin.ints(), "pads_end": reach.ints()}
    else:
        x = _padded(b, x, begin, reach, 0)
    if x.shape[1] is not None:
        return b(ops.GroupConvolution(**attributes), x, weights)
    planes = b.reshape(x, b.vector(-1, 1, b.shape_of(x, range(2, x.rank))))
    sums = b(ops.Convolution(**attributes), planes, b.const(1, x.dtype, (1, 1, *op.kernel)))
    return b.reshape(sums, b.vector(b.shape_of(x, [0, 1]), b.shape_of(sums, range(2, x.rank))))


def _plain(op: ops.MaxPool14, x: Value) -> dict[str, Any] | None:
    """The same windows in the attributes of opset 1, dilations aside, if it can say them."""
    names = "kernel", "strides", "pads_begin", "pads_end", "auto_pad"
    floor = {name: op.attributes[name] for name in names}
    if op.rounding_type == "floor":
        return floor
    floor["auto_pad"] = "explicit"
    if None in x.shape[2:]:
        # More padding rounds up too, and OpenVINO's own rounding overruns its buffers when a
        # size turns out to be below the kernel's.
        ends = np.add(op.pads_end, op.strides) - 1
        return floor | {"pads_end": ends} if np.all(ends < op.kernel) else None
    window = op.window(x)
    room = np.sum([window.input, op.pads_begin, op.pads_end], 0) - window.extents
    if np.array_equal(room // op.strides + 1, window.output):
        return floor
    if np.all(room >= 0) and op.replace(rounding_type="ceil").window(x) == window:
        return floor | {"rounding_type": "ceil"}
    return floor | {"pads_end": np.maximum(window.reach, 0)}


def _may_overhang(op: ops.MaxPool14, x: Value) -> bool:
    if op.rounding_type == "floor":
        return False
    return None in x.shape[2:] or bool(np.greater(op.window(x).reach, op.pads_end).any())


def _pads(b: Builder, x: Value, op: ops.MaxPool14) -> tuple[Value, Value, Value]:
    """The pads before and after, and how far the last window reaches past the input."""
    sizes = b.shape_of(x, range(2, x.rank))
    spans = list(map(extent, op.kernel, op.dilations))
    begin, end = b.const(op.pads_begin), b.const(op.pads_end)
    if op.auto_pad.startswith("same"):
        last = b.mul(b.div(b.sub(sizes, 1), op.strides), op.strides)
        total = b.maximum(b.sub(b.add(last, spans), sizes), 0)
        begin = b.div(b.add(total, int(op.auto_pad == "same_lower")), 2)
        end = b.sub(total, begin)
    if op.rounding_type == "floor":
        return begin, end, end
    inside = b.add(sizes, begin)
    room = b.add(b.sub(b.add(inside, end), spans), np.subtract(op.strides, 1))
    last = b.mul(b.div(b.minimum(room, b.sub(inside, 1)), op.strides), op.strides)
    return begin, end, b.maximum(b.sub(b.add(last, spans), inside), 0)


def _counts(b: Builder, x: Value, op: ops.MaxPool14, count_pads: bool) -> Value:
    """How many elements each window's mean is over."""
    begin, end, reach = _pads(b, x, op)
    ones = b.broadcast(b.const(1, x.dtype), b.vector(1, 1, b.shape_of(x, range(2, x.rank))))
    counted = b.minimum(end, reach)
    padded = _padded(b, ones, begin, counted, int(count_pads))
    padded = _padded(b, padded, b.const([0] * len(op.kernel)), b.sub(reach, counted), 0)
    summing = ops.Convolution(strides=op.strides, dilations=op.dilations)
    return b(summing, padded, b.const(1, x.dtype, (1, 1, *op.kernel)))


def _padded(b: Builder, x: Value, begin: Value, end: Value, fill: int) -> Value:
    return b(ops.Pad(), x, b.vector(0, 0, begin), b.vector(0, 0, end), b.const(fill, x.dtype))
