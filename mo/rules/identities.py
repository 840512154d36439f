"""Ops that give back their operand."""

import math

import numpy as np

from mo import ops
from mo.ir import Array, DType, Node, Op, Shape, Value
from mo.rewrite import BITS, VALUES, Declined, Pat, Rewriter, const, rule

_NEUTRAL: dict[type[Op], float] = {
    ops.Add: 0,
    ops.Subtract: 0,
    ops.Multiply: 1,
    ops.Divide: 1,
    ops.Pow: 1,
    ops.Maximum: -math.inf,
    ops.Minimum: math.inf,
}


def may_stretch(shape: Shape, x: Value) -> bool:
    """Whether broadcasting against this shape can give a larger tensor than x."""
    pairs = zip(reversed(shape), reversed(x.shape), strict=False)
    return len(shape) > x.rank or any(a is None or a not in (1, size) for a, size in pairs)


def is_filled_with(array: Array, element: float) -> bool:
    # The first element settles nearly every case without reading the rest.
    return bool(array.size and array.flat[0] == element and (array == element).all())


@rule(Pat(tuple(_NEUTRAL), "x", const("c")), keeps=VALUES)
def drop_neutral_operand(b: Rewriter, op: Op, x: Value, c: Value) -> Value | Declined:
    """x + 0, x - 0, x * 1, x / 1, x ** 1, max(x, -inf) and min(x, inf) become x."""
    if not is_filled_with(c.data, _NEUTRAL[type(op)]):
        return Declined("the constant is not exactly neutral")
    if may_stretch(c.shape, x):
        return Declined("the constant may broadcast x to a larger shape")
    return x


@rule(Pat((ops.Abs, ops.Floor, ops.Ceiling, ops.Sign), "x"), keeps=VALUES)
def drop_repeated_op(b: Rewriter, op: Op, x: Value) -> Value | Declined:
    """Abs, Floor, Ceiling and Sign change nothing the second time."""
    if type(x.op) is not type(op):
        return Declined("the operand comes from another op")
    return x


@rule(Pat(ops.Select, const("condition"), "chosen", "otherwise"), keeps=BITS)
def drop_decided_select(
    b: Rewriter, condition: Value, chosen: Value, otherwise: Value
) -> Value | Declined:
    """A Select whose condition is the same everywhere becomes the side that it picks."""
    if is_filled_with(condition.data, True):
        kept, dropped = chosen, otherwise
    elif is_filled_with(condition.data, False):
        kept, dropped = otherwise, chosen
    else:
        return Declined("the condition picks from both sides")
    if may_stretch(condition.shape, kept) or may_stretch(dropped.shape, kept):
        return Declined("the other operands may broadcast the result to a larger shape")
    return kept


@rule(Pat((ops.Broadcast, ops.Tile, ops.Pad, ops.Concat, ops.Split, ops.VariadicSplit)), keeps=BITS)
def drop_idle_movement(b: Rewriter, node: Node, op: Op) -> Value | Declined:
    """A Broadcast, Tile, Pad, Concat or Split that leaves every element in place vanishes."""
    x, *others = node.inputs
    if isinstance(op, ops.Broadcast):
        idle = not may_stretch(others[0].elements(), x)
    elif isinstance(op, ops.Tile):
        idle = node.outputs[0].rank == x.rank and _all_are(others, 1)
    elif isinstance(op, ops.Pad):
        idle = _all_are(others[:2], 0)
    else:
        idle = not others if isinstance(op, ops.Concat) else len(node.outputs) == 1
    return x if idle else Declined("it may move something")


def _all_are(vectors: list[Value], element: int) -> bool:
    return all(v.known is not None and bool((v.known == element).all()) for v in vectors)


@rule(
    Pat(ops.Binary, "other", Pat(ops.Broadcast, node="stretch")),
    Pat(ops.Binary, Pat(ops.Broadcast, node="stretch"), "other"),
    keeps=BITS,
)
def drop_needless_broadcast(
    b: Rewriter, node: Node, other: Value, stretch: Node
) -> Value | Declined:
    """An element-wise op stretches its operands by itself."""
    (stretched,), x = stretch.outputs, stretch.inputs[0]
    if may_stretch(stretched.shape, other):
        return Declined("the result may owe its shape to the Broadcast")
    return b.remake(node, *(x if value is stretched else value for value in node.inputs)).outputs[0]


@rule(Pat(ops.Convert, "x"), keeps=BITS)
def drop_idle_convert(b: Rewriter, op: ops.Convert, x: Value) -> Value | Declined:
    """A Convert to the type that the operand has vanishes."""
    return x if x.dtype is op.destination_type else Declined("the type changes")


@rule(Pat(ops.Convert, Pat(ops.Convert, "x", op="first")), keeps=BITS)
def merge_converts(b: Rewriter, op: ops.Convert, first: ops.Convert, x: Value) -> Value | Declined:
    """Of two Converts in a row, the first vanishes if it loses nothing."""
    middle, last = first.destination_type, op.destination_type
    if not _holds(middle, x.dtype):
        return Declined("the first Convert may round or wrap")
    if x.dtype.is_integer and middle.is_float and not (last.is_float or _holds(last, x.dtype)):
        return Declined("an integer wraps to fit a narrower type, but a float need not")
    return b.convert(x, last)


def _holds(wide: DType, narrow: DType) -> bool:
    """Whether every value of `narrow` is exact in `wide`."""
    if not all(hasattr(np, dtype.numpy_name) for dtype in (wide, narrow)):
        return narrow.is_float and narrow.bits <= 16 and wide in (DType.f32, DType.f64)
    if narrow.is_integer and wide.is_float:
        return narrow.bits <= np.finfo(wide.numpy).nmant  # numpy deems int64 safe in float64
    return np.can_cast(narrow.numpy, wide.numpy, "safe")
