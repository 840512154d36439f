"""Convolution, pooling and matrix products."""

import math

import numpy as np

from mo import ops
from mo.ir import Array, Node, Value
from mo.ops.convolution import Filtering
from mo.ops.window import Window as Geometry
from vpu.compiler.layers import Convolution, Dense, Pooling, Window
from vpu.compiler.lower.context import Lowering, floats, lowers, require, result_shape
from vpu.compiler.lower.movement import broadcast_to
from vpu.compiler.program import Shape, Tensor
from vpu.stages.convolution import GEMM, PoolMethod, PoolND, PoolRounding


def _windows(geometry: Geometry) -> tuple[Window, ...]:
    require(len(geometry.kernel) in (2, 3), "the chip's windows slide over two or three axes")
    fields = geometry.strides, geometry.pads_begin, geometry.pads_end, geometry.dilations
    return tuple(map(Window, geometry.kernel, *fields))


def _sliding(geometry: Geometry) -> tuple[Window, ...]:
    """The NCE has one stride, and an axis with a single window may not mind which."""
    windows = _windows(geometry)
    axes = list(zip(windows, geometry.output, strict=True))
    stride = max((window.stride for window, count in axes if count > 1), default=1)

    def fits(window: Window, size: int) -> bool:
        return window._replace(stride=stride).output_size(size) == 1

    return tuple(
        window._replace(stride=stride) if count == 1 and fits(window, size) else window
        for (window, count), size in zip(axes, geometry.input, strict=True)
    )


def _grouped_weights(op: Filtering, node: Node) -> Array:
    weights = floats(node.inputs[1].data)
    return weights if op.grouped else weights[None]


@lowers(ops.Convolution, ops.GroupConvolution)
def convolution(b: Lowering, op: ops.Convolution, node: Node) -> Tensor:
    weights = _grouped_weights(op, node)
    layer = Convolution(
        weights=weights.reshape(-1, *weights.shape[2:]),
        windows=_sliding(op.window(*node.inputs)),
        groups=len(weights),
    )
    return b(layer, b.real(node.inputs[0]), shape=result_shape(node))


@lowers(ops.ConvolutionBackpropData, ops.GroupConvolutionBackpropData)
def deconvolution(b: Lowering, op: ops.ConvolutionBackpropData, node: Node) -> Tensor:
    grouped = _grouped_weights(op, node).swapaxes(1, 2)
    weights = grouped.reshape(-1, *grouped.shape[2:])
    x, shape = b.real(node.inputs[0]), result_shape(node)
    windows = _windows(op.window(*node.inputs))
    # The stages have no dilation, so the kernel gets zeros between its taps.
    spread = np.zeros((*weights.shape[:2], *(window.reach for window in windows)), weights.dtype)
    spread[:, :, *(slice(None, None, window.dilation) for window in windows)] = weights
    plain = tuple(
        Window(w.reach, w.stride, w.before, (size - 1) * w.stride + w.reach - w.before - outputs)
        for w, size, outputs in zip(windows, x.shape[2:], shape[2:], strict=True)
    )
    layer = Convolution(weights=spread, windows=plain, groups=len(grouped), transposed=True)
    return b(layer, x, shape=shape)


@lowers(ops.MaxPool, ops.AvgPool)
def pooling(b: Lowering, op: ops.MaxPool | ops.AvgPool, node: Node) -> Tensor:
    x, shape = b.real(node.inputs[0]), result_shape(node)
    windows = _sliding(op.window(*node.inputs))
    average = isinstance(op, ops.AvgPool)
    padded = any(window.before or window.after for window in windows)
    exclude_pad = isinstance(op, ops.AvgPool) and (op.exclude_pad or not padded)
    for window, size, outputs in zip(windows, x.shape[2:], shape[2:], strict=True):
        inside = max(window.before, window.overhang(size, outputs)) < window.kernel
        require(inside or (average and not exclude_pad), "a window lies wholly in the padding")
    if x.rank == 4:
        return b(Pooling(windows=windows, average=average, exclude_pad=exclude_pad), x, shape=shape)
    if not average:
        return _max_of_volume(b, x, windows, shape)
    kernel, strides, before, after, _ = zip(*reversed(windows), strict=True)
    rounding = PoolRounding[op.rounding_type.upper()]
    stage = PoolND(kernel, before, after, strides, False, PoolMethod.AVERAGE, rounding, exclude_pad)
    return b(stage, x, shape=shape)


def _max_of_volume(b: Lowering, x: Tensor, windows: tuple[Window, ...], shape: Shape) -> Tensor:
    """Within each slice, and then across the slices."""
    batch, channels, depth = x.shape[:3]
    area = math.prod(shape[3:])
    slices = b.reshape(x, (batch, channels * depth, *x.shape[3:]))
    within = Pooling(windows=windows[1:], average=False)
    y = b(within, slices, shape=(*slices.shape[:2], *shape[3:]))
    across = Pooling(windows=(windows[0], Window(1)), average=False)
    y = b(across, b.reshape(y, (batch, channels, depth, area)), shape=(*shape[:3], area))
    return b.reshape(y, shape)


@lowers(ops.MatMul)
def matmul(b: Lowering, op: ops.MatMul, node: Node) -> Tensor:
    left, right = node.inputs
    x, w = b.real(left), b.real(right)
    x = _swapped(b, x) if op.transpose_a and x.rank > 1 else x
    w = b.reshape(w, (w.size, 1)) if w.rank == 1 else _swapped(b, w) if op.transpose_b else w
    if w.data is not None and w.size == math.prod(w.shape[-2:]):
        dense = Dense(weights=w.data.reshape(w.shape[-2:]).T)
        source = x if op.transpose_a else _unflattened(b, left)
        return b.reshape(b(dense, source, shape=(*x.shape[:-1], w.shape[-1])), result_shape(node))
    x = b.reshape(x, (1, x.size)) if x.rank == 1 else x
    batch = np.broadcast_shapes(x.shape[:-2], w.shape[:-2])
    # The stage takes rank 4 at most, and equal batches.
    stored = batch if len(batch) <= 2 else (batch[0], math.prod(batch[1:]))
    x, w = (
        b.reshape(broadcast_to(b, t, (*batch, *t.shape[-2:])), (*stored, *t.shape[-2:]))
        for t in (x, w)
    )
    y = b(GEMM(), x, w, shape=(*stored, x.shape[-2], w.shape[-1]))
    return b.reshape(y, result_shape(node))


def _swapped(b: Lowering, x: Tensor) -> Tensor:
    return b.transpose(x, (*range(x.rank - 2), x.rank - 1, x.rank - 2))


def _unflattened(b: Lowering, value: Value) -> Tensor:
    """The image that a matrix was flattened from, which a dense layer can read as it is."""
    if isinstance(value.op, ops.Reshape | ops.Squeeze) and value.rank == 2:
        image = value.node.inputs[0]
        if image.rank == 4 and image.shape[0] == value.shape[0] and image in b.tensors:
            return b.get(image)
    return b.get(value)
