"""Stages with one operand, and perhaps constants that run along the axis labelled C."""

from enum import IntEnum

from vpu.stages.base import Stage


class Rectifier(Stage):
    """x if x > 0, else slope * x."""

    has_bias: bool = False
    slope: float = 0.0


class Relu(Rectifier, code=6): ...


class LeakyRelu(Rectifier, code=44): ...


class BiasRelu(Rectifier, code=45, operands="x y bias"):
    has_bias: bool = True


class BiasLeakyRelu(Rectifier, code=46, operands="x y bias"):
    has_bias: bool = True


class Bias(Stage, code=9, operands="x y bias"): ...


class Scale(Stage, code=15, operands="x y scale"): ...


class ScaleShift(Stage, code=47, operands="x y scale bias"): ...


class PRelu(Stage, code=10, operands="x y slope"): ...


class SCRelu(Stage, code=109, operands="x y scale? bias?"):
    """Leaky ReLU of concat(x, -x) * scale + bias."""

    slope: float
    axis: int


class Power(Stage, code=26):
    """(bias + scale * x) ** power"""

    bias: float = 0.0
    scale: float = 1.0
    power: float = 1.0


class Clamp(Stage, code=57):
    min: float
    max: float


class Elu(Stage, code=23):
    alpha: float


class Swish(Stage, code=135):
    """x * sigmoid(beta * x)"""

    beta: float = 1.0


class RoundMode(IntEnum):
    HALF_TO_EVEN = 0
    HALF_AWAY_FROM_ZERO = 1


class Round(Stage, code=140):
    mode: RoundMode


class Gelu(Stage, code=132):
    """The erf form."""


class HSwish(Stage, code=137): ...


class Mish(Stage, code=131): ...


class SoftPlus(Stage, code=134): ...


class Sigmoid(Stage, code=20): ...


class Tanh(Stage, code=21): ...


class Erf(Stage, code=110): ...


class Exp(Stage, code=101): ...


class Log(Stage, code=92): ...


class Floor(Stage, code=102): ...


class Ceiling(Stage, code=138): ...


class Convert(Stage, code=111):
    """x * scale + bias in the type of y. Conversion to S32 truncates."""

    scale: float = 1.0
    bias: float = 0.0
    after_detection_output: bool = False
    has_batch: bool = True
