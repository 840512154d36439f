"""TF1's dataflow control (Enter, Merge, Switch...) restated as the While and If of TF2.

Afterwards the table has no cycles, and no control edge decides whether a node runs.
"""

from collections import defaultdict
from typing import TypeAlias

from mo.errors import Unsupported
from mo.front.tf.graph import Body, Nodes, Port, TfNode, through_identities, upstream

_Guard: TypeAlias = tuple[Port, int]  # a predicate, and the side of its Switch: 0 false, 1 true

_SWITCHES = ("Switch", "RefSwitch")


def structure_loops(nodes: Nodes) -> None:
    """Each frame becomes a While node, and its Exits read that node's outputs."""
    frames: dict[str, list[TfNode]] = defaultdict(list)
    for node in nodes.values():
        if node.op in ("Enter", "RefEnter") and len(node.inputs) == 1:
            frames[str(node.attrs.get("frame_name"))].append(node)
    if not frames:
        return
    readers: dict[Port, list[TfNode]] = defaultdict(list)
    for node in nodes.values():
        for port in node.inputs:
            readers[port].append(node)
    for frame, enters in frames.items():
        _structure_loop(nodes, frame, enters, readers)


def _structure_loop(
    nodes: Nodes, frame: str, enters: list[TfNode], readers: dict[Port, list[TfNode]]
) -> None:
    args: list[Port] = []
    results: list[Port] = []
    conditions: set[str] = set()
    exits: dict[str, int] = {}
    for enter in enters:
        arg = result = Port(enter.name)  # unless a Merge follows, it is the same in each turn
        for merge in readers[Port(enter.name)]:
            back_edges = [port for port in merge.inputs if _op(nodes, port) == "NextIteration"]
            if merge.op != "Merge" or not back_edges:
                continue
            arg, result = Port(merge.name), back_edges[0]
            for switch in readers[arg]:
                if switch.op in _SWITCHES and _op(nodes, switch.inputs[-1]) == "LoopCond":
                    conditions.add(switch.inputs[-1].node)
                    leaving = readers[Port(switch.name)]
                    exits |= {node.name: len(args) for node in leaving if node.op == "Exit"}
                    nodes[switch.name] = TfNode(switch.name, "IdentityN", (arg, arg))
        args.append(arg)
        results.append(result)
    if not exits:
        return  # nothing outside reads this loop
    if len(conditions) > 1:
        raise Unsupported(f'two while loops share the frame "{frame}"')
    condition = conditions.pop()
    name = condition.partition("/LoopCond")[0]  # the loop's scope, which is what TF2 calls it
    while name in nodes:
        name += "/While"
    for arg in args:
        nodes[arg.node] = TfNode(arg.node, "Arguments")
    nodes[name] = TfNode(
        name,
        "While",
        tuple(enter.inputs[0] for enter in enters),
        {
            "cond": Body(nodes, tuple(args), (Port(condition),)),
            "body": Body(nodes, tuple(args), tuple(results)),
        },
        tuple(control for enter in enters for control in enter.controls),
    )
    for exit_name, number in exits.items():
        nodes[exit_name] = TfNode(exit_name, "Identity", (Port(name, number),))


def _op(nodes: Nodes, port: Port) -> str | None:
    return nodes[port.node].op if port.node in nodes else None


def structure_branches(nodes: Nodes) -> set[str]:
    """Each Merge of two sides of one predicate becomes an If. Returns the nodes inside branches.

    A node's guards are the Switch outputs that must be live for it to run.
    """
    if not any(node.op in _SWITCHES for node in nodes.values()):
        return set()
    guards: dict[str, frozenset[_Guard]] = defaultdict(frozenset)

    def guards_at(port: Port) -> frozenset[_Guard]:
        if _op(nodes, port) in _SWITCHES and nodes[port.node].inputs:
            predicate = through_identities(nodes, nodes[port.node].inputs[-1])
            return guards[port.node] | {(predicate, port.number)}
        return guards[port.node]

    def as_if(merge: TfNode) -> TfNode:
        for otherwise, then in (merge.inputs, merge.inputs[::-1]):
            for predicate, side in sorted(guards_at(then) - guards_at(otherwise)):
                if side == 1 and (predicate, 0) in guards_at(otherwise):
                    captured = (*captures(then, predicate, 1), *captures(otherwise, predicate, 0))
                    args = tuple(dict.fromkeys(captured))
                    branches = {
                        "then_branch": Body(nodes, args, (then,)),
                        "else_branch": Body(nodes, args, (otherwise,)),
                    }
                    return TfNode(merge.name, "If", (predicate, *args), branches)
        return merge

    def captures(result: Port, predicate: Port, side: int) -> list[Port]:
        """The values from outside that a branch reads."""

        def inside(ports: tuple[Port, ...]) -> list[str]:
            return [port.node for port in ports if (predicate, side) in guards[port.node]]

        branch = upstream(nodes, inside((result,)), lambda node: inside(node.inputs))
        read = [result, *(port for node in branch for port in node.inputs)]
        return [port for port in read if not inside((port,))]

    for node in list(upstream(nodes, nodes, TfNode.predecessors)):
        of_inputs = [guards_at(port) for port in node.inputs]
        if node.op == "Merge" and len(node.inputs) == 2:
            guards[node.name] = of_inputs[0] & of_inputs[1]
            nodes[node.name] = as_if(node)
        else:
            of_controls = [guards[name] for name in node.controls]
            guards[node.name] = frozenset().union(*of_inputs, *of_controls)
    return {name for name, held in guards.items() if held}
