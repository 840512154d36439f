"""Normalisation and reduction."""

from collections.abc import Callable

import numpy as np

from vpu.sim.kernels.activation import per_channel
from vpu.sim.kernels.registry import kernel
from vpu.sim.loops import Array
from vpu.sim.operand import Operand, require
from vpu.sim.windows import Slide, window_sum
from vpu.stages import normalization as stages

_SHORT = 64


def softmax(values: Array, axis: int) -> Array:
    # numpy is slow to reduce short rows, so a short axis goes first in memory.
    rows = np.moveaxis(values, axis, 0).copy("C" if values.shape[axis] < _SHORT else "K")
    rows -= rows.max(0, initial=-np.inf)
    np.exp(rows, out=rows)
    rows /= rows.sum(0)
    return np.moveaxis(rows, 0, axis)


@kernel(stages.SoftMax)
def softmax_stage(stage: stages.SoftMax, x: Operand, y: Operand) -> None:
    y.store(softmax(x.load(), x.axis(stage.axis)))


@kernel(stages.LRN, stages.InnerLRN)
def response_norm(stage: stages.ResponseNorm, x: Operand, y: Operand) -> None:
    letters, window_rank = ("NHWC", 1) if isinstance(stage, stages.LRN) else ("NCHW", 2)
    values = x.load_as(letters)
    slides = [Slide(stage.size, 1, (stage.size - 1) // 2, n) for n in values.shape[-window_rank:]]
    mean_square = window_sum(np.square(values), slides) / stage.size**window_rank
    y.store_as(letters, values / (stage.k + stage.alpha * mean_square) ** stage.beta)


def _unit_length(x: Operand, letters: str, eps: float) -> Array:
    values = x.load()
    unit: Array = values / np.sqrt(eps + np.square(values).sum(x.axes(letters), keepdims=True))
    return unit


@kernel(stages.GRN)
def global_response_norm(stage: stages.GRN, x: Operand, y: Operand) -> None:
    y.store(_unit_length(x, "C", stage.bias))


@kernel(stages.Normalize)
def normalize(stage: stages.Normalize, x: Operand, y: Operand, scale: Operand) -> None:
    factors = scale.load().flat[0] if stage.channel_shared else per_channel(scale, x)
    y.store(factors * _unit_length(x, "CDHW" if stage.across_spatial else "C", stage.eps))


@kernel(stages.MVN)
def mean_variance_norm(stage: stages.MVN, x: Operand, y: Operand) -> None:
    axes = x.axes(("W" if stage.across_width else "DHW") + "C" * stage.across_channels)
    # numpy adds up an outer axis one term at a time, which in FP32 drifts on large planes.
    values = x.load()
    values = values - values.mean(axes, np.float64, keepdims=True).astype(np.float32)
    if stage.normalize_variance:
        deviation = np.sqrt(np.square(values).mean(axes, np.float64, keepdims=True))
        values = values / (deviation + stage.eps).astype(np.float32)
    y.store(values)


_REDUCTIONS: dict[type[stages.Reduce], Callable[[Array, tuple[int, ...]], Array]] = {
    stages.ReduceSum: lambda x, axes: x.sum(axes, np.float64 if x.dtype.kind == "f" else None),
    stages.ReduceMean: lambda x, axes: x.mean(axes, np.float64),
    stages.ReduceMax: lambda x, axes: x.max(axes),
    stages.ReduceMin: lambda x, axes: x.min(axes),
    stages.ReduceAnd: lambda x, axes: np.asarray(x.all(axes)),
}


@kernel(*_REDUCTIONS)
def reduce(stage: stages.Reduce, x: Operand, y: Operand, axes: Operand) -> None:
    logical_axes = {x.axis(axis) for axis in np.unique(axes.load_integers()).tolist()}
    y.store_flat(np.asarray(_REDUCTIONS[type(stage)](x.load(), tuple(logical_axes))))


@kernel(stages.TopK)
def top_k(stage: stages.TopK, x: Operand, k: Operand, *outputs: Operand) -> None:
    """Of equal values the first wins. What the device does with ties is not known."""
    values, axis, count = x.load(), x.axis(stage.axis), int(k.load_integers().flat[0])
    require(0 <= count <= values.shape[axis], f"k is {count}, for {values.shape[axis]} elements")
    keys = values.astype(np.float64)
    keys = -keys if stage.mode == stages.TopKMode.MAX else keys
    keys[np.isnan(keys)] = -np.inf  # so that a NaN reaches the output
    indices = np.argsort(keys, axis, kind="stable").take(range(count), axis)
    if stage.sort == stages.TopKSort.INDEX:
        indices.sort(axis)
    for output in outputs:
        is_values = output.role == "y_values"
        output.store(np.take_along_axis(values, indices, axis) if is_values else indices)
