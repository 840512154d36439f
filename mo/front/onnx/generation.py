"""Constants, and ops that make a tensor from a few numbers."""

from typing import Any

import numpy as np

from mo import ops
from mo.builder import Builder
from mo.errors import InvalidOp, Unsupported
from mo.front.onnx.common import along, from_front, scalar, widened
from mo.front.onnx.registry import onnx_op
from mo.front.onnx.tensors import element_type
from mo.front.source import SourceNode
from mo.ir import Array, DType, Value
from mo.ir.shapes import require_rank

# The type of each form of Constant; None where the attribute is a tensor and has its own.
_CONSTANT_FORMS = {
    "value": None,
    "sparse_value": None,
    "value_float": DType.f32,
    "value_floats": DType.f32,
    "value_int": DType.i64,
    "value_ints": DType.i64,
}


@onnx_op("Constant")
def constant(b: Builder, **forms: Any) -> Value:
    if len(forms) != 1:
        raise InvalidOp(f"it needs one value, and has {len(forms)}")
    ((form, content),) = forms.items()
    if form not in _CONSTANT_FORMS:
        raise Unsupported(f'the attribute "{form}" is not supported')
    return b.const(content, _CONSTANT_FORMS[form])


@onnx_op("ConstantOfShape")
def constant_of_shape(b: Builder, shape: Value, *, value: Array | None = None) -> Value:
    return b.broadcast(np.float32(0) if value is None else value.reshape(()), shape)


@onnx_op("Range", ignores=["stash_type"])
def range_(b: Builder, start: Value, limit: Value, delta: Value) -> Value:
    first, stop, step = (widened(b, scalar(b, bound)) for bound in (start, limit, delta))
    if step.known is None or first.known is None or stop.known is None:
        # Where the step leads away from the limit, OpenVINO would not give an empty range.
        upwards, downwards = b.maximum(stop, first), b.minimum(stop, first)
        if step.known is None:
            stop = b.select(b(ops.Less(), step, 0), downwards, upwards)
        else:
            stop = downwards if step.known < 0 else upwards
    return b.convert(b(ops.Range(output_type=first.dtype), first, stop, step), start.dtype)


@onnx_op("EyeLike")
def eye_like(b: Builder, x: Value, *, dtype: int | None = None, k: int = 0) -> Value:
    require_rank("the operand", x, 2)
    on_diagonal = b(ops.Equal(), b.add(along(b, x, 0), k), along(b, x, 1))
    return b.convert(on_diagonal, x.dtype if dtype is None else element_type(dtype))


@onnx_op("OneHot")
def one_hot(
    b: Builder, indices: Value, depth: Value, values: Value, *, axis: int = -1, node: SourceNode
) -> Value:
    indices, depth = b.convert(indices, DType.i64), b.convert(scalar(b, depth), DType.i64)
    if node.version >= 11:
        indices = from_front(b, indices, depth)
    return b(ops.OneHot(axis=axis), indices, depth, b.gather(values, 1), b.gather(values, 0))
