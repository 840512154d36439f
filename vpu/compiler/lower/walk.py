"""Applying the rules to a graph's nodes, and listing everything that has none."""

import shlex
from collections.abc import Collection, Iterable

from mo.errors import Blocker, Refusal, Unsupported
from mo.ir import Graph, Node, Value
from vpu.blob.tensors import MAX_RANK
from vpu.compiler.lower.context import Lowerer, Lowering, lowers, lowers_dynamic, require, shape_of
from vpu.compiler.program import Tensor


def needed_nodes(b: Lowering, graph: Graph, outputs: Iterable[Value]) -> list[Node]:
    """The nodes between `outputs` and whatever is constant or has a tensor already."""
    b.used.update(outputs)
    nodes = []
    for node in reversed(graph.nodes):
        if any(v in b.used and not _is_settled(b, v) for v in node.outputs):
            b.used.update(node.inputs)
            nodes.append(node)
    return nodes[::-1]


def _is_settled(b: Lowering, value: Value) -> bool:
    return value.known is not None or value in b.tensors


def lower_nodes(b: Lowering, nodes: Iterable[Node]) -> dict[Node, Blocker]:
    blockers = {}
    for node in nodes:
        try:
            _lower_node(b, node)
        except Unsupported as error:
            blockers[node] = Blocker(node.origin.name, node.origin.op, error.message, error.hint)
        # Stand-ins let the nodes that follow a blocked one show faults of their own.
        for value in node.outputs if blockers else ():
            if value.type.is_static and value not in b.tensors:
                b.tensors[value] = Tensor(shape_of(value), b.natural_type(value))
    return blockers


def _lower_node(b: Lowering, node: Node) -> None:
    lowerer = _lowerer_for(node)
    if not all(_is_settled(b, value) for value in node.inputs):
        return  # it reads a blocked node whose shape is unknown
    wanted = [value for value in node.outputs if value in b.used]
    require(all(value.type.size != 0 for value in wanted), "its result has no elements")
    require(all(value.rank <= MAX_RANK for value in wanted), f"its rank is over {MAX_RANK}")
    b.sources = tuple(origin.name for origin in node.origins) or (node.name,)
    made = lowerer(b, node.op, node)
    results = [made] if isinstance(made, Tensor) else made
    for value in wanted:
        tensor = results[value.index]
        if tensor is None:
            raise Unsupported(f"its stage does not give result {value.index}")
        tensor.names = (*tensor.names, *value.names)
        b.tensors[value] = tensor


def _lowerer_for(node: Node) -> Lowerer:
    kind = type(node.op)
    dynamic = not all(value.type.is_static for value in (*node.inputs, *node.outputs))
    if dynamic and kind in lowers_dynamic:
        return lowers_dynamic[kind]
    if kind not in lowers:
        raise Unsupported(f"the chip has no stage for {kind.__name__}")
    if dynamic and not node.op.elementwise:
        raise Unsupported(f"{kind.__name__} needs shapes that do not depend on the data")
    return lowers[kind]


def refusal(graph: Graph, blockers: dict[Node, Blocker]) -> Refusal:
    count = len({blocker.node for blocker in blockers.values()})
    cut = _cut_before(graph, blockers)
    return Refusal(
        f"{count} node{'s' * (count > 1)} cannot run on the VPU",
        blockers.values(),
        hint=f"--output {shlex.quote(','.join(cut))} to compile what comes before" if cut else None,
    )


def _cut_before(graph: Graph, blocked: Collection[Node]) -> list[str]:
    """The last tensors of the source model that depend on an input but on no blocked node."""
    lost = set(blocked)
    for node in graph.nodes:
        if any(value.node in lost for value in node.inputs):
            lost.add(node)
    pending = list(reversed(graph.outputs.values()))
    seen = set(graph.inputs.values())
    names = []
    while pending:
        value = pending.pop()
        if value in seen or value.known is not None:
            continue
        seen.add(value)
        if value.names and value.node not in lost:
            names.append(value.names[0])
        else:
            pending.extend(reversed(value.node.inputs))
    return names
