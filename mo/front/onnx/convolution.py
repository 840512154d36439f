"""Convolutions, their transposes, and Col2Im."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mo import ops
from mo.builder import Builder
from mo.errors import InvalidOp, Unsupported
from mo.front import idioms
from mo.front.onnx.registry import onnx_op
from mo.ir import TensorType, Value
from mo.ir.shapes import same_dim
from mo.ops.window import extent, split_padding


def geometry(
    count: int,
    *,
    auto_pad: str = "NOTSET",
    dilations: Sequence[int] = (),
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
    **unknown: Any,
) -> dict[str, Any]:
    """ONNX's attributes for a window over `count` axes, as the IR's."""
    if unknown:
        raise Unsupported(f'the attribute "{next(iter(unknown))}" is not supported')
    explicit = auto_pad in ("NOTSET", "")
    listed = list(pads) if explicit and len(pads) else [0] * 2 * count
    return {
        "strides": list(strides) or [1] * count,
        "dilations": list(dilations) or [1] * count,
        "pads_begin": listed[:count],
        "pads_end": listed[count:],
        "auto_pad": "explicit" if explicit else auto_pad.lower(),
    }


def _check_kernel(weights: Value, kernel_shape: Sequence[int]) -> None:
    for stated, size in zip(kernel_shape, weights.shape[2:], strict=False):
        same_dim("kernel_shape and the weights' shape", stated, size)


@onnx_op("Conv")
def conv(
    b: Builder,
    x: Value,
    weights: Value,
    bias: Value | None = None,
    *,
    group: int = 1,
    kernel_shape: Sequence[int] = (),
    **window: Any,
) -> Value:
    _check_kernel(weights, kernel_shape)
    y = idioms.convolution(b, x, weights, group, **geometry(x.rank - 2, **window))
    return idioms.add_bias(b, y, bias)


@onnx_op("ConvTranspose")
def conv_transpose(
    b: Builder,
    x: Value,
    weights: Value,
    bias: Value | None = None,
    *,
    group: int = 1,
    kernel_shape: Sequence[int] = (),
    output_padding: Sequence[int] = (),
    output_shape: Sequence[int] = (),
    **window: Any,
) -> Value:
    _check_kernel(weights, kernel_shape)
    count = x.rank - 2
    attributes = geometry(count, **window)
    attributes["output_padding"] = list(output_padding) or [0] * count
    if len(output_shape) or attributes["auto_pad"].startswith("same"):
        attributes |= _fitted(x, weights, list(output_shape)[-count:], **attributes)
    y = idioms.transposed_convolution(b, x, weights, group, **attributes)
    return idioms.add_bias(b, y, bias)


def _fitted(x: Value, weights: Value, sizes: Sequence[int], **given: Any) -> dict[str, Any]:
    """The explicit pads that lead to `sizes`, by default the input's times the strides."""
    kernel = TensorType(weights.dtype, weights.shape[2:]).static_shape
    spans = list(map(extent, kernel, given["dilations"]))
    excess = np.add(spans, given["output_padding"]) - given["strides"]
    if sizes:
        inputs = TensorType(x.dtype, x.shape[2:]).static_shape
        excess += np.multiply(inputs, given["strides"]) - sizes
    begin, end = zip(*(split_padding(max(n, 0), given["auto_pad"]) for n in excess), strict=True)
    extra = given["output_padding"] + np.maximum(-excess, 0) * bool(sizes)
    return {"auto_pad": "explicit", "pads_begin": begin, "pads_end": end, "output_padding": extra}


@onnx_op("DeformConv", since=19)
def deform_conv(
    b: Builder,
    x: Value,
    weights: Value,
    offsets: Value,
    bias: Value | None = None,
    mask: Value | None = None,
    *,
    group: int = 1,
    kernel_shape: Sequence[int] = (),
    offset_group: int = 1,
    **window: Any,
) -> Value:
    if x.rank != 4:
        raise Unsupported("only images, with two spatial axes, are supported")
    _check_kernel(weights, kernel_shape)
    op = ops.DeformableConvolution8(
        group=group,
        deformable_group=offset_group,
        bilinear_interpolation_pad=True,
        **geometry(2, **window),
    )
    return idioms.add_bias(b, b(op, x, offsets, weights, *filter(None, [mask])), bias)


@onnx_op("Col2Im", since=18)
def col2im(b: Builder, columns: Value, image: Value, block: Value, **window: Any) -> Value:
    """Each element is added at its place in the flattened, padded image."""
    count = len(image.elements())
    if columns.rank != 3:
        raise InvalidOp(f"the columns must have rank 3, but are {columns.type}")
    given = geometry(count, **window)
    padded = b.add(image, np.add(given["pads_begin"], given["pads_end"]))
    taps = starts = b.const([0])
    for axis, (gap, step) in enumerate(zip(given["dilations"], given["strides"], strict=True)):
        size, side = b.gather(padded, axis), b.gather(block, axis)
        blocks = b.add(b.div(b.sub(b.sub(size, 1), b.mul(b.sub(side, 1), gap)), step), 1)
        taps = _outer_sum(b, b.mul(taps, size), b.mul(b.arange(side), gap))
        starts = _outer_sum(b, b.mul(starts, size), b.mul(b.arange(blocks), step))
    places = _outer_sum(b, taps, starts)
    lead = b.vector(b.size_of(columns, 0), b.div(b.size_of(columns, 1), b.size_of(taps, 0)))
    rows = b.reshape(columns, b.vector(lead, b.size_of(places, 0)))
    area = b.reduce(ops.ReduceProd, padded, [0])
    zeros = b.broadcast(b.const(0, columns.dtype), b.vector(lead, area))
    adding = ops.ScatterElementsUpdate12(reduction="sum")
    sums = b(adding, zeros, b.broadcast(places, b.shape_of(rows)), rows, 2)
    first = given["pads_begin"]
    bounds = first, b.add(image, first), [1] * count, range(2, 2 + count)
    return b(ops.Slice(), b.reshape(sums, b.vector(lead, padded)), *bounds)


def _outer_sum(b: Builder, slow: Value, fast: Value) -> Value:
    return b.reshape(b.add(b.unsqueeze(slow, [1]), fast), [-1])
