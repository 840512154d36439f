"""Convolution, pooling and dense layers, before they are given to the NCE or the SHAVEs."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeAlias

from mo.ir import Array
from vpu.stages.activation import Clamp, LeakyRelu, Relu
from vpu.stages.traits import Homogeneous, Traits

Activation: TypeAlias = Relu | LeakyRelu | Clamp

# A leaky ReLU multiplies positive sums by 1 / slope before the scale undoes that, which may
# overflow. Blobs that are known to run go no further than this.
_STEEPEST_LEAK = 10


def fuses_on_nce(activation: Activation | None) -> bool:
    if isinstance(activation, Clamp):
        return activation.min == 0 and 0 < activation.max < math.inf
    return isinstance(activation, Relu) or leak_divisor(activation) > 1


def leak_divisor(activation: Activation | None) -> int:
    """n for a leaky ReLU of slope 1 / n that the NCE can do, and otherwise 1."""
    if isinstance(activation, LeakyRelu):
        for divisor in range(2, _STEEPEST_LEAK + 1):
            if math.isclose(activation.slope * divisor, 1, rel_tol=3e-4):  # it may have been FP16
                return divisor
    return 1


class Window(NamedTuple):
    """How a kernel slides along one axis."""

    kernel: int
    stride: int = 1
    before: int = 0
    after: int = 0
    dilation: int = 1

    @property
    def reach(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    def output_size(self, size: int) -> int:
        return (size + self.before + self.after - self.reach) // self.stride + 1

    def overhang(self, size: int, outputs: int) -> int:
        """How far the last window goes past the end of the input."""
        return max(0, (outputs - 1) * self.stride + self.reach - self.before - size)


@dataclass(frozen=True, eq=False, kw_only=True)
class Layer:
    traits: ClassVar[Traits] = Traits()

    activation: Activation | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Weighted(Layer):
    """Weights and bias are unrounded, and have the output channels first."""

    weights: Array
    bias: Array | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Convolution(Weighted):
    """Weights are (K, C / groups, *kernel). Windows are in the order of the spatial axes."""

    windows: tuple[Window, ...]
    groups: int = 1
    #: A deconvolution. Its kernel is not flipped, and its padding is cut from the output.
    transposed: bool = False
    #: Followed by a 2x2 maximum with stride 2.
    pooled: bool = False

    @property
    def is_depthwise(self) -> bool:
        return self.groups > 1 and self.weights.shape[:2] == (self.groups, 1)


class Dense(Weighted):
    """Weights are (K, C). Each run of C input elements gives K along the output's last axis."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Pooling(Layer):
    traits: ClassVar[Traits] = Traits(homogeneous=Homogeneous.FIRST)

    windows: tuple[Window, ...]
    average: bool
    exclude_pad: bool = False
