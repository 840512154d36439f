"""Padding and dilation that a convolution or pool can do by itself."""

import math
import operator

from mo import ops
from mo.ir import Node, Value
from mo.ops.convolution import Forward
from mo.ops.window import Sliding
from mo.rewrite import ROUNDING, Declined, Pat, Rewriter, const, rule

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
    if op.auto_pad == "explicit":
        before = (0, 0, *map(operator.add, before[2:], op.pads_begin))
        after = (0, 0, *map(operator.add, after[2:], op.pads_end))
    return op.replace(pads_begin=before[2:], pads_end=after[2:], auto_pad="explicit")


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
    if not _fill(pad) <= _lower_bound(x):
        return Declined("the Pad's value can win, and a MaxPool's own padding never does")
    return b(padded, x)


def _lower_bound(x: Value) -> float:
    if isinstance(x.op, ops.Relu):
        return 0
    return x.op.min if isinstance(x.op, ops.Clamp) else -math.inf


@rule(
    Pat(
        ops.BatchToSpace,
        Pat(
            Forward,
            Pat(ops.SpaceToBatch, "x", const("block"), const("pads_begin"), const("pads_end")),
            "weights",
            node="layer",
            sole_use=True,
        ),
        const("block_back"),
        const("crops_begin"),
        const("crops_end"),
    ),
    keeps=ROUNDING,
)
def space_to_batch_to_dilation(
    b: Rewriter,
    layer: Node,
    x: Value,
    weights: Value,
    block: Value,
    block_back: Value,
    pads_begin: Value,
    pads_end: Value,
    crops_begin: Value,
    crops_end: Value,
) -> Value | Declined:
    """SpaceToBatch, a convolution and BatchToSpace become the dilated convolution they spell."""
    op, blocks = layer.op, block.ints()
    assert isinstance(op, Forward)
    padded = op.auto_pad.startswith("same") or any(op.pads_begin + op.pads_end)
    if padded or set(op.strides + op.dilations) != {1}:
        return Declined("the convolution pads, strides or dilates already")
    margins = (pads_begin, pads_end, crops_begin, crops_end)
    if blocks != block_back.ints() or blocks[1] != 1 or any(v.ints()[1] for v in margins):
        return Declined("the blocks differ, or the channels take part")
    before = (pads_begin.data - crops_begin.data)[2:].tolist()
    after = (pads_end.data - crops_end.data)[2:].tolist()
    if min(before + after) < 0:
        return Declined("more is cropped than was padded")
    changes = {"pads_begin": before, "pads_end": after, "dilations": blocks[2:]}
    return b.remake(layer, x, weights, op=op.replace(auto_pad="explicit", **changes)).outputs[0]
