"""Variables that change while the model runs, which a converted model cannot reproduce."""

from collections.abc import Iterable

from mo.front.tf.graph import MAX_CALL_DEPTH, Nodes, Port, TfNode, through_identities, upstream

VARIABLES = ("VarHandleOp", "Variable", "VariableV2")
WRITES = (
    *("Assign", "AssignAdd", "AssignSub"),
    *("AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp"),
    *("ResourceScatterAdd", "ResourceScatterUpdate", "ResourceScatterNdUpdate"),
    "ResourceStridedSliceAssign",
)

_READS = ("ReadVariableOp", "ResourceGather", "ResourceGatherNd")


def expose_writes(nodes: Nodes, outputs: Iterable[Port]) -> None:
    """Make each node that waits for a write that matters read it, so that the write is refused.

    Control edges are otherwise dropped, and a stateful model would quietly lose its state.
    """
    harmful = _writes_that_matter(nodes, outputs)
    if not harmful:
        return
    waits_for: dict[str, Port] = {}
    for node in list(upstream(nodes, nodes, lambda node: node.controls)):
        if node.name in harmful:
            waits_for[node.name] = Port(node.name)
        elif write := next(filter(None, map(waits_for.get, node.controls)), None):
            waits_for[node.name] = write
            nodes[node.name] = node._replace(inputs=(*node.inputs, write))


def _writes_that_matter(nodes: Nodes, outputs: Iterable[Port]) -> set[str]:
    """Those to variables that the outputs read. Keras also advances seeds that nothing uses."""
    passed: dict[Port, Port] = {}  # a body's argument or a loop's result, to its holder's operand
    for node in nodes.values():
        for body in node.bodies():
            passed |= zip(reversed(body.args), reversed(node.inputs), strict=False)
        if node.op in ("While", "StatelessWhile"):
            passed |= {Port(node.name, number): port for number, port in enumerate(node.inputs)}

    def variable_of(user: TfNode) -> str | None:
        port = user.inputs[0] if user.inputs else Port(user.name)
        for _ in range(MAX_CALL_DEPTH):
            port = through_identities(nodes, port)
            if port not in passed:
                break
            port = passed[port]
        return port.node if port.node in nodes and nodes[port.node].op in VARIABLES else None

    def sources(node: TfNode) -> list[str]:
        results = (port for body in node.bodies() for port in body.results)
        return [port.node for port in (*node.inputs, *results)]

    live = upstream(nodes, (port.node for port in outputs), sources)
    read = {variable_of(node) for node in live if node.op in (*_READS, "Variable", "VariableV2")}
    writes = {node.name: variable_of(node) for node in nodes.values() if node.op in WRITES}
    return {
        name for name, target in writes.items() if not target or not read.isdisjoint([target, None])
    }
