"""Our own ops, spelt in ones that readers know."""

from mo import ops
from mo.ir import Graph, Value
from mo.ir.graph import bodies
from mo.rewrite import BITS, Pat, Rewriter, rewrite, rule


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


def spelt(graph: Graph) -> Graph:
    """The graph with none of our own ops, bodies included."""
    if all(node.op.opset and not bodies(node.op) for node in graph.nodes):
        return graph
    return rewrite(graph, SPELLINGS)
