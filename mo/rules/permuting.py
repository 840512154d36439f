"""How an op is written when its operands' axes come in another order.

Throughout, an old tensor is Transpose(new tensor, order): its axis `a` is the new axis `order[a]`.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from mo import ops
from mo.builder import Builder, Operand
from mo.ir import Array, Node, Op, Value
from mo.ir.shapes import axes_of
from mo.ops.activation import AlongAxis, TunedActivation

T = TypeVar("T")

Order: TypeAlias = tuple[int, ...]

#: Ops whose operand at this position lists axes, while the others do not depend on the order.
_AXES_OPERAND: dict[type[Op], int] = {
    ops.Split: 1,
    ops.VariadicSplit: 1,
    ops.CumSum: 1,
    ops.Slice: 4,
    ops.Roll: 2,
    ops.Gather: 2,
}


class Permuted(NamedTuple):
    op: Op
    data: int  # how many leading operands come in the new order
    rest: Sequence[Operand]  # the operands after those
    order: Order  # for the results, whose rank may be lower


def inverse(order: Order) -> Order:
    return tuple(sorted(range(len(order)), key=order.__getitem__))


def _reordered(per_axis: Sequence[T], order: Order) -> list[T]:
    return [per_axis[axis] for axis in inverse(order)]


def in_new_order(b: Builder, value: Value, order: Order) -> Value:
    """An operand that broadcasts against the new tensors as `value` does against the old."""
    if value.type.size == 1:
        return value
    if value.known is not None:
        return b.const(_constant_in_new_order(value.known, order))
    return b.transpose(b.unsqueeze(value, range(len(order) - value.rank)), inverse(order))


def _constant_in_new_order(array: Array, order: Order) -> Array:
    return array.reshape((1,) * (len(order) - array.ndim) + array.shape).transpose(inverse(order))


def permuted(node: Node, order: Order) -> Permuted | None:
    """The node for operands in the new order, or None if it has to see the old one."""
    op, rank = node.op, len(order)
    if op.elementwise or isinstance(op, ops.Concat):
        if node.outputs[0].rank != rank:
            return None
        op = op.replace(axis=order[op.axis]) if isinstance(op, ops.Concat) else op
        return Permuted(op, len(node.inputs), (), order)
    if not node.inputs or node.inputs[0].rank != rank:
        return None
    x, *rest = node.inputs
    if isinstance(op, TunedActivation):
        return Permuted(op, 1, rest, order)
    if isinstance(op, AlongAxis | ops.ShuffleChannels | ops.TopK):
        return Permuted(op.replace(axis=order[op.axis]), 1, rest, order)
    if position := _AXES_OPERAND.get(type(op)):
        return _with_moved_axes(node, position, order)
    if any(operand.known is None for operand in rest):
        return _resized(node, order) if isinstance(op, ops.Interpolate) else None
    if isinstance(op, ops.Reduction | ops.Squeeze | ops.MVN | ops.NormalizeL2):
        axes = sorted(order[axis] for axis in rest[0].ints())
        if node.outputs[0].rank < rank:
            kept = [axis for axis in order if axis not in axes]
            order = tuple(map(sorted(kept).index, kept))
        return Permuted(op, 1, [axes], order)
    if isinstance(op, ops.PRelu):
        shape = op.slope_shape(x.shape, rest[0].shape)
        slope = rest[0].data.reshape([size or 0 for size in shape])
        return Permuted(op, 1, [_constant_in_new_order(slope, order)], order)
    if isinstance(op, ops.Interpolate):
        return _resized(node, order)
    keeps_batch = isinstance(op, ops.SpaceToBatch | ops.BatchToSpace) and order[0] == 0
    if keeps_batch or (isinstance(op, ops.Pad | ops.Tile) and rest[0].type.size == rank):
        vectors = [_reordered(v.ints(), order) if v.rank else v for v in rest]
        return Permuted(op, 1, vectors, order)
    return None


def _with_moved_axes(node: Node, position: int, order: Order) -> Permuted | None:
    op, operands = node.op, node.inputs
    if operands[position].known is None:
        return None
    if isinstance(op, ops.Gather) and (op.batch_dims or operands[1].rank != 1):
        return None
    axes = operands[position]
    moved = [order[axis] for axis in axes.ints()]
    rest: list[Operand] = [*operands[1:position], moved if axes.rank else moved[0]]
    return Permuted(op, 1, [*rest, *operands[position + 1 :]], order)


def _resized(node: Node, order: Order) -> Permuted | None:
    op, (x, sizes, scales, axes) = node.op, node.inputs
    assert isinstance(op, ops.Interpolate)
    if axes.known is None or any(op.pads_begin + op.pads_end):
        return None
    moved = [order[axis] for axis in axes_of(axes.ints(), x.rank)]
    # Runtimes resize the trailing axes only, and want them listed in order.
    if moved != list(range(x.rank - len(moved), x.rank)):
        return None
    return Permuted(op, 1, [sizes, scales, moved], order)
