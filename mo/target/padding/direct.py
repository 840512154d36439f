"""The forms that the chip runs on run-time shapes. They cost only as much as the valid elements.

Each is one that Intel's DynamicToStaticShape pass takes, and that no later rule turns into another.
"""

from mo import ops
from mo.ir import DType, Node, Value
from mo.target.builders import is_non_negative
from mo.target.padding.context import Padder

_ON_FLOATS = ops.Add | ops.Subtract | ops.Multiply | ops.Relu | ops.Sigmoid | ops.Exp
_WIDE = (DType.f32, DType.f16, DType.i32, DType.i64)


def runs_directly(b: Padder, node: Node) -> bool:
    op, (x, *others) = node.op, node.inputs
    if isinstance(op, ops.NonZero):
        return x.type.is_static and x.rank > 0
    if isinstance(op, ops.NonMaxSuppression):
        return _is_plain_nms(b, op, node)
    if not all(v.dtype in _WIDE and v.type.size != 0 for v in (*node.inputs, *node.outputs)):
        return False
    if isinstance(op, ops.Convert):
        return True
    if isinstance(op, ops.Transpose | ops.Unsqueeze):
        return others[0].known is not None
    if isinstance(op, ops.Squeeze):
        return others[0].known is not None and all(x.shape[a] == 1 for a in others[0].ints())
    if isinstance(op, ops.Gather | ops.GatherND):
        is_plain = isinstance(op, ops.Gather) or x.type.is_static
        return is_plain and not op.batch_dims and is_non_negative(others[0])
    if isinstance(op, ops.Concat):
        axes = [axis for axis in range(x.rank) if axis != op.axis % x.rank]
        return len({_extents(b, part, axes) for part in node.inputs}) == 1
    if isinstance(op, _ON_FLOATS) and x.dtype.is_float:
        wanted = node.outputs[0]
        return all(_needs_no_stretching(b, value, wanted) for value in node.inputs)
    is_affine = isinstance(op, ops.Power) and op.power == 1
    return is_affine and x.dtype.is_float


def _extents(b: Padder, value: Value, axes: list[int]) -> tuple[object, ...]:
    x = b.padded(value)
    return tuple((x.sizes[axis], x.bounds[axis], value.shape[axis]) for axis in axes)


def _needs_no_stretching(b: Padder, x: Value, result: Value) -> bool:
    if x.type.is_static:  # its size is 1 wherever the result's is not fixed
        return True
    axes = [axis for axis, size in enumerate(result.shape) if size is None]
    return x.shape == result.shape and _extents(b, x, axes) == _extents(b, result, axes)


def _is_plain_nms(b: Padder, op: ops.NonMaxSuppression, node: Node) -> bool:
    boxes, scores, *limits = node.inputs
    if not (boxes.type.is_static and scores.type.is_static and limits):
        return False
    if any(x.known is None for x in limits) or any(sigma.data.any() for sigma in limits[3:]):
        return False
    is_read = any(b.old.readers.get(y) or y in b.old.outputs.values() for y in node.outputs[1:])
    is_sorted = not op.sort_result_descending or scores.shape[:2] == (1, 1)
    return is_sorted and not is_read and limits[0].ints()[0] > 0
