"""Lower and upper bounds."""

import math

from mo import ops
from mo.ir import Node, Op, Value
from mo.rewrite import VALUES, Declined, Pat, Rewriter, Scalar, rule, scalar


@rule(
    Pat(ops.Minimum, Pat(ops.Maximum, "x", scalar("low"), sole_use=True), scalar("high")),
    Pat(ops.Maximum, Pat(ops.Minimum, "x", scalar("high"), sole_use=True), scalar("low")),
    Pat(ops.Minimum, Pat(ops.Relu, "x", sole_use=True), scalar("high")),
    Pat(ops.Relu, Pat(ops.Minimum, "x", scalar("high"), sole_use=True)),
    keeps=VALUES,
)
def normalise_clamp(
    b: Rewriter, x: Value, high: Scalar, low: Scalar | None = None
) -> Value | Declined:
    """A constant lower and upper bound, in either order, become one Clamp."""
    if not x.dtype.is_float:
        return Declined("Clamp's bounds are floats and cannot hold every integer")
    if high.may_widen(x) or (low is not None and low.may_widen(x)):
        return Declined("a bound broadcasts x to a higher rank")
    lowest = 0 if low is None else low.value
    if not lowest <= high.value:
        return Declined("the bounds are crossed or NaN, so their order matters")
    return b(ops.Clamp(min=lowest, max=high.value), x)


@rule(Pat(ops.Maximum, "x", scalar("low")), keeps=VALUES)
def maximum_to_relu(b: Rewriter, x: Value, low: Scalar) -> Value | Declined:
    """max(x, 0) becomes Relu."""
    if low.value != 0 or not x.dtype.is_float:
        return Declined("the bound is not a floating-point zero")
    if low.may_widen(x):
        return Declined("the bound broadcasts x to a higher rank")
    return b(ops.Relu(), x)


@rule(Pat((ops.Clamp, ops.Relu), Pat((ops.Clamp, ops.Relu), "x", node="first")), keeps=VALUES)
def merge_clamps(b: Rewriter, op: Op, first: Node, x: Value) -> Value | Declined:
    """Of two Clamps or Relus in a row, one does the work of both."""
    if not x.dtype.is_float:
        return Declined("bounds on integers round inward, each for itself")
    (low, high), inner = range_of(op), range_of(first.op)
    both = min(max(inner[0], low), high), min(max(inner[1], low), high)
    if both == inner:
        return first.outputs[0]
    return b(op if both == (low, high) else ops.Clamp(min=both[0], max=both[1]), x)


def range_of(op: Op) -> tuple[float, float]:
    """The bounds that an op puts on its result."""
    if isinstance(op, ops.Clamp):
        return op.min, op.max
    return 0 if isinstance(op, ops.Relu) else -math.inf, math.inf


@rule(Pat(ops.Minimum, "x", "y"), keeps=VALUES)
def minimum_through_maximum(b: Rewriter, x: Value, y: Value) -> Value | Declined:
    """min(x, y) becomes -max(-x, -y). It is for targets without a minimum, so is off by default."""
    if x.known is not None and y.known is not None:
        return Declined("two constants are folded instead")
    if x.dtype.is_float:
        return b.mul(b.maximum(b.mul(x, -1), b.mul(y, -1)), -1)
    if not x.dtype.is_integer:
        return Declined("booleans have no mirror image")
    # Negation wraps for unsigned types and at the lowest signed value. Subtracting from the
    # value with all bits set reverses the order of any integer type, and cannot overflow.
    ones = 2**x.dtype.bits - 1 if x.dtype.is_unsigned else -1
    return b.sub(ones, b.maximum(b.sub(ones, x), b.sub(ones, y)))
