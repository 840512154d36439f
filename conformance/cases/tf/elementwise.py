"""Element-wise arithmetic, logic, activations and casts."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from conformance.cases.case import Variant
from conformance.cases.tensors import C, X
from conformance.cases.tf.program import node, program, tf_cases
from conformance.cases.tolerances import APPROXIMATED, EXACT, ROUNDED, SUMMED

SHAPE = (2, 3, 4)
IMAGE = (1, 3, 2, 4)

_DOMAINS = {
    "Acos": (-1, 1),
    "Acosh": (1, 9),
    "Asin": (-1, 1),
    "Atanh": (-0.9, 0.9),
    "Log": (0.1, 9),
    "Log1p": (-0.9, 9),
    "Tan": (-1.25, 1.25),
}


@tf_cases("Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", accuracy=APPROXIMATED)
@tf_cases(
    "Erf", "Erfc", "Exp", "Expm1", "Log", "Log1p", "Sin", "Sinh", "Tan", accuracy=APPROXIMATED
)
@tf_cases("Elu", "Selu", "Sigmoid", "Softplus", "Softsign", "Tanh", accuracy=APPROXIMATED)
def transcendental(op: str) -> Iterator[Variant]:
    yield node(op, X(SHAPE, between=_DOMAINS.get(op), edges="tame"))
    yield node(op, X(IMAGE, between=_DOMAINS.get(op), dynamic=[0]))


@tf_cases("Sqrt", "Rsqrt", "Reciprocal", "Inv", accuracy=ROUNDED)
def powers(op: str) -> Iterator[Variant]:
    yield node(op, X(IMAGE, between=(0.1, 9)))
    yield node(op, X(of=[0.0, -0.0, -np.inf, np.inf, -1.0, 4.0]))


@tf_cases("Abs", "Neg", "Sign", "Relu", "Relu6", "Round", accuracy=EXACT)
@tf_cases("Square", accuracy=ROUNDED)
def on_floats_and_integers(op: str) -> Iterator[Variant]:
    yield node(op, X(IMAGE, between=(-8, 8), edges="tame"))
    yield node(op, X(SHAPE, "f16", edges="tame"))
    yield node(op, X(SHAPE, "i32"))
    yield node(op, X(of=[46339, -4097, 0], dtype="i32"))  # the squares are not exact in FP32


@tf_cases("Ceil", "Floor", "Rint", accuracy=EXACT)
def roundings(op: str) -> Iterator[Variant]:
    yield node(op, X(SHAPE, edges="tame"))


@tf_cases("IsFinite", "IsInf", "IsNan", "ZerosLike", "OnesLike", accuracy=EXACT)
def on_any_content(op: str) -> Iterator[Variant]:
    yield node(op, X(SHAPE))
    yield node(op, X(SHAPE, edges="wild", dynamic=[1]))


@tf_cases("LeakyRelu", accuracy=ROUNDED)
def leaky_relu(op: str) -> Iterator[Variant]:
    for alpha in (0.2, 1.5, -0.5):
        yield node(op, X(IMAGE, edges="tame"), alpha=alpha)


def _broadcasts(op: str, dtype: str = "f32", **second: Any) -> Iterator[Variant]:
    yield node(op, X(SHAPE, dtype), X(SHAPE, dtype, **second))
    yield node(op, X(IMAGE, dtype), C((4,), dtype, **second))
    yield node(op, X((3, 1), dtype, dynamic=[0]), X((2, 1, 4), dtype, **second))
    yield node(op, X(SHAPE, dtype), C((), dtype, **second))


@tf_cases("Add", "AddV2", "Sub", "Mul", "SquaredDifference", accuracy=ROUNDED)
@tf_cases("Maximum", "Minimum", "Equal", "NotEqual", accuracy=EXACT)
@tf_cases("Greater", "GreaterEqual", "Less", "LessEqual", accuracy=EXACT)
def binary(op: str) -> Iterator[Variant]:
    yield from _broadcasts(op)
    yield node(op, X(SHAPE, "i32", between=(-2, 2)), X((4,), "i32", between=(-2, 2)))


@tf_cases("RealDiv", accuracy=ROUNDED)
def real_division(op: str) -> Iterator[Variant]:
    yield from _broadcasts(op, between=(0.5, 4))


@tf_cases("Div", "FloorDiv", "TruncateDiv", "Mod", "FloorMod", "TruncateMod", accuracy=ROUNDED)
def signed_division(op: str) -> Iterator[Variant]:
    for dtype in ("f32", "i32"):
        yield node(op, X(SHAPE, dtype), X(of=[2, -2, 3, -3], dtype=dtype))


@tf_cases("DivNoNan", "MulNoNan", "Xdivy", accuracy=ROUNDED)
@tf_cases("Xlogy", "Atan2", accuracy=APPROXIMATED)
def with_zeros(op: str) -> Iterator[Variant]:
    yield node(op, X(SHAPE), X(SHAPE, between=(0.5, 4)))
    yield node(op, X(of=[[0.0], [-0.0], [2.0], [-3.0]]), X(of=[0.0, -0.0, 1.5, -2.0]))


@tf_cases("Pow", accuracy=APPROXIMATED)
def power(op: str) -> Iterator[Variant]:
    yield node(op, X(SHAPE, between=(0.25, 3)), X((4,), between=(-2, 2)))
    yield node(op, X(IMAGE), 3.0)
    yield node(op, C(of=2.0), X(SHAPE))
    yield node(op, X(SHAPE, "i32"), X((4,), "i32", between=(0, 4)))


@tf_cases("ApproximateEqual", accuracy=EXACT)
def approximate(op: str) -> Iterator[Variant]:
    yield node(op, X(SHAPE), X(SHAPE), tolerance=2.0)


@tf_cases("LogicalAnd", "LogicalOr", accuracy=EXACT)
def logical(op: str) -> Iterator[Variant]:
    yield node(op, X(SHAPE, "boolean"), X((3, 1), "boolean"))


@tf_cases("BitwiseAnd", "BitwiseOr", "BitwiseXor", accuracy=EXACT)
def bitwise(op: str) -> Iterator[Variant]:
    yield node(op, X(SHAPE, "i32"), X((4,), "i32"))


@tf_cases("LogicalNot", "Invert", accuracy=EXACT)
def negation(op: str) -> Iterator[Variant]:
    yield node(op, X(SHAPE, "i32" if op == "Invert" else "boolean"))


@tf_cases("AddN", "AccumulateNV2", accuracy=SUMMED)
def add_n(op: str) -> Iterator[Variant]:
    for count in (1, 3):
        yield node(op, [X(SHAPE)] * count, *([] if op == "AddN" else [SHAPE]))


@tf_cases("ClipByValue", accuracy=EXACT)
def clip(op: str) -> Iterator[Variant]:
    yield node(op, X(IMAGE, edges="tame"), -1.0, 2.5)
    yield node(op, X(SHAPE), 2.0, -1.0)
    yield node(op, X(SHAPE), X(SHAPE), X(SHAPE))
    yield node(op, X(SHAPE), X(SHAPE), 1.0)
    yield node(op, X(SHAPE, "i32"), -2, 3)


@tf_cases("Select", "SelectV2", accuracy=EXACT)
def select(op: str) -> Iterator[Variant]:
    for shape in ((), (3,), (3, 3)):
        yield node(op, X(shape, "boolean"), X((3, 3)), X((3, 3)))
    if op == "SelectV2":
        yield node(op, X(SHAPE, "boolean"), X((4,)), 0.0)


@tf_cases("Bucketize", accuracy=EXACT)
def bucketize(op: str) -> Iterator[Variant]:
    for dtype in ("f32", "i32"):
        yield node(op, X(SHAPE, dtype, edges="tame"), boundaries=[-1.5, 0.0, 2.0])


@tf_cases("Cast", accuracy=EXACT)
def cast(op: str) -> Iterator[Variant]:
    for target in ("int32", "bool", "float16"):
        yield node(op, X(SHAPE, edges="tame"), DstT=target)
    for source in ("u8", "i64", "boolean", "f16"):
        yield node(op, X(SHAPE, source), DstT="float32")


@tf_cases("Identity", "Snapshot", "StopGradient", "PreventGradient", accuracy=EXACT)
@tf_cases(
    "CheckNumerics", "CheckNumericsV2", "EnsureShape", "PlaceholderWithDefault", accuracy=EXACT
)
def passing_on(op: str) -> Iterator[Variant]:
    if op.startswith("Check"):
        yield node(op, X(SHAPE), message="checked")
    elif op in ("EnsureShape", "PlaceholderWithDefault"):
        yield node(op, X(SHAPE), shape=[None, 3, 4])
    else:
        yield node(op, X(SHAPE))


@tf_cases("IdentityN", accuracy=EXACT)
def identity_n(op: str) -> Iterator[Variant]:
    yield node(op, [X(SHAPE), X((2,), "i32")], outputs=2)


@tf_cases("Const", "Placeholder", accuracy=ROUNDED)
def constants(op: str) -> Iterator[Variant]:
    for dtype in ("f32", "f16", "f64", "i32", "i64", "u8", "i8"):
        yield program(op, "raw", lambda tf, x, c: x + c, X((3,), dtype), C((2, 3), dtype))
        yield program(
            op, "one-for-all", lambda tf, x: x + tf.constant(3, x.dtype, [2, 3]), X((3,), dtype)
        )
