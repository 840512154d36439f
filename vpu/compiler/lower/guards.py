"""Logarithms and reciprocals of what a model keeps from zero with a constant that FP16 lacks.

x + 1e-9 and max(x, 1e-9) are both 0 where x is, once stored, and what follows would be infinite.
"""

import math
from typing import NamedTuple

from mo import ops
from mo.ir import Node, Value
from mo.ir.types import FP16_MAX, FP16_MIN_NORMAL
from vpu.compiler.lower.context import Lowering, lowers
from vpu.compiler.program import Tensor
from vpu.stages.activation import Clamp, Log, Power, Relu

_FINITE = Clamp(-FP16_MAX, FP16_MAX)


class _Guard(NamedTuple):
    """scale * x + epsilon, or else x limited to [epsilon, limit]."""

    x: Value
    epsilon: float
    is_added: bool
    scale: float = 1.0
    limit: float = math.inf


def _guard_of(value: Value) -> _Guard | None:
    op, operands = value.op, value.node.inputs
    guard = None
    if value.known is not None:
        return None
    if isinstance(op, ops.Power) and op.power == 1:
        guard = _Guard(operands[0], op.shift, is_added=True, scale=op.scale)
    elif isinstance(op, ops.Clamp):
        guard = _Guard(operands[0], op.min, is_added=False, limit=op.max)
    elif isinstance(op, ops.Add | ops.Maximum):
        x, number = sorted(operands, key=lambda operand: operand.known is not None)
        if number.known is not None and number.known.size == 1 and number.rank <= x.rank:
            guard = _Guard(x, float(number.known.item()), is_added=isinstance(op, ops.Add))
    return guard if guard is not None and 0 < guard.epsilon < FP16_MIN_NORMAL else None


@lowers(ops.Log)
def logarithm(b: Lowering, op: ops.Log, node: Node) -> Tensor:
    guard = _guard_of(node.inputs[0])
    if guard is None:
        return b(Log(), b.real(node.inputs[0]))
    x = b.real(guard.x)
    if not guard.is_added:
        bounds = Clamp(math.log(guard.epsilon), math.log(max(guard.limit, guard.epsilon)))
        return b(bounds, b(Log(), b(Relu(), x)))
    # The stage that adds also takes a root, which is large enough to be stored.
    degree = math.ceil(math.log(guard.epsilon, FP16_MIN_NORMAL))
    root = b(Power(guard.epsilon, guard.scale, 1 / degree), x)
    return b(Power(scale=degree), b(Log(), root))


def _is_guarded(value: Value) -> bool:
    """Whether a value is a guard, or a root of one."""
    inner = value.node.inputs[0] if isinstance(value.op, ops.Sqrt) else value
    return _guard_of(inner) is not None or _is_power_of_guard(value, 1)


def _is_power_of_guard(value: Value, sign: int) -> bool:
    """Whether a value is a power of a guard, with an exponent of this sign."""
    op = value.op
    if not (isinstance(op, ops.Power) and op.power * sign > 0):
        return False
    return (
        0 < op.shift < FP16_MIN_NORMAL if op.shift else _guard_of(value.node.inputs[0]) is not None
    )


def reciprocal(b: Lowering, value: Value) -> Tensor:
    """Finite if the model meant it to be, so that 0 / (0 + epsilon) stays 0."""
    inverse = b(Power(power=-1), b.real(value))
    return b(_FINITE, inverse) if _is_guarded(value) else inverse


def multiplicand(b: Lowering, value: Value) -> Tensor:
    """An operand of a product. If it is a reciprocal, it is finite in the same way."""
    divides = isinstance(value.op, ops.Divide) and value.node.inputs[0].known is not None
    inverts = _is_power_of_guard(value, -1) or (divides and _is_guarded(value.node.inputs[1]))
    return b(_FINITE, b.get(value)) if inverts and value.known is None else b.get(value)
