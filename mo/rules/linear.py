"""Scales and shifts, which is how BatchNorm arrives: merged, and folded into weights."""

import numpy as np

from mo import ops
from mo.ir import Array, Node, Value
from mo.ir.types import FP16_MAX
from mo.ops.convolution import Filtering, Forward, Transposed
from mo.rewrite import ROUNDING, Declined, Pat, Rewriter, const, rule
from mo.rewrite.guards import all_known
from mo.rules.steps import (
    STEP_OPS,
    Step,
    built,
    merged,
    peak,
    step_to,
    steps_after,
    suits_fp16,
)
from mo.rules.underflow import Channels, channels_of, flush_error, is_missed, norms
from mo.rules.weights import Weights, is_per_channel, steps_behind, weights_of

# A folded shift is cancelled by the bias only after the weights are rounded, so their error grows
# with it. Inputs that are normalised to a deviation near 1 stay below this.
_LARGEST_FOLDED_SHIFT = 4
_UNDERFLOWS = Declined("the scaled weights would underflow in FP16")


@rule(*steps_after(Pat(STEP_OPS)), keeps=ROUNDING)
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
            return built(b, both)
        step = both
    return Declined("no fewer nodes would do")


@rule(
    *steps_after(Pat(ops.Weighted, sole_use=True)),
    *steps_after(Pat((ops.Add, ops.Subtract), Pat(ops.Weighted, sole_use=True), const("bias"))),
    *steps_after(Pat(ops.Power, Pat(ops.Weighted, sole_use=True))),
    keeps=ROUNDING,
)
def fold_scale_into_weights(b: Rewriter, node: Node) -> Value | Declined:
    """A scale after a convolution or MatMul, or after its bias, goes into new weights."""
    step = step_to(node.outputs[0])
    if step is None or not step.scales:
        return Declined("it is no constant scale")
    if not isinstance(step.x.op, ops.Weighted):
        bias = step_to(step.x)
        if bias is None or not b.is_sole_use(step.x):
            return Declined("what lies between is no bias, or has another reader")
        both = merged(bias, step)
        if isinstance(both, Declined):
            return both
        step = both
    layer = step.x.node
    if (weights := weights_of(layer)) is None:
        return Declined("the weights are no constant matrix or kernel")
    if not is_per_channel(step.scale, step.x, weights.channel_axis):
        return Declined("the scale varies within a channel")
    scaled = weights.scaled(step.scale, weights.outputs)
    if not suits_fp16(scaled.data):
        return Declined("the scaled weights would be outside FP16's range")
    if (after := channels_of(node.outputs[0], scaled)).is_damaged:
        before, sizes = channels_of(step.x, weights), np.abs(step.scale).ravel()
        lost_anyway = before.lost * sizes + before.gain * flush_error(sizes)
        if is_missed(b, after._replace(lost=after.lost - lost_anyway)):
            return _UNDERFLOWS
    remade = b.remake(layer, layer.inputs[0], scaled.data, *layer.inputs[2:])
    return built(b, Step(remade.outputs[0], shift=step.shift))


_BEFORE = Pat(STEP_OPS, sole_use=True)


@rule(Pat((Forward, Transposed), _BEFORE, ...), keeps=ROUNDING)
def fold_input_step_into_convolution(b: Rewriter, node: Node, op: Filtering) -> Value | Declined:
    """A scale before a convolution goes into its weights, and a shift becomes a bias."""
    step = step_to(node.inputs[0])
    if step is None or not all(is_per_channel(c, step.x, 1) for c in step[1:]):
        return Declined("it is no constant scale or shift for each channel")
    if isinstance(step.x.op, ops.Weighted):
        return Declined("it belongs to the layer before")
    if (weights := weights_of(node)) is None:
        return Declined("the weights are no constant matrix or kernel")
    bias = np.array(0.0)
    if step.shifts:
        if not _reads_no_padding(op):
            return Declined("the padding is not shifted, so the border would change")
        if not peak(step.shift) <= _LARGEST_FOLDED_SHIFT:
            return Declined("the shift is large, and FP16 would lose the data beside it")
        terms = weights.data.astype(np.float64) * weights.along(step.shift, weights.inputs)
        summed = tuple(axis for axis in range(terms.ndim) if axis not in weights.outputs)
        bias = terms.sum(summed).reshape(1, -1, *(1,) * len(op.strides))
    scaled = weights.scaled(step.scale, weights.inputs)
    if not suits_fp16(scaled.data) or not peak(bias) <= FP16_MAX:
        return Declined("the new weights or bias would be outside FP16's range")
    if _input_scale_is_missed(b, node, weights, step.scale):
        return _UNDERFLOWS
    layer = b(op, step.x, scaled.data, *node.inputs[2:])
    return built(b, Step(layer, shift=bias))


def _input_scale_is_missed(b: Rewriter, layer: Node, weights: Weights, scale: Array) -> bool:
    """The loss is measured against the old weights: the scale says how large each input is."""
    last, behind = steps_behind(b, layer, weights.channel_axis)
    final = weights.scaled(behind.scale, weights.outputs)  # a BatchNorm will be folded in too
    sizes = np.abs(final.along(scale, final.inputs))
    errors = flush_error(final.scaled(scale, final.inputs).data) / np.where(sizes, sizes, 1)
    lost, lost_anyway = norms(final._replace(data=errors).rows), norms(flush_error(final.rows))
    return is_missed(b, Channels(last, final.channel_axis, norms(final.rows), lost - lost_anyway))


@rule(Pat(ops.Convolution, Pat((ops.Gather, *STEP_OPS)), const("weights")), keeps=ROUNDING)
def fold_channel_order_into_convolution(
    b: Rewriter, node: Node, weights: Value
) -> Value | Declined:
    """Reordered input channels, as from RGB to BGR, become reordered weights."""
    picked, between = node.inputs[0], []
    while (earlier := step_to(picked)) and b.is_sole_use(picked):
        between.append(picked.node)
        picked = earlier.x
    gather = picked.op
    if not (
        isinstance(gather, ops.Gather)
        and b.is_sole_use(picked)
        and all_known(*picked.node.inputs[1:])
    ):
        return Declined("no Gather with constant indices comes before it")
    (x, picks, axis), channels = picked.node.inputs, weights.data.shape[1]
    along_channels = axis.ints()[0] % x.rank == 1 and picks.rank == 1 and not gather.batch_dims
    if not along_channels or x.shape[1] != channels or sorted(picks.ints()) != [*range(channels)]:
        return Declined("the Gather does not just reorder the channels")
    back = np.argsort(picks.data)

    def reordered(constant: Value) -> Array:
        full = constant.data.reshape(np.broadcast_shapes(constant.data.shape, (1,) * x.rank))
        return full[:, back] if np.size(full, 1) > 1 else full

    for step in reversed(between):
        operands = [x if value is picked else reordered(value) for value in step.inputs]
        x, picked = b.remake(step, *operands).outputs[0], step.outputs[0]
    return b(node.op, x, weights.data[:, back])


def _reads_no_padding(op: Filtering) -> bool:
    explicit_none = op.auto_pad == "explicit" and not any(op.pads_begin + op.pads_end)
    return isinstance(op, Forward) and (explicit_none or op.auto_pad == "valid")
