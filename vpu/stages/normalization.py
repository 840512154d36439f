"""Normalisation and reduction. An `axis` is a memory axis: 0 is the innermost stored one."""

from enum import IntEnum

from vpu.stages.base import Stage
from vpu.stages.fields import Half


class SoftMax(Stage, code=3):
    axis: int


class ResponseNorm(Stage):
    size: int
    k: Half
    alpha: Half
    beta: Half
    padding: Half = 0.0


class LRN(ResponseNorm, code=11):
    """x / (k + alpha / size * sum of x^2 over `size` channels) ** beta"""


class InnerLRN(ResponseNorm, code=18):
    """As LRN, over a square window and with alpha / size^2."""


class GRN(Stage, code=61):
    """x / sqrt(bias + sum of x^2 over C)"""

    bias: float


class MVN(Stage, code=62):
    """(x - mean) / (std + eps) over CHW, over W alone, or else over HW."""

    normalize_variance: bool
    across_channels: bool
    across_width: bool
    eps: float


class Normalize(Stage, code=35, operands="x y scale"):
    """scale * x / sqrt(eps + sum of x^2) over C, or over CHW."""

    across_spatial: bool
    channel_shared: bool
    eps: float


class Reduce(Stage, operands="x y axes"):
    """`axes` are memory axes of x. What remains goes to y in logical order."""

    keep_dims: bool


class ReduceSum(Reduce, code=113): ...


class ReduceMean(Reduce, code=114): ...


class ReduceMax(Reduce, code=112): ...


class ReduceMin(Reduce, code=105): ...


class ReduceAnd(Reduce, code=93): ...


class TopKMode(IntEnum):
    MAX = 0
    MIN = 1


class TopKSort(IntEnum):
    NONE = 0
    VALUE = 1
    INDEX = 2


class TopK(Stage, code=104):
    axis: int
    mode: TopKMode
    sort: TopKSort
    has_values: bool
    has_indices: bool

    def operands(self) -> list[str]:
        return ["x", "k"] + ["y_values"] * self.has_values + ["y_indices"] * self.has_indices
