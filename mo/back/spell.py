"""Our own ops, spelt in ones that readers know."""

from mo import ops
from mo.ir import Value
from mo.rewrite import BITS, Pat, Rewriter, rule


@rule(Pat(ops.Power, "x"), keeps=BITS)
def spell_power(b: Rewriter, op: ops.Power, x: Value) -> Value:
    """No reader takes the one-operand Power any more."""
    if op.scale != 1:
        x = b.mul(x, op.scale)
    if op.shift != 0:
        x = b.add(x, op.shift)
    if abs(op.power) == 0.5:
        root = b(ops.Sqrt(), x)
        return root if op.power > 0 else b.div(1, root)
    return x if op.power == 1 else b(ops.Pow(), x, op.power)


SPELLINGS = (spell_power,)
