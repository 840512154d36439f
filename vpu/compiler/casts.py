"""Finding the positions that a model holds as floats, and that FP16 would round."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from mo import ops
from mo.errors import quoted
from mo.ir import Graph, Node, Value
from mo.ir.types import FP16_EXACT_INTEGERS


def inexact_casts(graph: Graph) -> Iterator[str]:
    """A message for each cast between floats and the positions along too long an axis."""
    made, used = positions_made(graph), _positions_used(graph)
    for node in graph.nodes:
        if not isinstance(node.op, ops.Convert):
            continue
        x, y = node.inputs[0], node.outputs[0]
        if y.dtype.is_float:
            length, remedy = made[x], "--repair, or keep them as integers in the model"
        elif x.dtype.is_float:
            length, remedy = used[y], "giving them as integers"
        else:
            continue
        if length - 1 > FP16_EXACT_INTEGERS:
            yield (
                f"{quoted([node.origin.name])} holds positions up to {length - 1} as floats, "
                f"and FP16 rounds those over {FP16_EXACT_INTEGERS}; try {remedy}"
            )


def positions_made(graph: Graph) -> Counter[Value]:
    """For integers that are positions along an axis, the length of that axis."""
    lengths: Counter[Value] = Counter()
    for node in graph.nodes:
        if isinstance(node.op, ops.TopK):
            lengths[node.outputs[1]] = node.inputs[0].shape[node.op.axis] or 0
        elif isinstance(node.op, ops.NonZero):
            lengths[node.outputs[0]] = max((size or 0 for size in node.inputs[0].shape), default=0)
        else:
            for x, y in itertools.product(_passed_on(node), node.outputs):
                lengths[y] = max(lengths[y], lengths[x])
    return lengths


def _positions_used(graph: Graph) -> Counter[Value]:
    """For integers that a Gather will look up, the length of its axis."""
    lengths: Counter[Value] = Counter()
    for node in reversed(graph.nodes):
        for x, y in itertools.product(_passed_on(node), node.outputs):
            lengths[x] = max(lengths[x], lengths[y])
        if isinstance(node.op, ops.Gather) and node.inputs[2].known is not None:
            table, indices, axis = node.inputs
            lengths[indices] = max(lengths[indices], table.shape[axis.ints()[0]] or 0)
    return lengths


def _passed_on(node: Node) -> Sequence[Value]:
    """The operands whose elements may be those of an integer result."""
    if not all(y.dtype.is_integer for y in node.outputs):
        return ()
    if isinstance(node.op, ops.Convert | ops.Select | ops.Clamp | ops.Extremum):
        return [x for x in node.inputs if x.dtype.is_integer]
    is_split = isinstance(node.op, ops.Split | ops.VariadicSplit)
    return node.inputs[: 1 if is_split else node.op.moves]
