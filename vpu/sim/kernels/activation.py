"""Stages with one operand, and perhaps constants for each channel."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from vpu.blob import DataType
from vpu.sim import loops
from vpu.sim.arithmetic import flushed, to_fp16
from vpu.sim.kernels.registry import kernel
from vpu.sim.loops import Array
from vpu.sim.operand import Operand, require
from vpu.sim.silicon import Silicon
from vpu.stages import Stage
from vpu.stages import activation as stages

_WORTH_A_TABLE = 1 << 13  # elements


def sigmoid(x: Array) -> Array:
    share: Array = 1 / (1 + np.exp(-x))
    return share


def rectified(x: Array, slope: float | Array) -> Array:
    if not isinstance(slope, np.ndarray) and slope == 0:
        positive: Array = np.maximum(x, 0)
        return positive
    return np.where(x > 0, x, x * slope)


def round_half_away(x: Array) -> Array:
    nearest: Array = np.copysign(np.floor(np.abs(x) + 0.5), x)
    return nearest


def per_channel(constants: Operand, like: Operand, *, raw: bool = False) -> Array:
    """One value for each channel, or one for all, shaped to broadcast."""
    values = (constants.raw if raw else constants.load()).ravel()
    (channels,) = like.extents("C")
    require(
        values.size in (1, channels),
        f"{constants.role} has {values.size} values for {channels} channels",
    )
    return values.reshape([-1 if letter == "C" else 1 for letter in like.letters])


@functools.cache
def _erf_table(scale: float) -> Array:
    every_half = np.arange(1 << 16, dtype=np.uint16).view(np.float16).tolist()
    return np.array([math.erf(value * scale) for value in every_half], np.float32)


def _erf(x: Array, scale: float = 1.0) -> Array:
    """erf(scale * x). numpy has none, but x can take only 65,536 values."""
    halves = np.empty_like(x, np.float16)
    loops.narrow(np.asarray(x, np.float32), halves)
    values: Array = _erf_table(scale)[halves.view(np.uint16)]
    return values


def _affine(values: Array, scale: float, bias: float) -> Array:
    """Skips a step that changes nothing, which also keeps integers exact and -0 negative."""
    if scale != 1:
        values = values * np.float32(scale)
    return values if bias == 0 else values + np.float32(bias)


def _power(stage: stages.Power, x: Array) -> Array:
    base = _affine(x, stage.scale, stage.bias)
    return base if stage.power == 1 else base**stage.power


def _round(stage: stages.Round, x: Array) -> Array:
    to_even = stage.mode == stages.RoundMode.HALF_TO_EVEN
    return np.rint(x) if to_even else round_half_away(x)


_FUNCTIONS: dict[type[Stage], Callable[[Any, Array], Array]] = {
    stages.Ceiling: lambda _, x: np.ceil(x),
    stages.Clamp: lambda stage, x: x.clip(stage.min, stage.max),
    stages.Elu: lambda stage, x: np.where(x > 0, x, stage.alpha * np.expm1(x)),
    stages.Erf: lambda _, x: _erf(x),
    stages.Exp: lambda _, x: np.exp(x),
    stages.Floor: lambda _, x: np.floor(x),
    stages.Gelu: lambda _, x: x * (1 + _erf(x, math.sqrt(0.5))) / 2,
    stages.HSwish: lambda _, x: x * np.clip(x + 3, 0, 6) / 6,
    stages.Log: lambda _, x: np.log(x),
    stages.Mish: lambda _, x: x * np.tanh(np.logaddexp(x, 0)),
    stages.Power: _power,
    stages.Round: _round,
    stages.Sigmoid: lambda _, x: sigmoid(x),
    stages.SoftPlus: lambda _, x: np.logaddexp(x, 0),
    stages.Swish: lambda stage, x: x * sigmoid(stage.beta * x),
    stages.Tanh: lambda _, x: np.tanh(x),
}


@functools.lru_cache(maxsize=64)
def _table(stage: Stage, parameters: bytes, silicon: Silicon) -> bytes:
    """What the stage stores for each FP16 input. The parameters' bytes tell 0 from -0."""
    x = loops.float_of_each_half()
    y = _FUNCTIONS[type(stage)](stage, flushed(x) if silicon.flush_subnormals else x)
    to_fp16(np.asarray(y, np.float32), halves := np.empty(x.shape, np.float16), silicon)
    return halves.tobytes()


@kernel(*_FUNCTIONS)
def function(stage: Stage, x: Operand, y: Operand) -> None:
    alike = x.dtype is y.dtype is DataType.FP16 and (x.shape, x.order) == (y.shape, y.order)
    if alike and math.prod(x.shape) >= _WORTH_A_TABLE and not x.memory.is_traced:
        source, target = x.stored, y.stored
        if not np.may_share_memory(source, target):
            loops.look_up(source, target, _table(stage, stage.encode(), x.silicon))
            return
    y.store(_FUNCTIONS[type(stage)](stage, x.load()))


def _try_bias(x: Operand, y: Operand, bias: Operand, low: float = -np.inf) -> bool:
    return y.try_store_sum(x.raw, np.broadcast_to(per_channel(bias, x, raw=True), x.shape), low)


@kernel(stages.Relu, stages.LeakyRelu, stages.BiasRelu, stages.BiasLeakyRelu)
def relu(stage: stages.Rectifier, x: Operand, y: Operand, bias: Operand | None = None) -> None:
    require(stage.has_bias == (bias is not None), "has_bias disagrees with the buffers")
    if bias is not None and stage.slope == 0 and _try_bias(x, y, bias, 0):
        return
    values = x.load()
    if bias is not None:
        values += per_channel(bias, x)
    y.store(rectified(values, stage.slope))


@kernel(stages.Bias)
def add_bias(stage: stages.Bias, x: Operand, y: Operand, bias: Operand) -> None:
    if not _try_bias(x, y, bias):
        y.store(x.load() + per_channel(bias, x))


@kernel(stages.Scale, stages.ScaleShift)
def scale_shift(
    stage: Stage, x: Operand, y: Operand, scale: Operand, bias: Operand | None = None
) -> None:
    values = x.load() * per_channel(scale, x)
    y.store(values if bias is None else values + per_channel(bias, x))


@kernel(stages.PRelu)
def prelu(stage: stages.PRelu, x: Operand, y: Operand, slope: Operand) -> None:
    y.store(rectified(x.load(), per_channel(slope, x)))


@kernel(stages.SCRelu)
def concatenated_relu(
    stage: stages.SCRelu, x: Operand, y: Operand, scale: Operand | None, bias: Operand | None
) -> None:
    half = x.load()
    values = np.concatenate([half, -half], x.axis(stage.axis))
    if scale is not None:
        values = values * per_channel(scale, y)
    if bias is not None:
        values = values + per_channel(bias, y)
    y.store(rectified(values, stage.slope))


@kernel(stages.Convert)
def convert(stage: stages.Convert, x: Operand, y: Operand) -> None:
    y.store(_affine(x.load(), stage.scale, stage.bias))
