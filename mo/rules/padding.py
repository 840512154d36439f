"""Padding and dilation that a convolution or pool can do by itself."""

import operator

from mo import ops
from mo.ir import Node, Value
from mo.ops.convolution import Forward
from mo.ops.window import Sliding
from mo.rewrite import ROUNDING, Declined, Pat, Rewriter, const, rule
from mo.rules.clamps import range_of
from mo.rules.permuting import inverse

_PAD = Pat(ops.Pad, node="pad")


def _with_padding(op: Sliding, pad: Node) -> Sliding | Declined:
    """`op` with the counts of `pad` added to its own."""
    _, begin, end, *_ = pad.inputs
    is_constant = isinstance(pad.op, ops.Pad) and pad.op.pad_mode == "constant"
    if not is_constant or any(operand.known is None for operand in pad.inputs[1:]):
        return Declined("the Pad does not add known counts of one known value")
    before, after = begin.ints(), end.ints()
    if any(before[:2] + after[:2]) or min(before + after) < 0:
        return Declined("the Pad crops, or pads the batch or the channels")
    if op.auto_pad.startswith("same"):
        return Declined("the op works out its own padding")
    before, after = before[2:], after[2:]
    if op.auto_pad == "explicit":
        before = tuple(map(operator.add, before, op.pads_begin))
        after = tuple(map(operator.add, after, op.pads_end))
    return op.replace(pads_begin=before, pads_end=after, auto_pad="explicit")


def _fill(pad: Node) -> float:
    return float(pad.inputs[3].data.item()) if len(pad.inputs) > 3 else 0


@rule(Pat(Forward, _PAD, "weights"), keeps=ROUNDING)
def fold_pad_into_convolution(
    b: Rewriter, op: Forward, pad: Node, weights: Value
) -> Value | Declined:
    """Zeros around a convolution's input become its own padding."""
    padded = _with_padding(op, pad)
    if isinstance(padded, Declined):
        return padded
    if _fill(pad) != 0:
        return Declined("a convolution pads with zeros only")
    return b(padded, pad.inputs[0], weights)


@rule(Pat((ops.MaxPool, ops.AvgPool), _PAD), keeps=ROUNDING)
def fold_pad_into_pool(b: Rewriter, op: ops.Pool, pad: Node) -> Value | Declined:
    """A Pad becomes a pool's own padding, where the pool would treat both alike."""
    x, padded = pad.inputs[0], _with_padding(op, pad)
    if isinstance(padded, Declined):
        return padded
    if op.rounding_type != "floor":
        return Declined("rounding up treats padding and data differently")
    if any(map(operator.ge, padded.pads_begin + padded.pads_end, op.kernel * 2)):
        return Declined("a window might hold nothing but padding")
    if isinstance(op, ops.AvgPool):
        if _fill(pad) != 0 or (op.exclude_pad and any(op.pads_begin + op.pads_end)):
            return Declined("the average can only count zeros, and all or none of them")
        return b(padded.replace(exclude_pad=False), x)
    if not _fill(pad) <= range_of(x.op)[0]:
        return Declined("the Pad's value can win, and a MaxPool's own padding never does")
    return b(padded, x)


_SPREAD = Pat(ops.SpaceToBatch, node="spread")
_CHANNELS_LAST = Pat(
    ops.Transpose,
    Pat(Forward, Pat(ops.Transpose, _SPREAD, const("there")), "weights", node="layer"),
    const("back"),
    sole_use=True,
)


@rule(
    *(
        Pat(ops.BatchToSpace, inner, "block", "crops_begin", "crops_end")
        for inner in (Pat(Forward, _SPREAD, "weights", node="layer", sole_use=True), _CHANNELS_LAST)
    ),
    keeps=ROUNDING,
)
def space_to_batch_to_dilation(
    b: Rewriter,
    node: Node,
    layer: Node,
    spread: Node,
    weights: Value,
    there: Value | None = None,
    back: Value | None = None,
) -> Value | Declined:
    """SpaceToBatch, a convolution and BatchToSpace become one dilated convolution."""
    op, (x, *vectors) = layer.op, spread.inputs
    assert isinstance(op, Forward)
    padded = op.auto_pad.startswith("same") or any(op.pads_begin + op.pads_end)
    if padded or set(op.strides + op.dilations) != {1}:
        return Declined("the convolution pads, strides or dilates already")
    vectors += node.inputs[1:]
    order = there.ints() if there else tuple(range(x.rank))
    undone = back is None or back.ints() == inverse(order)
    if order[0] or not undone or any(vector.known is None for vector in vectors):
        return Declined("the blocks or the order of the axes are not plain")
    block, begin, end, block_back, crop_begin, crop_end = (v.data[[*order]] for v in vectors)
    margins = begin, end, crop_begin, crop_end
    if (block != block_back).any() or block[1] != 1 or any(margin[1] for margin in margins):
        return Declined("the blocks differ, or the channels take part")
    before, after = (begin - crop_begin)[2:], (end - crop_end)[2:]
    if min(*before, *after) < 0:
        return Declined("more is cropped than was padded")
    dilated = op.replace(
        auto_pad="explicit", pads_begin=before, pads_end=after, dilations=block[2:]
    )
    result = b.remake(layer, b.transpose(x, order), weights, op=dilated).outputs[0]
    return b.transpose(result, inverse(order))
