"""Matrix products and determinants."""

from mo import ops
from mo.builder import Builder
from mo.errors import InvalidOp, Unsupported
from mo.front.onnx.common import along, widened
from mo.front.onnx.reduction import position_of
from mo.front.onnx.registry import DIALECT, onnx_op
from mo.ir import DType, Value
from mo.ir.shapes import require_rank, same_dim

_LARGEST_DETERMINANT = 256  # the elimination is unrolled

DIALECT.same_as({"MatMul": ops.MatMul()}, operands=2)


@onnx_op("Gemm", ignores=["broadcast"])
def gemm(
    b: Builder,
    x: Value,
    y: Value,
    bias: Value | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    require_rank("the second factor", y, 2)
    is_fractional = not x.dtype.is_float and (alpha % 1 or beta % 1)
    result = b.matmul(widened(b, x), widened(b, y), bool(transA), bool(transB))
    if is_fractional:
        result = b.convert(result, DType.f64)
    if alpha != 1:
        result = b.mul(result, alpha)
    if bias is not None and beta != 0:
        bias = b.convert(bias, result.dtype)
        result = b.add(result, bias if beta == 1 else b.mul(bias, beta))
    return b.convert(result, x.dtype)


@onnx_op("Einsum")
def einsum(b: Builder, first: Value, *rest: Value, equation: str) -> Value:
    subscripts = ops.Einsum(equation=equation).subscripts(*(x.rank for x in (first, *rest)))
    return b(ops.Einsum(equation=str(subscripts)), first, *rest)


@onnx_op("Det")
def det(b: Builder, x: Value) -> Value:
    """Gaussian elimination with partial pivoting, on every matrix of the batch at once."""
    if x.rank < 2:
        raise InvalidOp(f"{x.type} holds no matrices")
    size = same_dim("the matrix's sides", *x.shape[-2:])
    if size is None or not 0 < size <= _LARGEST_DETERMINANT:
        raise Unsupported(f"it needs a fixed size from 1 to {_LARGEST_DETERMINANT}, not {x.type}")
    rows, columns = x.rank - 2, x.rank - 1
    rest = widened(b, x)
    result = b.const(1, rest.dtype)
    for _ in range(size - 1):
        best = position_of(b, b(ops.Abs(), b.slice(rest, columns, 0, 1)), rows, "max")
        is_best = b(ops.Equal(), along(b, rest, rows), best)
        pivot_row = b.reduce(ops.ReduceSum, b.select(is_best, rest, 0), [rows], keep_dims=True)
        others = b.slice(b.select(is_best, b.slice(rest, rows, 0, 1), rest), rows, 1)
        pivot = b.slice(pivot_row, columns, 0, 1)
        # A swap changes the sign. A pivot of 0 has made the result 0, so any divisor serves.
        result = b.mul(result, b.select(b(ops.Equal(), best, 0), pivot, b(ops.Negative(), pivot)))
        divisor = b.select(b(ops.Equal(), pivot, 0), 1, pivot)
        multiples = b.div(b.slice(others, columns, 0, 1), divisor)
        rest = b.slice(b.sub(others, b.mul(multiples, pivot_row)), columns, 1)
    return b.convert(b.squeeze(b.mul(result, rest), [rows, columns]), x.dtype)
