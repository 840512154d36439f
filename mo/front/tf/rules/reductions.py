"""Reductions, scans, sorting and matrix products."""

from mo import ops
from mo.builder import Builder
from mo.errors import InvalidOp
from mo.front.source import SourceNode
from mo.front.tf.dialect import INT32, INT64, dtype_of, scalar, tf_op
from mo.front.tf.values import DataType
from mo.ir import Value
from mo.ir.shapes import axis_of

_REDUCTIONS = {
    "All": ops.ReduceLogicalAnd,
    "Any": ops.ReduceLogicalOr,
    "EuclideanNorm": ops.ReduceL2,
    "Max": ops.ReduceMax,
    "Mean": ops.ReduceMean,
    "Min": ops.ReduceMin,
    "Prod": ops.ReduceProd,
    "Sum": ops.ReduceSum,
}


@tf_op(*_REDUCTIONS)
def reduce(
    b: Builder, x: Value, axes: Value, *, node: SourceNode, keep_dims: bool = False
) -> Value:
    listed = sorted({axis_of(axis, x.rank) for axis in axes.ints()})
    if not listed:
        return b(ops.Abs(), x) if node.op == "EuclideanNorm" else x
    return b(_REDUCTIONS[node.op](keep_dims=keep_dims), x, listed)


@tf_op("L2Loss")
def l2_loss(b: Builder, x: Value) -> Value:
    return b.mul(b(ops.ReduceSum(), b.mul(x, x), list(range(x.rank))), 0.5)


@tf_op("ArgMax", "ArgMin")
def arg_extreme(
    b: Builder, x: Value, axis: Value, *, node: SourceNode, output_type: DataType = INT64
) -> Value:
    along = axis_of(axis.ints()[0], x.rank)
    op = ops.TopK(axis=along, mode="max" if node.op == "ArgMax" else "min")
    return b.convert(b.squeeze(b.node(op, x, 1).outputs[1], [along]), dtype_of(output_type))


@tf_op("TopKV2", ignores=["sorted"])
def top_k(b: Builder, x: Value, k: Value, *, index_type: DataType = INT32) -> list[Value]:
    values, indices = b.node(ops.TopK11(axis=x.rank - 1), x, scalar(b, k)).outputs
    if k.known is not None and values.shape[-1] not in (None, k.ints()[0]):
        raise InvalidOp(f"{x.type} has fewer than {k.ints()[0]} columns")
    return [values, b.convert(indices, dtype_of(index_type))]


@tf_op("Cumsum")
def cumsum(
    b: Builder, x: Value, axis: Value, *, exclusive: bool = False, reverse: bool = False
) -> Value:
    return b(ops.CumSum(exclusive=exclusive, reverse=reverse), x, axis_of(axis.ints()[0], x.rank))


@tf_op("Softmax")
def softmax(b: Builder, x: Value) -> Value:
    return b(ops.Softmax(axis=x.rank - 1), x)


@tf_op("LogSoftmax")
def log_softmax(b: Builder, x: Value) -> Value:
    return b(ops.LogSoftmax(axis=x.rank - 1), x)


@tf_op("MatMul")
def matmul(
    b: Builder, x: Value, y: Value, *, transpose_a: bool = False, transpose_b: bool = False
) -> Value:
    if x.rank != 2 or y.rank != 2:
        raise InvalidOp(f"it multiplies matrices, not {x.type} and {y.type}")
    return b(ops.MatMul(transpose_a=transpose_a, transpose_b=transpose_b), x, y)


@tf_op("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", ignores=["Ta", "Tb"])
def batch_matmul(
    b: Builder,
    x: Value,
    y: Value,
    *,
    adj_x: bool = False,
    adj_y: bool = False,
    Tout: DataType | None = None,
) -> Value:
    if Tout is not None:
        x, y = b.convert(x, dtype_of(Tout)), b.convert(y, dtype_of(Tout))
    return b(ops.MatMul(transpose_a=adj_x, transpose_b=adj_y), x, y)


@tf_op("Einsum")
def einsum(b: Builder, *operands: Value, equation: str) -> Value:
    return b(ops.Einsum(equation=equation), *operands)
