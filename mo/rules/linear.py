"""Scales and shifts, which is how BatchNorm arrives: merged, and folded into weights."""

import math

import numpy as np

from mo import ops
from mo.ir import Array, Node, Op, Value
from mo.ir.pages import release
from mo.ir.shapes import broadcast
from mo.ir.types import FP16_MAX
from mo.ops.convolution import Filtering, Forward
from mo.rewrite import ROUNDING, Declined, Pat, Rewriter, const, rule
from mo.rules.steps import (
    STEP_OPS,
    Step,
    merged,
    peak,
    step_to,
    steps_after,
    suits_fp16,
)

_WEIGHTED = (Filtering, ops.MatMul)

#: The axes of the weights that run over the output channels, and over the input channels.
_CHANNEL_AXES: dict[type[Op], tuple[tuple[int, ...], tuple[int, ...]]] = {
    ops.Convolution: ((0,), (1,)),
    ops.GroupConvolution: ((0, 1), (0, 2)),
    ops.ConvolutionBackpropData: ((1,), (0,)),
    ops.GroupConvolutionBackpropData: ((0, 2), (0, 1)),
}


@rule(*steps_after(Pat(STEP_OPS, sole_use=True)), keeps=ROUNDING)
def merge_linear_steps(b: Rewriter, node: Node) -> Value | Declined:
    """A chain of constant scales and shifts becomes at most one Multiply and one Add."""
    step = step_to(node.outputs[0])
    for length in (2, 3):
        earlier = step_to(step.x) if step and b.is_sole_use(step.x) else None
        if step is None or earlier is None:
            break
        constants = (*earlier[1:], *step[1:])
        if np.broadcast(*constants).size > max(constant.size for constant in constants):
            return Declined("the constants vary along different axes, so would grow")
        both = merged(earlier, step)
        if isinstance(both, Declined):
            return both
        if both.scales + both.shifts < length:
            return _built(b, both)
        step = both
    return Declined("no fewer nodes would do")


@rule(
    *steps_after(Pat(_WEIGHTED, sole_use=True)),
    *steps_after(Pat((ops.Add, ops.Subtract), Pat(_WEIGHTED, sole_use=True), const("bias"))),
    *steps_after(Pat(ops.Power, Pat(_WEIGHTED, sole_use=True))),
    keeps=ROUNDING,
)
def fold_scale_into_weights(b: Rewriter, node: Node) -> Value | Declined:
    """A scale after a convolution or MatMul, or after its bias, goes into new weights."""
    step = step_to(node.outputs[0])
    if step is None or not step.scales:
        return Declined("it is no constant scale")
    if not isinstance(step.x.op, _WEIGHTED):
        bias = step_to(step.x)
        if bias is None or not b.is_sole_use(step.x):
            return Declined("what lies between is no bias, or has another reader")
        both = merged(bias, step)
        if isinstance(both, Declined):
            return both
        step = both
    layer = step.x.node
    x, weights, *rest = layer.inputs
    if weights.known is None or weights.rank < 2:
        return Declined("the weights are no constant matrix or kernel")
    if isinstance(layer.op, ops.MatMul):
        channel_axis = step.x.rank - 1
        axes: tuple[int, ...] = (weights.rank - 1 - layer.op.transpose_b,)
    else:
        channel_axis, axes = 1, _CHANNEL_AXES[type(layer.op)][0]
    if not _is_per_channel(step.scale, step.x, channel_axis):
        return Declined("the scale varies within a channel")
    scaled = _scaled(weights.data, step.scale, axes)
    if not suits_fp16(scaled):
        return Declined("the scaled weights would be outside FP16's range")
    return _built(b, Step(b.remake(layer, x, scaled, *rest).outputs[0], shift=step.shift))


_BEFORE = Pat(STEP_OPS, sole_use=True)


