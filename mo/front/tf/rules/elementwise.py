"""Element-wise arithmetic, logic and activations."""

import functools
import math

from mo import ops
from mo.builder import Builder
from mo.front import idioms
from mo.front.tf.dialect import TENSORFLOW, tf_op
from mo.ir import DType, Op, Value

_UNARY: dict[str, Op] = {
    "Abs": ops.Abs(),
    "Acos": ops.Acos(),
    "Acosh": ops.Acosh(),
    "Asin": ops.Asin(),
    "Asinh": ops.Asinh(),
    "Atan": ops.Atan(),
    "Atanh": ops.Atanh(),
    "Ceil": ops.Ceiling(),
    "Cos": ops.Cos(),
    "Cosh": ops.Cosh(),
    "Elu": ops.Elu(alpha=1),
    "Erf": ops.Erf(),
    "Exp": ops.Exp(),
    "Floor": ops.Floor(),
    "Inv": ops.Power(power=-1),
    "Invert": ops.BitwiseNot(),
    "IsFinite": ops.IsFinite(),
    "IsInf": ops.IsInf(),
    "IsNan": ops.IsNaN(),
    "Log": ops.Log(),
    "LogicalNot": ops.LogicalNot(),
    "Reciprocal": ops.Power(power=-1),
    "Relu6": ops.Clamp(min=0, max=6),
    "Rint": ops.Round(mode="half_to_even"),
    "Rsqrt": ops.Power(power=-0.5),
    "Sigmoid": ops.Sigmoid(),
    "Sign": ops.Sign(),
    "Sin": ops.Sin(),
    "Sinh": ops.Sinh(),
    "Softplus": ops.SoftPlus(),
    "Sqrt": ops.Power(power=0.5),
    "Tan": ops.Tan(),
    "Tanh": ops.Tanh(),
}

_BINARY: dict[str, Op] = {
    "Add": ops.Add(),
    "AddV2": ops.Add(),
    "BitwiseAnd": ops.BitwiseAnd(),
    "BitwiseOr": ops.BitwiseOr(),
    "BitwiseXor": ops.BitwiseXor(),
    "Div": ops.Divide(m_pythondiv=False),
    "FloorMod": ops.FloorMod(),
    "Greater": ops.Greater(),
    "GreaterEqual": ops.GreaterEqual(),
    "Less": ops.Less(),
    "LessEqual": ops.LessEqual(),
    "LogicalAnd": ops.LogicalAnd(),
    "LogicalOr": ops.LogicalOr(),
    "Maximum": ops.Maximum(),
    "Minimum": ops.Minimum(),
    "Mod": ops.Mod(),
    "Mul": ops.Multiply(),
    "Pow": ops.Pow(),
    "RealDiv": ops.Divide(),
    "SquaredDifference": ops.SquaredDifference(),
    "Sub": ops.Subtract(),
    "TruncateMod": ops.Mod(),
}
TENSORFLOW.same_as(_UNARY, operands=1)
TENSORFLOW.same_as(_BINARY, operands=2)


@tf_op("Neg")
def negative(b: Builder, x: Value) -> Value:
    return b(ops.Power(scale=-1), x) if x.dtype.is_float else b.sub(0, x)


@tf_op("Square")
def square(b: Builder, x: Value) -> Value:
    return b(ops.Power(power=2), x) if x.dtype.is_float else b.mul(x, x)


@tf_op("Round")
def round_to_even(b: Builder, x: Value) -> Value:
    return b(ops.Round(mode="half_to_even"), x) if x.dtype.is_float else x


@tf_op("Log1p")
def log1p(b: Builder, x: Value) -> Value:
    return idioms.log1p(b, x)


@tf_op("Expm1")
def expm1(b: Builder, x: Value) -> Value:
    return idioms.expm1(b, x)


@tf_op("Erfc")
def erfc(b: Builder, x: Value) -> Value:
    return b.sub(1, b(ops.Erf(), x))


@tf_op("Relu")
def relu(b: Builder, x: Value) -> Value:
    return b(ops.Relu(), x) if x.dtype.is_float else b.maximum(x, 0)


@tf_op("LeakyRelu")
def leaky_relu(b: Builder, x: Value, *, alpha: float = 0.2) -> Value:
    return b(ops.PRelu(), x, b.const([alpha], x.dtype))


@tf_op("Selu")
def selu(b: Builder, x: Value) -> Value:
    return b.mul(b(ops.Elu(alpha=1.6732632423543772), x), 1.0507009873554805)


