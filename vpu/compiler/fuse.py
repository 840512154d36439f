"""Merging a step into the one before it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mo.ir import Array
from mo.ir.types import FP32_MAX
from vpu.compiler.layers import Convolution, Dense, Layer, Pooling, Weighted, Window
from vpu.compiler.program import FP16, Operation, Program, Step, Tensor, constant
from vpu.stages import elementwise as eltwise
from vpu.stages.activation import (
    Bias,
    BiasLeakyRelu,
    BiasRelu,
    Clamp,
    LeakyRelu,
    Power,
    Relu,
    Scale,
    ScaleShift,
)
from vpu.stages.convolution import ConvND
from vpu.stages.elementwise import PostOperation
from vpu.stages.normalization import Normalize

# Weights of this size can be brought back into FP16 by the scale that follows them.
_FOLDABLE = (2.0**-20, 2.0**28)
_IMAGE_CHANNELS = 4
_SAME_3X3 = (Window(3, 1, 1, 1),) * 2
_HALVING = (Window(2, 2),) * 2


def channel_axis(rank: int) -> int:
    """The axis that a blob labels C, along which constants for each channel run."""
    return 0 if rank in (1, 3) else rank - 3 if rank > 5 else 1


def fuse(program: Program) -> None:
    readers = program.reader_counts()
    producers: dict[Tensor, Step] = {}
    steps = []
    for step in program.steps:
        first = producers.get(step.x) if readers[step.x] == 1 else None
        merged = None if first is None else _merged(first, step, program.settings.hw)
        if first is not None and merged is not None:
            first.op, first.inputs = merged
            first.outputs = step.outputs
            first.sources = tuple(dict.fromkeys(first.sources + step.sources))
            step = first
        else:
            steps.append(step)
        producers.update(dict.fromkeys(step.outputs, step))
    program.steps = steps


def _merged(first: Step, second: Step, hw: bool) -> tuple[Operation, list[Tensor]] | None:
    a, b = first.op, second.op
    if isinstance(a, Layer):
        layer = _into_layer(a, second, hw)
        return None if layer is None else (layer, first.inputs)
    if isinstance(b, Convolution) and (layer := _after_image_scale(first, b)):
        return layer, [first.x]
    match a, b:
        case Scale(), Bias():
            return ScaleShift(), [*first.inputs, second.inputs[1]]
        case Normalize() as norm, Scale() if not norm.across_spatial:
            factors = constant(first.inputs[1].content * second.inputs[1].content)
            return norm.replace(channel_shared=False), [first.x, factors]
        case ConvND(), Bias() if len(first.inputs) == 2:
            return a, [*first.inputs, second.inputs[1]]
        case Bias(), Relu():
            return BiasRelu(), first.inputs
        case Bias(), LeakyRelu(slope=slope):
            return BiasLeakyRelu(slope=slope), first.inputs
        case Power(power=1) as inner, Power() as outer:
            scale, bias = outer.scale * inner.scale, outer.scale * inner.bias + outer.bias
            if max(abs(scale), abs(bias)) < FP32_MAX:
                return Power(bias, scale, outer.power), first.inputs
    if isinstance(a, eltwise.Fusing) and first.y.dtype is FP16:
        stage = _with_post_operation(a, b)
        return None if stage is None else (stage, first.inputs)
    return None


def _after_image_scale(step: Step, layer: Convolution) -> Convolution | None:
    """The converter leaves this scale apart if weights would underflow. Here they are rescaled."""
    affine = _as_affine(step, 1) if step.y.shape[1] <= _IMAGE_CHANNELS else None
    if affine is None or np.any(affine.shift) or layer.groups > 1:
        return None
    sizes = np.abs(affine.scale)
    if not _FOLDABLE[0] < np.max(sizes) <= min(1, 2 * np.min(sizes)):
        return None
    scale = np.reshape(affine.scale, (-1, *[1] * len(layer.windows))).astype(np.float32)
    return replace(layer, weights=layer.weights * scale)


def _with_post_operation(stage: eltwise.Eltwise, post: Operation) -> eltwise.Eltwise | None:
    if stage.post_operation is PostOperation.NONE:
        match post:
            case Relu():
                return stage.replace(post_operation=PostOperation.RELU)
            case LeakyRelu():
                return stage.replace(post_operation=PostOperation.LEAKY_RELU, slope=post.slope)
            case Clamp():
                return stage.replace(post_operation=PostOperation.CLAMP, min=post.min, max=post.max)
    return None


def _into_layer(layer: Layer, step: Step, hw: bool) -> Layer | None:
    op = step.op
    if isinstance(op, Pooling):
        if hw and isinstance(layer, Convolution) and _pools_along(layer, op, step):
            return replace(layer, pooled=True)
        return None
    if layer.activation is not None or (isinstance(layer, Convolution) and layer.pooled):
        return None
    if isinstance(op, Relu | LeakyRelu | Clamp):
        return replace(layer, activation=op)
    if not isinstance(layer, Weighted):
        return None
    affine = _as_affine(step, step.x.rank - 1 if isinstance(layer, Dense) else 1)
    return None if affine is None else _followed_by(layer, affine)


def _pools_along(layer: Convolution, pool: Pooling, step: Step) -> bool:
    """Whether the NCE might do both at once."""
    plain = layer.groups == 1 and not (layer.transposed or layer.pooled)
    halves = pool.windows == _HALVING and not pool.average
    even = all(size % 4 == 0 for size in step.x.shape[2:])
    return plain and layer.windows == _SAME_3X3 and halves and even


class _Affine(NamedTuple):
    scale: Array | float = 1.0
    shift: Array | float = 0.0


def _as_affine(step: Step, axis: int) -> _Affine | None:
    """The step as x * scale + shift, if both are constant and vary along that axis at most."""
    op, constants = step.op, [x.data for x in step.inputs[1:] if x.data is not None]
    if len(constants) != len(step.inputs) - 1 or step.y.shape != step.x.shape:
        return None
    if isinstance(op, Power):
        return _Affine(op.scale, op.bias) if op.power == 1 else None
    if isinstance(op, Bias | Scale):
        fits = axis == channel_axis(step.x.rank)
    elif isinstance(op, eltwise.Sum | eltwise.Prod) and op.post_operation is PostOperation.NONE:
        fits = constants[0].size == constants[0].shape[axis]
    else:
        return None
    if not fits:
        return None
    vector = constants[0].ravel()
    return _Affine(shift=vector) if isinstance(op, Bias | eltwise.Sum) else _Affine(scale=vector)


def _followed_by(layer: Weighted, affine: _Affine) -> Weighted | None:
    channels = len(layer.weights)
    scale, shift = (np.broadcast_to(np.asarray(part, np.float64), channels) for part in affine)
    if not (np.isfinite(scale).all() and np.isfinite(shift).all()):
        return None
    weights = layer.weights
    if (scale != 1).any():
        weights = (weights.T * scale).T
        if not _FOLDABLE[0] <= np.abs(weights).max() <= _FOLDABLE[1]:
            return None
    bias = shift if layer.bias is None else layer.bias * scale + shift
    return replace(layer, weights=weights, bias=bias if bias.any() else None)
