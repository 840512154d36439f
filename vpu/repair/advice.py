"""Whether a repair is worth advising, judged from the graph and its ranges without a run."""

from collections.abc import Sequence

from mo import ops
from mo.ir import Graph, Node, Value
from mo.ir.types import FP16_MAX
from vpu.numerics.ranges import Ranges
from vpu.repair.edits import edited
from vpu.repair.exponents import LARGE_PEAK, SMALL_PEAK, Limits, Plan, tied
from vpu.repair.indices import moved_count
from vpu.repair.scaling import degrees_of
from vpu.repair.search import STEPS

#: Beside the linear ops and products, those that take an operand too large to store as it is.
_TAKE_LARGE_OPERANDS = (
    ops.Sqrt | ops.Pow | ops.SquaredDifference | ops.MVN | ops.NormalizeL2 | ops.Log | ops.ShapeOf
    | ops.Swish | ops.HSwish | ops.Mish | ops.Gelu | ops.Softmax | ops.LogSoftmax
    | ops.Sigmoid | ops.HSigmoid | ops.Tanh | ops.Erf
)  # fmt: skip


def can_repair(ranges: Ranges, nodes: Sequence[Node], *, by_scaling: bool = True) -> bool:
    """Whether `--repair` has a change for a fault at one of these nodes of `ranges.graph`.

    Scaling counts only `by_scaling`: it helps against overflow and underflow, not rounding.
    """
    outputs = (value for value in ranges.graph.outputs.values() if value.dtype.is_float)
    if any(ranges[value].peak > FP16_MAX for value in outputs):
        return False
    nodes = [node for node in nodes if node.inputs]
    return (by_scaling and _is_scaled(ranges, nodes)) or _is_restated(ranges, nodes)


def _is_restated(ranges: Ranges, nodes: Sequence[Node]) -> bool:
    """Whether a change of form is made at one of the nodes, or makes it unnecessary."""
    kinds = {(node.name, node.op) for node in nodes}
    # A cast of large integers may stay, for readers that do not need the last digits.
    casts = [n for n in nodes if isinstance(n.op, ops.Convert) and n.inputs[0].dtype.is_integer]
    places = {*nodes, *_readers(ranges.graph, casts)}

    def count(graph: Graph) -> int:
        return sum((node.name, node.op) in kinds for node in graph.nodes if node.inputs)

    for edits_for in STEPS:
        changed, done = edited(ranges.graph, edits_for(ranges))
        sites = {site for site, what in done.items() if what}
        if not sites.isdisjoint(places) or (sites and count(changed) < count(ranges.graph)):
            return True
    return False


def _readers(graph: Graph, nodes: Sequence[Node]) -> set[Node]:
    """Those that read the nodes' elements, also after these are moved about."""
    sources = set(nodes)
    found: set[Node] = set()
    for node in graph.nodes:
        if any(x.node in sources for x in node.inputs):
            (sources if moved_count(node.op) else found).add(node)
    return found


def _is_scaled(ranges: Ranges, nodes: Sequence[Node]) -> bool:
    plan = Plan(ranges, Limits(floor=SMALL_PEAK, ceiling=LARGE_PEAK))
    scalable = (node for node in nodes if _takes_a_factor(node) or isinstance(node.op, ops.Exp))
    floats = (x for node in scalable for x in (*node.inputs, *node.outputs) if x.dtype.is_float)
    intervals = (plan.groups[x].interval if x in plan.groups else plan.interval(x) for x in floats)
    if all(interval.holds(0) for interval in intervals):
        return False
    return not any(_is_needed_at_true_size(ranges, value) for value in plan.groups)


def _takes_a_factor(node: Node) -> bool:
    return bool(tied(node) or degrees_of(node)) or isinstance(node.op, _TAKE_LARGE_OPERANDS)


def _is_needed_at_true_size(ranges: Ranges, value: Value) -> bool:
    """A tensor that overflows cannot be scaled if, say, its sine is taken."""
    readers = ranges.graph.readers[value]
    return ranges[value].peak > FP16_MAX and not all(map(_takes_a_factor, readers))
