"""Element-wise ops, reductions and matrix products."""

import functools
import math
from collections.abc import Sequence

from mo import ops
from mo.builder import Operand
from mo.errors import Unsupported
from mo.front.dialect import Translator
from mo.front.mxnet.dialect import Ints, element_type, listed, mxnet_op
from mo.front.source import SourceNode
from mo.ir import DType, Op, Value
from mo.ir.shapes import axes_of, axis_of

UNARY: dict[str, Sequence[Op]] = {
    "abs": [ops.Abs()],
    "arccos": [ops.Acos()],
    "arccosh": [ops.Acosh()],
    "arcsin": [ops.Asin()],
    "arcsinh": [ops.Asinh()],
    "arctan": [ops.Atan()],
    "arctanh": [ops.Atanh()],
    "ceil": [ops.Ceiling()],
    "cos": [ops.Cos()],
    "cosh": [ops.Cosh()],
    "erf": [ops.Erf()],
    "exp": [ops.Exp()],
    "floor": [ops.Floor()],
    "log": [ops.Log()],
    "log10": [ops.Log(), ops.Power(scale=1 / math.log(10))],
    "log2": [ops.Log(), ops.Power(scale=1 / math.log(2))],
    "negative": [ops.Negative()],
    "reciprocal": [ops.Power(power=-1)],
    "relu": [ops.Relu()],
    "round": [ops.Round(mode="half_away_from_zero")],
    "rsqrt": [ops.Power(power=-0.5)],
    "sigmoid": [ops.Sigmoid()],
    "sign": [ops.Sign()],
    "sin": [ops.Sin()],
    "sinh": [ops.Sinh()],
    "softsign": [ops.SoftSign()],
    "sqrt": [ops.Power(power=0.5)],
    "square": [ops.Power(power=2)],
    "tan": [ops.Tan()],
    "tanh": [ops.Tanh()],
    "_copy": [],
    "BlockGrad": [],
    "identity": [],
}


@mxnet_op(*UNARY)
def unary(b: Translator, x: Value, *, node: SourceNode) -> Value:
    for op in UNARY[node.op]:
        x = b(op, x)
    return x


@mxnet_op("MakeLoss", "make_loss", ignores=["grad_scale", "valid_thresh", "normalization"])
@mxnet_op("LinearRegressionOutput", "MAERegressionOutput", ignores=["grad_scale"])
@mxnet_op("SVMOutput", ignores=["margin", "regularization_coefficient", "use_linear"])
def loss(b: Translator, x: Value) -> Value:
    return x


@mxnet_op("LogisticRegressionOutput", ignores=["grad_scale"])
def logistic_output(b: Translator, x: Value) -> Value:
    return b(ops.Sigmoid(), x)


@mxnet_op("Dropout", ignores=["p", "axes"])
def dropout(b: Translator, x: Value, *, mode: str = "training") -> Value:
    if mode != "training":
        raise Unsupported("dropout at inference is random, so its results cannot be checked")
    return x


@mxnet_op("zeros_like", "ones_like", ignores=["dtype"])  # as MXNet does
def filled_like(b: Translator, x: Value, *, node: SourceNode) -> Value:
    return b.full_like(x, node.op == "ones_like")


@mxnet_op("Cast", "amp_cast")
def cast(b: Translator, x: Value, *, dtype: str) -> Value:
    return b.convert(x, element_type(dtype))


@mxnet_op("clip")
def clip(b: Translator, x: Value, *, a_min: float, a_max: float) -> Value:
    return b.minimum(b.maximum(x, a_min), a_max)


@mxnet_op("hard_sigmoid")
def hard_sigmoid(b: Translator, x: Value, *, alpha: float = 0.2, beta: float = 0.5) -> Value:
    return b(ops.Clamp(min=0, max=1), b(ops.Power(scale=alpha, shift=beta), x))


def _truth(b: Translator, x: Value) -> Value:
    return b(ops.NotEqual(), x, 0)


@mxnet_op("logical_not")
def logical_not(b: Translator, x: Value) -> Value:
    return b.convert(b(ops.Equal(), x, 0), x.dtype)


@mxnet_op("where")
def where(b: Translator, condition: Value, x: Value, y: Value) -> Value:
    """A vector as the condition chooses whole rows."""
    return b.select(b.unsqueeze(_truth(b, condition), range(condition.rank, x.rank)), x, y)


# The op, then its names: on two tensors, and with a scalar on the right and on the left.
_BINARY: list[tuple[Op, str, str, str]] = [
    (ops.Add(), "elemwise_add broadcast_add _Plus _plus", "_plus_scalar _PlusScalar", ""),
    (
        ops.Subtract(),
        "elemwise_sub broadcast_sub _Minus",
        "_minus_scalar _MinusScalar",
        "_rminus_scalar",
    ),
    (ops.Multiply(), "elemwise_mul broadcast_mul _Mul _mul", "_mul_scalar _MulScalar", ""),
    (
        ops.Divide(m_pythondiv=False),
        "elemwise_div broadcast_div _Div",
        "_div_scalar _DivScalar",
        "_rdiv_scalar",
    ),
    (ops.FloorMod(), "_mod broadcast_mod", "_mod_scalar", ""),
    (ops.Pow(), "_power broadcast_power", "_power_scalar", "_rpower_scalar"),
    (ops.Maximum(), "_maximum broadcast_maximum _Maximum", "_maximum_scalar", ""),
    (ops.Minimum(), "_minimum broadcast_minimum", "_minimum_scalar", ""),
    (ops.Equal(), "_equal broadcast_equal", "_equal_scalar", ""),
    (ops.NotEqual(), "_not_equal broadcast_not_equal", "_not_equal_scalar", ""),
    (ops.Greater(), "_greater broadcast_greater", "_greater_scalar", ""),
    (ops.GreaterEqual(), "_greater_equal broadcast_greater_equal", "_greater_equal_scalar", ""),
    (ops.Less(), "_lesser broadcast_lesser", "_lesser_scalar", ""),
    (ops.LessEqual(), "_lesser_equal broadcast_lesser_equal", "_lesser_equal_scalar", ""),
]
_ON_TENSORS, _SCALAR_RIGHT, _SCALAR_LEFT = (
    {name: op for op, *names in _BINARY for name in names[column].split()} for column in range(3)
)
_LOGICAL: dict[str, Op] = {
    "broadcast_logical_and": ops.LogicalAnd(),
    "broadcast_logical_or": ops.LogicalOr(),
    "broadcast_logical_xor": ops.LogicalXor(),
}


