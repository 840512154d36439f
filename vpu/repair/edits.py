"""Rebuilding a graph node by node, and the record of what changed.

Repairs depend on measured ranges and hold only for data like the samples. So they are not rules,
which promise to hold for every input; each is checked on the samples instead.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, TypeAlias

from mo import ops
from mo.builder import Builder
from mo.ir import Array, Graph, Node, Value


class Change(NamedTuple):
    """One thing that a repair did, at a node of the source model."""

    node: str
    op: str
    what: str

    @staticmethod
    def at(node: Node, what: str) -> "Change":
        return Change(node.origin.name, node.origin.op, what)

    def __str__(self) -> str:
        return f'{self.op} "{self.node}": {self.what}'


class Rebuilder(Builder):
    """Builds a new graph beside an old one. `b[old]` is the new value that stands for `old`."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.old = graph
        self.twins = {value: value for value in graph.inputs.values()}

    def __getitem__(self, old: Value) -> Value:
        return self.twins[old]

    def enter(self, node: Node) -> None:
        """What is built from here on stands for `node`."""
        self.name, self.provenance = node.name, node.provenance

    def copy(self, node: Node) -> Node:
        return node.clone([self[value] for value in node.inputs])

    def finish(self, outputs: Sequence[Value]) -> Graph:
        named = dict(zip(self.old.outputs, outputs, strict=True))
        return Graph(self.old.inputs, named, self.old.name)


class Replacement(NamedTuple):
    value: Value
    what: str = ""  # empty for a change that is not worth listing


#: Looks at a node of the old graph, and perhaps builds what replaces its result.
Edit: TypeAlias = Callable[[Rebuilder, Node], Replacement | None]


def edited(
    graph: Graph, edits: Sequence[Edit], only: Collection[Node] | None = None
) -> tuple[Graph, dict[Node, str]]:
    """The graph with the first edit that fits applied at each node, and what was done where."""
    b = Rebuilder(graph)
    done = {}
    for node in graph.nodes[len(graph.inputs) :]:
        b.enter(node)
        is_open = len(node.outputs) == 1 and (only is None or node in only)
        found = next(filter(None, (edit(b, node) for edit in edits if is_open)), None)
        if found is None:
            b.twins.update(zip(node.outputs, b.copy(node).outputs, strict=True))
            continue
        if found.value.node.provenance is node.provenance:
            found.value.node.name = node.name
            found.value.names = node.outputs[0].names.copy()
        b.twins[node.outputs[0]] = found.value
        done[node] = found.what
    return b.finish([b[value] for value in graph.outputs.values()]), done


def constant(value: Value) -> Array | None:
    """The content of a constant float."""
    return value.data if isinstance(value.op, ops.Const) and value.dtype.is_float else None


def either_way(node: Node) -> tuple[tuple[Value, Value], tuple[Value, Value]]:
    """Both orders of the operands of a commutative node."""
    a, b = node.inputs
    return (a, b), (b, a)
