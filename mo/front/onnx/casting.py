"""Changing the element type."""

from mo import ops
from mo.builder import Builder
from mo.errors import InvalidOp, Unsupported
from mo.front.onnx.common import widened
from mo.front.onnx.registry import onnx_op
from mo.front.onnx.tensors import element_type
from mo.ir import DType, Value

_LARGEST_FLOAT8 = {DType.f8e4m3: 448.0, DType.f8e5m2: 57344.0}


@onnx_op("Cast", since=6)
def cast(b: Builder, x: Value, *, to: int, saturate: int = 1, round_mode: str = "up") -> Value:
    return cast_to(b, x, element_type(to), saturate, round_mode)


@onnx_op("CastLike")
def cast_like(
    b: Builder, x: Value, like: Value, *, saturate: int = 1, round_mode: str = "up"
) -> Value:
    return cast_to(b, x, like.dtype, saturate, round_mode)


@onnx_op("BitCast")
def bit_cast(b: Builder, x: Value, *, to: int) -> Value:
    dtype = element_type(to)
    if dtype.bits != x.dtype.bits:
        raise InvalidOp(f"{x.dtype} and {dtype} differ in width")
    if dtype is not x.dtype and (x.dtype.is_float or not dtype.is_integer):
        raise Unsupported(f"the IR has no op that reads the bits of {x.dtype} as {dtype}")
    return b.convert(x, dtype)


def cast_to(b: Builder, x: Value, dtype: DType, saturate: int = 1, round_mode: str = "up") -> Value:
    if dtype is x.dtype:
        return x
    if dtype is DType.f8e8m0:
        raise Unsupported(f'the IR cannot round to {dtype} in the mode "{round_mode}"')
    if saturate and dtype in _LARGEST_FLOAT8:
        wide = widened(b, x) if x.dtype.is_float else b.convert(x, DType.f32)
        largest = _LARGEST_FLOAT8[dtype]
        # In OpenVINO, Clamp would turn NaN into a bound, and Greater holds for it.
        capped = b.select(b(ops.Less(), largest, wide), largest, wide)
        x = b.select(b(ops.Less(), wide, -largest), -largest, capped)
    return b.convert(x, dtype)