@mxnet_op(*_ON_TENSORS)
def binary(b: Translator, x: Value, y: Value, *, node: SourceNode) -> Value:
    """Comparisons give 0 or 1 in the operands' type."""
    return b.convert(b(_ON_TENSORS[node.op], x, y), x.dtype)


@mxnet_op(*_SCALAR_RIGHT, *_SCALAR_LEFT, ignores=["is_int"])
def with_scalar(b: Translator, x: Value, *, node: SourceNode, scalar: float) -> Value:
    operands: tuple[Operand, Operand] = (x, scalar) if node.op in _SCALAR_RIGHT else (scalar, x)
    return b.convert(b((_SCALAR_RIGHT | _SCALAR_LEFT)[node.op], *operands), x.dtype)


@mxnet_op(*_LOGICAL)
def logical(b: Translator, x: Value, y: Value, *, node: SourceNode) -> Value:
    return b.convert(b(_LOGICAL[node.op], _truth(b, x), _truth(b, y)), x.dtype)


@mxnet_op("add_n", "ElementWiseSum")
def add_n(b: Translator, first: Value, *rest: Value) -> Value:
    return functools.reduce(b.add, rest, first)


def _at_least_a_vector(b: Translator, y: Value) -> Value:
    """MXNet has no scalars."""
    return y if y.rank else b.reshape(y, [1])


_REDUCTIONS: dict[str, type[ops.Reduction]] = {
    "sum": ops.ReduceSum,
    "mean": ops.ReduceMean,
    "prod": ops.ReduceProd,
    "max": ops.ReduceMax,
    "min": ops.ReduceMin,
}


@mxnet_op(*_REDUCTIONS)
def reduction(
    b: Translator,
    x: Value,
    *,
    node: SourceNode,
    axis: int | Ints = (),
    keepdims: bool = False,
    exclude: bool = False,
) -> Value:
    named = axes_of(listed(axis), x.rank)
    axes = [a for a in range(x.rank) if not named or (a in named) != bool(exclude)]
    return _at_least_a_vector(b, b.reduce(_REDUCTIONS[node.op], x, axes, keepdims))


@mxnet_op("norm")
def norm(
    b: Translator, x: Value, *, ord: int = 2, axis: int | Ints = (), keepdims: bool = False
) -> Value:
    kind = {1: ops.ReduceL1, 2: ops.ReduceL2}[ord]
    return _at_least_a_vector(b, b.reduce(kind, x, listed(axis) or range(x.rank), keepdims))


def _top(b: Translator, x: Value, axis: int, count: int, smallest: bool) -> Sequence[Value]:
    op = ops.TopK11(axis=axis, mode="min" if smallest else "max", sort="value", stable=True)
    return b.node(op.replace(index_element_type=DType.i32), x, count).outputs


@mxnet_op("argmax", "argmin")
def arg_extreme(
    b: Translator, x: Value, *, node: SourceNode, axis: int, keepdims: bool = False
) -> Value:
    along = axis_of(axis, x.rank)
    places = b.convert(_top(b, x, along, 1, node.op == "argmin")[1], x.dtype)
    return _at_least_a_vector(b, places if keepdims else b.squeeze(places, [along]))


@mxnet_op("topk")
def top_k(
    b: Translator,
    x: Value,
    *,
    axis: int | None = -1,
    k: int = 1,
    ret_typ: str = "indices",
    is_ascend: bool = False,
    dtype: str = "float32",
) -> list[Value]:
    x, along = (b.reshape(x, [-1]), 0) if axis is None else (x, axis_of(axis, x.rank))
    values, places = _top(b, x, along, k if k > 0 else x.type.static_shape[along], is_ascend)
    indices = b.convert(places, element_type(dtype))
    if ret_typ == "mask":
        raise Unsupported("a mask as the result is not supported")
    return {"value": [values], "indices": [indices], "both": [values, indices]}[ret_typ]


@mxnet_op("dot", "batch_dot", ignores=["forward_stype"])
def dot(
    b: Translator,
    x: Value,
    y: Value,
    *,
    node: SourceNode,
    transpose_a: bool = False,
    transpose_b: bool = False,
) -> Value:
    if node.op == "dot" and (y.rank > 2 or (x.rank > 2 and transpose_a)):
        raise Unsupported("a product over the first axis of a tensor is not supported")
    return _at_least_a_vector(b, b.matmul(x, y, transpose_a, transpose_b))


@mxnet_op("_contrib_div_sqrt_dim")
def div_sqrt_dim(b: Translator, x: Value) -> Value:
    return b.div(x, b(ops.Sqrt(), b.convert(b.size_of(x, -1), x.dtype)))
