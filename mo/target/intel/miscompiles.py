"""Forms that Intel's compiler takes, and then silently computes something else for."""

from mo import ops
from mo.ir import Value
from mo.rewrite import ROUNDING, Rewriter, rule
from mo.target.patterns import Where
from mo.target.phrases import affine


@rule(Where(ops.LRN, "x axes", lambda op, *_: op.bias > 0 and op.bias % 1), keeps=ROUNDING)
def lrn_with_a_whole_bias(b: Rewriter, op: ops.LRN, x: Value, axes: Value) -> Value:
    """The bias is truncated to an integer, so it is taken out as a factor."""
    return affine(b, b(op.replace(alpha=op.alpha / op.bias, bias=1), x, axes), op.bias**-op.beta)


RULES = (lrn_with_a_whole_bias,)