@tf_op("Softsign")
def softsign(b: Builder, x: Value) -> Value:
    return b.div(x, b.add(b(ops.Abs(), x), 1))


@tf_op("AddN", "AccumulateNV2", ignores=["shape"])
def add_n(b: Builder, first: Value, *rest: Value) -> Value:
    return functools.reduce(b.add, rest, first)


@tf_op("FloorDiv")
def floor_div(b: Builder, x: Value, y: Value) -> Value:
    return b(ops.Floor(), b.div(x, y)) if x.dtype.is_float else b.div(x, y)


@tf_op("TruncateDiv")
def truncate_div(b: Builder, x: Value, y: Value) -> Value:
    quotient = b(ops.Divide(m_pythondiv=False), x, y)
    if not x.dtype.is_float:
        return quotient
    return b.mul(b(ops.Sign(), quotient), b(ops.Floor(), b(ops.Abs(), quotient)))


def _zero_where_zero(b: Builder, tested: Value, result: Value) -> Value:
    return b(ops.Select(), b(ops.Equal(), tested, 0), 0, result)


@tf_op("DivNoNan")
def div_no_nan(b: Builder, x: Value, y: Value) -> Value:
    return _zero_where_zero(b, y, b.div(x, y))


@tf_op("MulNoNan")
def mul_no_nan(b: Builder, x: Value, y: Value) -> Value:
    return _zero_where_zero(b, y, b.mul(x, y))


@tf_op("Xdivy")
def x_div_y(b: Builder, x: Value, y: Value) -> Value:
    return _zero_where_zero(b, x, b.div(x, y))


@tf_op("Xlogy")
def x_log_y(b: Builder, x: Value, y: Value) -> Value:
    return _zero_where_zero(b, x, b.mul(x, b(ops.Log(), y)))


@tf_op("Atan2")
def atan2(b: Builder, y: Value, x: Value) -> Value:
    # Comparing 1 / y with 0 tells -0 from 0, which decides between -pi and pi.
    def is_negative(value: Value) -> Value:
        return b(ops.Less(), b.add(value, b.div(1, value)), 0)

    angle = b(ops.Atan(), _zero_where_zero(b, y, b.div(y, x)))
    half_turn = b.select(is_negative(y), -math.pi, b.const(math.pi, y.dtype))
    return b(ops.Select(), is_negative(x), b.add(angle, half_turn), angle)


@tf_op("Equal", ignores=["incompatible_shape_error"])
def equal(b: Builder, x: Value, y: Value) -> Value:
    return b(ops.Equal(), x, y)


@tf_op("NotEqual", ignores=["incompatible_shape_error"])
def not_equal(b: Builder, x: Value, y: Value) -> Value:
    return b(ops.NotEqual(), x, y)


@tf_op("ApproximateEqual")
def approximate_equal(b: Builder, x: Value, y: Value, *, tolerance: float = 1e-5) -> Value:
    return b(ops.Less(), b(ops.Abs(), b.sub(x, y)), tolerance)


@tf_op("ClipByValue")
def clip_by_value(b: Builder, x: Value, low: Value, high: Value) -> Value:
    # The lower bound goes last, unlike in ONNX: when low > high, every element is low.
    return b.maximum(b.minimum(x, high), low)


@tf_op("SelectV2")
def select(b: Builder, condition: Value, then: Value, otherwise: Value) -> Value:
    return b.select(condition, then, otherwise)


@tf_op("Select")
def select_rows(b: Builder, condition: Value, then: Value, otherwise: Value) -> Value:
    if condition.rank == 1:  # it picks along the first axis, where broadcasting takes the last
        condition = b.unsqueeze(condition, range(1, then.rank))
    return b(ops.Select(), condition, then, otherwise)


@tf_op("ZerosLike")
def zeros_like(b: Builder, x: Value) -> Value:
    return b.full_like(x, 0)


@tf_op("OnesLike")
def ones_like(b: Builder, x: Value) -> Value:
    return b.full_like(x, 1)


@tf_op("Bucketize")
def bucketize(b: Builder, x: Value, *, boundaries: tuple[float, ...]) -> Value:
    column = b.unsqueeze(x if x.dtype.is_float else b.convert(x, DType.f32), [-1])
    passed = b(ops.GreaterEqual(), column, boundaries)
    return b(ops.ReduceSum(), b.convert(passed, DType.i32), [-1])
