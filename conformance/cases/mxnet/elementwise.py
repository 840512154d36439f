"""Element-wise ops, reductions and matrix products."""

from collections.abc import Iterator

from conformance.cases.case import Variant
from conformance.cases.mxnet.node import mxnet_cases, node
from conformance.cases.tensors import C, X
from conformance.cases.tolerances import APPROXIMATED, EXACT, ROUNDED, SUMMED

SHAPE = (2, 3, 4)
TAME, POSITIVE = X(SHAPE, edges="tame"), X(SHAPE, between=(0.5, 3))

_DOMAINS = dict.fromkeys(["arccos", "arcsin", "arctanh", "tan"], (-0.9, 0.9)) | dict.fromkeys(
    ["arccosh", "log", "log10", "log2", "reciprocal", "rsqrt", "sqrt"], (1.0, 4.0)
)
_COMPARISONS = ("equal", "not_equal", "greater", "greater_equal", "lesser", "lesser_equal")
_EXTREMES = ("maximum", "minimum")


@mxnet_cases(*_DOMAINS, "arcsinh", "arctan", "cos", "cosh", "erf", "exp", accuracy=APPROXIMATED)
@mxnet_cases("sigmoid", "sin", "sinh", "softsign", "tanh", "hard_sigmoid", accuracy=APPROXIMATED)
@mxnet_cases("square", "_contrib_div_sqrt_dim", accuracy=ROUNDED)
@mxnet_cases("abs", "ceil", "floor", "negative", "relu", "round", "sign", accuracy=EXACT)
@mxnet_cases("_copy", "BlockGrad", "identity", "MakeLoss", "make_loss", accuracy=EXACT)
@mxnet_cases("Dropout", "logical_not", accuracy=EXACT)
def unary(op: str) -> Iterator[Variant]:
    yield node(op, X(SHAPE, between=_DOMAINS.get(op), edges="tame"))


@mxnet_cases("LinearRegressionOutput", "LogisticRegressionOutput", accuracy=APPROXIMATED)
def head(op: str) -> Iterator[Variant]:
    yield node(op, TAME, C(SHAPE))


@mxnet_cases("MAERegressionOutput", "SVMOutput", accuracy=EXACT)
def plain_head(op: str) -> Iterator[Variant]:
    yield node(op, X((2, 3)), C((2,) if op == "SVMOutput" else (2, 3)))


@mxnet_cases("zeros_like", "ones_like", accuracy=EXACT)
def filled_like(op: str) -> Iterator[Variant]:
    for x in (TAME, X(SHAPE, edges="wild"), X(SHAPE, "i32")):
        yield node(op, x)
    yield node(op, TAME, dtype="int32")


@mxnet_cases("Cast", "amp_cast", accuracy=EXACT)
def cast(op: str) -> Iterator[Variant]:
    for dtype in ("float16", "int32") if op == "Cast" else ("float16",):
        yield node(op, TAME, dtype=dtype)


@mxnet_cases("clip", accuracy=EXACT)
def clip(op: str) -> Iterator[Variant]:
    yield node(op, TAME, a_min=-1, a_max=2.5)


@mxnet_cases("where", accuracy=EXACT)
def where(op: str) -> Iterator[Variant]:
    yield node(op, TAME, X(SHAPE), X(SHAPE))
    yield node(op, X(of=[0.0, 2.0]), X(SHAPE), X(SHAPE))


@mxnet_cases(*(f"_{name}" for name in (*_COMPARISONS, *_EXTREMES)), "_Maximum", accuracy=EXACT)
@mxnet_cases(*(f"broadcast_{name}" for name in (*_COMPARISONS, *_EXTREMES)), accuracy=EXACT)
@mxnet_cases(*(f"broadcast_logical_{name}" for name in ("and", "or", "xor")), accuracy=EXACT)
@mxnet_cases("elemwise_add", "elemwise_sub", "elemwise_mul", "_plus", "_mul", accuracy=ROUNDED)
@mxnet_cases("broadcast_add", "broadcast_sub", "broadcast_mul", accuracy=ROUNDED)
@mxnet_cases("_Plus", "_Minus", "_Mul", accuracy=ROUNDED)
def binary(op: str) -> Iterator[Variant]:
    yield node(op, TAME, TAME)
    if op.startswith("broadcast"):
        yield node(op, TAME, C((1, 3, 1), edges="tame"))


@mxnet_cases("elemwise_div", "broadcast_div", "_Div", "_mod", "broadcast_mod", accuracy=ROUNDED)
@mxnet_cases("_power", "broadcast_power", accuracy=APPROXIMATED)
def partial(op: str) -> Iterator[Variant]:
    yield node(op, POSITIVE if "power" in op else TAME, POSITIVE)


@mxnet_cases(*(f"_{name}_scalar" for name in (*_COMPARISONS, *_EXTREMES)), accuracy=EXACT)
@mxnet_cases(*(f"_{name}_scalar" for name in ("plus", "minus", "rminus", "mul")), accuracy=ROUNDED)
@mxnet_cases(*(f"_{name}_scalar" for name in ("div", "rdiv", "mod")), accuracy=ROUNDED)
@mxnet_cases(*(f"_{name}Scalar" for name in ("Plus", "Minus", "Mul", "Div")), accuracy=ROUNDED)
@mxnet_cases("_power_scalar", "_rpower_scalar", accuracy=APPROXIMATED)
def with_scalar(op: str) -> Iterator[Variant]:
    yield node(op, POSITIVE if op in ("_power_scalar", "_rdiv_scalar") else TAME, scalar=1.5)


@mxnet_cases("add_n", "ElementWiseSum", accuracy=SUMMED)
def add_n(op: str) -> Iterator[Variant]:
    yield node(op, TAME, TAME, C(SHAPE), num_args=3)


@mxnet_cases("sum", "mean", "prod", "max", "min", "norm", accuracy=SUMMED)
def reduction(op: str) -> Iterator[Variant]:
    x = X(SHAPE, between=(0.5, 1.5))
    yield node(op, x)
    yield node(op, x, axis=-1, keepdims=True)
    yield node(op, x, axis=1, ord=1) if op == "norm" else node(op, x, axis=(0, 2), exclude=True)


@mxnet_cases("argmax", "argmin", accuracy=EXACT)
def arg_extreme(op: str) -> Iterator[Variant]:
    yield node(op, X(SHAPE), axis=1)
    yield node(op, X(of=[[1.0, 3.0, 3.0, 1.0]]), axis=-1, keepdims=True)


@mxnet_cases("topk", accuracy=EXACT)
def top_k(op: str) -> Iterator[Variant]:
    yield node(op, X(SHAPE), k=2)
    yield node(op, X(SHAPE), axis=1, ret_typ="both", is_ascend=True, outputs=2)


@mxnet_cases("dot", "batch_dot", accuracy=SUMMED)
def dot(op: str) -> Iterator[Variant]:
    batch = (2,) if op == "batch_dot" else ()
    yield node(op, X((*batch, 3, 4)), C((*batch, 4, 5)))
    yield node(op, X((*batch, 4, 3)), X((*batch, 5, 4)), transpose_a=True, transpose_b=True)
