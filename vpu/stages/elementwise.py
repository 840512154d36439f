"""Stages with two or three operands, which broadcast as in NumPy on their logical shapes."""

from enum import IntEnum

from vpu.stages.base import Stage
from vpu.stages.fields import Number


class PostOperation(IntEnum):
    NONE = -1
    RELU = 6
    LEAKY_RELU = 44
    CLAMP = 57


class Eltwise(Stage, operands="a y b c?"):
    """Always four buffers. The coefficients multiply the operands of Sum."""

    coefficient_a: Number = 1
    coefficient_b: Number = 1
    post_operation: PostOperation = PostOperation.NONE
    slope: Number = 0
    min: Number = 0
    max: Number = 1


class Sum(Eltwise, code=12): ...


class Prod(Eltwise, code=13): ...


class Max(Eltwise, code=14): ...


class Div(Eltwise, code=75): ...


class Min(Eltwise, code=76): ...


class SquaredDiff(Eltwise, code=77, name="Squared_diff"): ...


class Equal(Eltwise, code=78): ...


class NotEqual(Eltwise, code=79, name="Not_equal"): ...


class Greater(Eltwise, code=80): ...


class GreaterEqual(Eltwise, code=81, name="Greater_equal"): ...


class Less(Eltwise, code=82): ...


class LessEqual(Eltwise, code=83, name="Less_equal"): ...


class LogicalNot(Eltwise, code=84, operands="a y b? c?", name="Logical_NOT"): ...


class LogicalAnd(Eltwise, code=85, name="Logical_AND"): ...


class LogicalOr(Eltwise, code=86, name="Logical_OR"): ...


class LogicalXor(Eltwise, code=87, name="Logical_XOR"): ...


class Pow(Eltwise, code=88): ...


class FloorMod(Eltwise, code=89, name="Floor_mod"):
    """The result has the sign of b."""


class Select(Eltwise, code=90, operands="a y b c"):
    """b where a is not 0, else c."""
