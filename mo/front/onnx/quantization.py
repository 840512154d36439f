"""Quantising and dequantising, and the products of quantised tensors, all in plain arithmetic."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mo import ops
from mo.builder import Builder
from mo.errors import InvalidOp
from mo.front import idioms
from mo.front.onnx.casting import cast_to
from mo.front.onnx.common import scalar
from mo.front.onnx.convolution import conv
from mo.front.onnx.registry import DIALECT, onnx_op
from mo.front.onnx.tensors import element_type
from mo.ir import DType, Value
from mo.ir.shapes import axis_of

DIALECT.refused["DequantizePacked"] = "GGUF's packed weights are not supported"


def _real(b: Builder, value: Value) -> Value:
    return b.convert(value, DType.f32)


def _spread(b: Builder, parameter: Value, x: Value, axis: int, block_size: int = 0) -> Value:
    """A scale or a zero point, shaped to broadcast against x."""
    if parameter.type.size == 1:
        return scalar(b, parameter)
    if block_size:
        along = axis_of(axis, x.rank)
        return b.gather(parameter, b.div(b.arange(b.size_of(x, along)), block_size), along)
    if parameter.rank != 1:
        raise InvalidOp(f"with no block size, {parameter.type} must be a scalar or a vector")
    return b.per_channel(parameter, x.rank, axis)


def _centred(b: Builder, x: Value, zero: Value | None, dtype: DType = DType.f32) -> Value:
    if zero is None or (zero.known is not None and not zero.known.astype(np.float32).any()):
        return b.convert(x, dtype)
    return b.sub(b.convert(x, dtype), b.convert(zero, dtype))


def _stored(b: Builder, steps: Value, zero: Value | None, dtype: DType, saturate: int = 1) -> Value:
    """A number of steps from zero, rounded into the quantised type."""
    if not dtype.is_float:
        steps = b(ops.Round(mode="half_to_even"), steps)
    if zero is not None and (zero.known is None or zero.known.astype(np.float32).any()):
        steps = b.add(steps, _real(b, zero))
    if dtype.is_float:
        return cast_to(b, steps, dtype, saturate)
    low = 0 if dtype.is_unsigned else -(2 ** (dtype.bits - 1))
    return b.convert(b(ops.Clamp(min=low, max=low + 2**dtype.bits - 1), steps), dtype)


@onnx_op("QuantizeLinear", since=10)
def quantize_linear(
    b: Builder,
    x: Value,
    scale: Value,
    zero: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Value:
    dtype = zero.dtype if zero else element_type(output_dtype) if output_dtype else DType.u8

    def rounded(value: Value) -> Value:
        return _real(b, b.convert(value, element_type(precision)) if precision else value)

    steps = rounded(b.div(rounded(x), _spread(b, rounded(scale), x, axis, block_size)))
    zero = _spread(b, _real(b, zero), x, axis, block_size) if zero else None
    return _stored(b, steps, zero, dtype, saturate)


@onnx_op("DequantizeLinear", since=10)
def dequantize_linear(
    b: Builder,
    x: Value,
    scale: Value,
    zero: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Value:
    zero = _spread(b, _real(b, zero), x, axis, block_size) if zero else None
    y = b.mul(_centred(b, x, zero), _spread(b, _real(b, scale), x, axis, block_size))
    return b.convert(y, element_type(output_dtype) if output_dtype else scale.dtype)


@onnx_op("DynamicQuantizeLinear", since=11)
def dynamic_quantize_linear(b: Builder, x: Value) -> Sequence[Value]:
    low = b.minimum(b.reduce(ops.ReduceMin, x, range(x.rank)), 0)
    high = b.maximum(b.reduce(ops.ReduceMax, x, range(x.rank)), 0)
    scale = b.select(b(ops.Equal(), high, low), 1, b.div(b.sub(high, low), 255))
    zero = _stored(b, b.div(b.sub(0, low), scale), None, DType.u8)
    return _stored(b, b.div(x, scale), zero, DType.u8), scale, zero


@onnx_op("ConvInteger", since=10)
def conv_integer(
    b: Builder,
    x: Value,
    weights: Value,
    x_zero: Value | None = None,
    weights_zero: Value | None = None,
    **attributes: Any,
) -> Value:
    """In FP64, which holds every such sum exactly, since no runtime convolves integers."""
    sums = _convolved(b, x, x_zero, weights, weights_zero, DType.f64, attributes)
    return b.convert(sums, DType.i32)


@onnx_op("QLinearConv", since=10)
def qlinear_conv(
    b: Builder,
    x: Value,
    x_scale: Value,
    x_zero: Value,
    weights: Value,
    weights_scale: Value,
    weights_zero: Value,
    y_scale: Value,
    y_zero: Value,
    bias: Value | None = None,
    **attributes: Any,
) -> Value:
    sums = _convolved(b, x, x_zero, weights, weights_zero, DType.f32, attributes)
    sums = idioms.add_bias(b, sums, _real(b, bias) if bias else None)
    factor = _spread(b, b.div(b.mul(x_scale, weights_scale), y_scale), sums, 1)
    return _stored(b, b.mul(sums, factor), _spread(b, y_zero, sums, 1), y_zero.dtype)


def _convolved(
    b: Builder,
    x: Value,
    x_zero: Value | None,
    weights: Value,
    weights_zero: Value | None,
    dtype: DType,
    attributes: dict[str, Any],
) -> Value:
    x_zero = _spread(b, x_zero, x, 1) if x_zero else None
    weights_zero = _spread(b, weights_zero, weights, 0) if weights_zero else None
    centred = _centred(b, x, x_zero, dtype), _centred(b, weights, weights_zero, dtype)
    return conv(b, *centred, **attributes)


def _per_row(b: Builder, parameter: Value) -> Value:
    """A vector for the left operand of a product has one entry for each of its rows."""
    if parameter.rank != 1:
        return parameter
    return b.squeeze(parameter, [0]) if parameter.shape == (1,) else b.unsqueeze(parameter, [1])


@onnx_op("MatMulInteger", since=10)
def matmul_integer(
    b: Builder,
    left: Value,
    right: Value,
    left_zero: Value | None = None,
    right_zero: Value | None = None,
) -> Value:
    left = _centred(b, left, _per_row(b, left_zero) if left_zero else None, DType.f64)
    return b.convert(b.matmul(left, _centred(b, right, right_zero, DType.f64)), DType.i32)


@onnx_op("QLinearMatMul", since=10)
def qlinear_matmul(
    b: Builder,
    left: Value,
    left_scale: Value,
    left_zero: Value,
    right: Value,
    right_scale: Value,
    right_zero: Value,
    y_scale: Value,
    y_zero: Value,
) -> Value:
    sums = b.matmul(_centred(b, left, _per_row(b, left_zero)), _centred(b, right, right_zero))
    factor = b.mul(_real(b, _per_row(b, left_scale)), _real(b, right_scale))
    steps = b.mul(sums, b.div(factor, _real(b, _per_row(b, y_scale))))
    return _stored(b, steps, _per_row(b, y_zero), y_zero.dtype)