@rule(
    Pat(Filtering, _BEFORE, const("weights")),
    Pat(Filtering, _BEFORE, const("weights"), "output_shape"),
    keeps=ROUNDING,
)
def fold_input_step_into_convolution(
    b: Rewriter, node: Node, op: Filtering, weights: Value
) -> Value | Declined:
    """A scale before a convolution goes into its weights, and a shift becomes a bias."""
    step = step_to(node.inputs[0])
    if step is None or not all(_is_per_channel(c, step.x, 1) for c in step[1:]):
        return Declined("it is no constant scale or shift for each channel")
    if isinstance(step.x.op, _WEIGHTED):
        return Declined("it belongs to the layer before")
    outputs, inputs = _CHANNEL_AXES[type(op)]
    bias = np.array(0.0)
    if step.shifts:
        if not _reads_no_padding(op):
            return Declined("the padding is not shifted, so the border would change")
        terms = weights.data.astype(np.float64) * _along(step.shift, weights.data, inputs)
        summed = tuple(axis for axis in range(weights.rank) if axis not in outputs)
        bias = terms.sum(summed).reshape(1, -1, *(1,) * len(op.strides))
    scaled = _scaled(weights.data, step.scale, inputs)
    if not suits_fp16(scaled) or not peak(bias) <= FP16_MAX:
        return Declined("the new weights or bias would be outside FP16's range")
    layer = b(op, step.x, scaled, *node.inputs[2:])
    return _built(b, Step(layer, shift=bias))


_PICKED = Pat(ops.Gather, "x", const("picks"), const("axis"), op="gather", sole_use=True)


@rule(
    Pat(ops.Convolution, _PICKED, const("weights")),
    Pat(ops.Convolution, Pat(ops.Power, _PICKED, node="between", sole_use=True), const("weights")),
    Pat(
        ops.Convolution,
        Pat((ops.Add, ops.Subtract), _PICKED, const("mean"), node="between", sole_use=True),
        const("weights"),
    ),
    keeps=ROUNDING,
)
def fold_channel_order_into_convolution(
    b: Rewriter,
    op: Op,
    x: Value,
    gather: ops.Gather,
    picks: Value,
    axis: Value,
    weights: Value,
    between: Node | None = None,
    mean: Value | None = None,
) -> Value | Declined:
    """Reordered input channels, as from RGB to BGR, become reordered weights."""
    channels = weights.data.shape[1]
    along_channels = axis.ints()[0] % x.rank == 1 and picks.rank == 1 and not gather.batch_dims
    if not along_channels or x.shape[1] != channels or sorted(picks.ints()) != [*range(channels)]:
        return Declined("the Gather does not just reorder the channels")
    back = np.argsort(picks.data)
    if between is not None and mean is not None:
        means = mean.data.reshape(np.broadcast_shapes(mean.data.shape, (1,) * x.rank))
        x = b.remake(between, x, means[:, back] if np.size(means, 1) > 1 else means).outputs[0]
    elif between is not None:
        x = b.remake(between, x).outputs[0]
    return b(op, x, weights.data[:, back])


def _built(b: Rewriter, step: Step) -> Value:
    x = step.x
    if step.scales:
        x = b.mul(x, step.scale.astype(x.dtype.numpy))
    return b.add(x, step.shift.astype(x.dtype.numpy)) if step.shifts else x


def _is_per_channel(constant: Array, x: Value, axis: int) -> bool:
    shape = broadcast(constant.shape, (1,) * x.rank)
    return constant.size == shape[axis]


def _along(per_channel: Array, weights: Array, axes: tuple[int, ...]) -> Array:
    """One number for each channel, or one for all, shaped to broadcast against the weights."""
    shape = [size if axis in axes else 1 for axis, size in enumerate(weights.shape)]
    return np.broadcast_to(per_channel.ravel(), math.prod(shape)).reshape(shape)


def _scaled(weights: Array, scale: Array, axes: tuple[int, ...]) -> Array:
    """New weights, since another layer may read the old ones."""
    # One IEEE product gives the same bits on every machine, so this needs no float64 copy.
    working = np.float64 if weights.dtype == np.float64 else np.float32
    with np.errstate(all="ignore"):
        factors = _along(scale.astype(working), weights, axes)
        product: Array = np.multiply(weights, factors, dtype=working)
        release(weights)
        return product.astype(weights.dtype, copy=False)


def _reads_no_padding(op: Filtering) -> bool:
    explicit_none = op.auto_pad == "explicit" and not any(op.pads_begin + op.pads_end)
    return isinstance(op, Forward) and (explicit_none or op.auto_pad == "valid")
