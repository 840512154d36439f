"""The one place where a graph changes: a private copy that tracks who reads each value."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence

from mo.ir import Graph, Node, Value
from mo.ir.compute import deduce
from mo.ir.leaves import Parameter


class Draft:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph.copy()
        # Each value's readers, in a fixed order, with the positions at which they read it.
        self._readers: dict[Value, dict[Node, list[int]]] = {}
        self._output_names: dict[Value, list[str]] = {}
        self._by_content: dict[Hashable, Node] = {}
        self.live: set[Node] = set()
        self._link(self.graph.nodes)
        for name, value in self.graph.outputs.items():
            self._output_names.setdefault(value, []).append(name)

    def readers(self, value: Value) -> Collection[Node]:
        return self._readers.get(value, {}).keys()

    def is_output(self, value: Value) -> bool:
        return value in self._output_names

    def is_sole_use(self, value: Value) -> bool:
        return len(self._readers[value]) == 1 and value not in self._output_names

    def twin(self, node: Node) -> Node | None:
        """Another live node with the same op and operands, among those asked about so far."""
        other = self._by_content.setdefault((node.op, node.inputs), node)
        if other is node:
            return None
        if other in self.live and other.inputs == node.inputs:
            return other
        self._by_content[node.op, node.inputs] = node
        return None

    def replace(
        self, root: Node, moves: Mapping[Value, Value], built: Sequence[Node]
    ) -> list[Node]:
        """Let each value of `moves` stand for its key. Gives the nodes that this makes dead."""
        # A new node may wrap the root's result, and must then go on reading it.
        old_readers = {value: list(self._readers[value]) for value in root.outputs}
        self._link(built)
        for before, after in moves.items():
            if after is not before:
                readers = old_readers.get(before, self._readers[before])
                self._redirect(before, list(readers), after)
        vars(self.graph).pop("nodes", None)  # the cached order is out of date
        return self._remove_unread([root, *(value.node for value in moves), *built])

    def refine(self, node: Node) -> bool:
        """Infer again, now that an operand is better known. Says whether a result is too."""
        before = [knowledge(value) for value in node.outputs]
        for value, type in zip(node.outputs, node.infer(), strict=True):
            value.type = value.type.merged(type) or type
        deduce(node)
        return before != [knowledge(value) for value in node.outputs]

    def _link(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            self.live.add(node)
            for value in node.outputs:
                self._readers[value] = {}
            for position, value in enumerate(node.inputs):
                self._readers[value].setdefault(node, []).append(position)

    def _redirect(self, before: Value, readers: Sequence[Node], after: Value) -> None:
        for reader in readers:
            inputs, positions = list(reader.inputs), self._readers[before].pop(reader)
            for position in positions:
                inputs[position] = after
            reader.inputs = tuple(inputs)
            self._readers[after].setdefault(reader, []).extend(positions)
        for name in self._output_names.pop(before, ()):
            self.graph.outputs[name] = after
            self._output_names.setdefault(after, []).append(name)
        after.names += before.names
        before.names = []

    def _remove_unread(self, suspects: list[Node]) -> list[Node]:
        dead = []
        while suspects:
            node = suspects.pop()
            if node not in self.live or isinstance(node.op, Parameter):
                continue
            if self._is_read(node):
                continue
            self.live.remove(node)
            dead.append(node)
            for value in node.outputs:
                del self._readers[value]
            for value in node.inputs:
                self._readers[value].pop(node, None)
                suspects.append(value.node)
        return dead

    def _is_read(self, node: Node) -> bool:
        return any(map(self._readers.get, node.outputs)) or any(map(self.is_output, node.outputs))


def knowledge(value: Value) -> Hashable:
    """All that a reader's inference can learn from a value, short of a constant's content."""
    return (
        value.type,
        value.known is None,
        None if value.partial is None else (*value.partial.flat,),
    )
