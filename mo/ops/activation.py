"""Activation functions."""

import math
from typing import Literal

import numpy as np

from mo.errors import InvalidOp
from mo.ir import Array, Op, Shape, TensorType, Value
from mo.ir.shapes import axis_of, broadcast, data_dtype, require_float
from mo.ops.erf import erf
from mo.ops.unary import FloatUnary, Unary


def sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def softplus(x: Array) -> Array:
    return np.asarray(np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))))


class Relu(Unary, opset=1, name="ReLU"):
    def evaluate(self, x: Array) -> Array:
        return np.asarray(np.maximum(x, 0))


class Clamp(Unary, opset=1):
    """Limit each element to the closed range [min, max]. For integers the bounds round inward."""

    min: float
    max: float

    def infer(self, x: Value) -> TensorType:
        if not self.min <= self.max:
            raise InvalidOp(f"min ({self.min}) is not at most max ({self.max})")
        return x.type

    def evaluate(self, x: Array) -> Array:
        if x.dtype.kind == "f":
            return np.clip(x, self.min, self.max)
        limits = np.iinfo(x.dtype)
        low, high = (min(max(bound, limits.min), limits.max) for bound in (self.min, self.max))
        return np.clip(x, math.ceil(low), math.floor(high))


class PRelu(Op, opset=1, name="PReLU"):
    """A slope vector as long as axis 1 runs along that axis. Any other broadcasts as in numpy."""

    def infer(self, x: Value, slope: Value) -> TensorType:
        stretched = broadcast(x.shape, self.slope_shape(x.shape, slope.shape))
        if x.type.merged(TensorType(data_dtype(x, slope), stretched)) is None:
            raise InvalidOp(f"the slope {slope.type} does not broadcast to {x.type}")
        return x.type

    def evaluate(self, x: Array, slope: Array) -> Array:
        padding = len(self.slope_shape(x.shape, slope.shape)) - slope.ndim
        return np.where(x < 0, x * slope.reshape(slope.shape + (1,) * padding), x)

    @staticmethod
    def slope_shape(data: Shape, slope: Shape) -> Shape:
        """The shape with which the slope broadcasts as in numpy."""
        if len(slope) == 1 and len(data) > 1 and (slope[0] == data[1] or data[1] is None):
            return slope + (1,) * (len(data) - 2)
        return slope


class Elu(FloatUnary, opset=1):
    alpha: float

    def evaluate(self, x: Array) -> Array:
        return np.where(x < 0, self.alpha * np.expm1(x), x)


class Sigmoid(FloatUnary, opset=1):
    def evaluate(self, x: Array) -> Array:
        return sigmoid(x)


class Tanh(FloatUnary, opset=1):
    evaluate = np.tanh


class HSigmoid(FloatUnary, opset=5):
    def evaluate(self, x: Array) -> Array:
        return np.asarray(np.clip(x + 3, 0, 6) / 6)


class HSwish(FloatUnary, opset=4):
    def evaluate(self, x: Array) -> Array:
        return np.asarray(x * (np.clip(x + 3, 0, 6) / 6))


class SoftPlus(FloatUnary, opset=4):
    def evaluate(self, x: Array) -> Array:
        return softplus(x)


class SoftSign(FloatUnary, opset=9):
    def evaluate(self, x: Array) -> Array:
        return np.asarray(x / (1 + np.abs(x)))


class Mish(FloatUnary, opset=4):
    def evaluate(self, x: Array) -> Array:
        return np.asarray(x * np.tanh(softplus(x)))


class Gelu(FloatUnary, opset=7):
    approximation_mode: Literal["ERF", "TANH"] = "ERF"

    def evaluate(self, x: Array) -> Array:
        if self.approximation_mode == "ERF":
            gate = erf(x * math.sqrt(0.5))
        else:
            gate = np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))
        return np.asarray(0.5 * x * (1 + gate))


class TunedActivation(Op):
    """An activation whose parameters are operands of one element each."""

    def infer(self, x: Value, *parameters: Value) -> TensorType:
        require_float(x)
        data_dtype(x, *parameters)
        if any(parameter.type.size != 1 for parameter in parameters):
            raise InvalidOp("each parameter must have one element")
        return x.type


class Selu(TunedActivation, opset=1):
    def evaluate(self, x: Array, alpha: Array, scale: Array) -> Array:
        return np.asarray(scale.item() * np.where(x > 0, x, alpha.item() * np.expm1(x)))


class HardSigmoid(TunedActivation, opset=1):
    def evaluate(self, x: Array, alpha: Array, beta: Array) -> Array:
        return np.asarray(np.clip(x * alpha.item() + beta.item(), 0, 1))


class Swish(TunedActivation, opset=4):
    def evaluate(self, x: Array, beta: Array | None = None) -> Array:
        return np.asarray(x * sigmoid(x if beta is None else x * beta.item()))


class AlongAxis(Op):
    """Normalises the exponentials along one axis."""

    axis: int = 1

    def infer(self, x: Value) -> TensorType:
        require_float(x)
        axis_of(self.axis, x.rank)
        return x.type

    def _below_peak(self, x: Array) -> Array:
        return np.asarray(x - x.max(self.axis, keepdims=True, initial=-np.inf))


class Softmax(AlongAxis, opset=1, name="SoftMax"):
    def infer(self, x: Value) -> TensorType:
        if self.axis < 0:
            raise InvalidOp(f"the axis must be counted from the front, but is {self.axis}")
        return super().infer(x)

    def evaluate(self, x: Array) -> Array:
        weights = np.exp(self._below_peak(x))
        return np.asarray(weights / weights.sum(self.axis, keepdims=True))


class LogSoftmax(AlongAxis, opset=5):
    def evaluate(self, x: Array) -> Array:
        shifted = self._below_peak(x)
        # The peak's own 1 stays out of the sum, where it would swallow the others' small share.
        is_peak = shifted == 0
        ties = is_peak.sum(self.axis, x.dtype, keepdims=True) - 1
        others = np.where(is_peak, 0, np.exp(shifted)).sum(self.axis, keepdims=True)
        return np.asarray(shifted - np.log1p(others + ties))
