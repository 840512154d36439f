"""Quantised models. The chip has no narrow integers, so levels are whole numbers in FP16."""

import numpy as np

from mo import ops
from mo.ir import Array, DType, Node, Value
from mo.rewrite import ROUNDING, Declined, Rewriter, rule
from mo.target.patterns import Where, with_constants
from mo.target.phrases import affine, clamped


def _scaled(b: Rewriter, x: Value, scale: Array, shift: Array) -> Value:
    if scale.size == shift.size == 1 and max(scale.ndim, shift.ndim) <= x.rank:
        return affine(b, x, scale.item(), shift.item())
    return b.add(b.mul(x, b.const(scale, x.dtype)), b.const(shift, x.dtype))


@rule(Where(ops.FakeQuantize, "x", with_constants), keeps=ROUNDING)
def fake_quantize_as_round(
    b: Rewriter, node: Node, op: ops.FakeQuantize, x: Value
) -> Value | Declined:
    low, high, out_low, out_high = (v.data.astype(np.float64) for v in node.inputs[1:])
    if not (low < high).all():
        return Declined("an input range is empty or reversed")
    steps = op.levels - 1
    gain, out_gain = steps / (high - low), (out_high - out_low) / steps
    # Levels are counted from near the middle, where FP16 is finest. An even origin keeps ties.
    origin = steps // 4 * 2
    level = _scaled(b, x, gain, -low * gain - origin)
    level = b(ops.Round(), clamped(b, level, -origin, steps - origin))
    return _scaled(b, level, out_gain, out_low + origin * out_gain)


def _is_whole_and_within(x: Value, dtype: DType) -> bool:
    """Whether `x` is rounded, perhaps shifted, and then limited to what the type holds."""
    limit, limits = x.op, np.iinfo(dtype.numpy)
    if not (isinstance(limit, ops.Clamp) and limits.min <= limit.min <= limit.max <= limits.max):
        return False
    numbers = [limit.min, limit.max]
    x = x.node.inputs[0]
    if isinstance(x.op, ops.Power) and x.op.scale == x.op.power == 1:
        numbers.append(x.op.shift)
        x = x.node.inputs[0]
    elif isinstance(x.op, ops.Add) and x.node.inputs[1].known is not None:
        numbers += x.node.inputs[1].data.ravel().tolist()
        x = x.node.inputs[0]
    is_rounded = isinstance(x.op, ops.Round | ops.Floor | ops.Ceiling)
    return is_rounded and all(float(number).is_integer() for number in numbers)


def _undoes_quantising(op: ops.Convert, stored: Value) -> bool:
    if not (isinstance(stored.op, ops.Convert) and stored.dtype.is_integer):
        return False
    (source,) = stored.node.inputs
    are_floats = op.destination_type.is_float and source.dtype.is_float
    return are_floats and stored.dtype.bits >= 8 and _is_whole_and_within(source, stored.dtype)


@rule(Where(ops.Convert, "stored", _undoes_quantising), keeps=ROUNDING)
def quantised_stays_float(b: Rewriter, op: ops.Convert, stored: Value) -> Value:
    """A NaN, of which an integer type makes any number at all, now stays a NaN."""
    return b.convert(stored.node.inputs[0], op.destination_type)


RULES = (fake_quantize_as_round, quantised_stays_float)
