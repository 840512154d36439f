"""One of our own graphs as a source, so that it can be cut and reshaped like any model."""

from collections.abc import Sequence

from mo.front.dialect import Dialect, Translator
from mo.front.source import Declared, SourceGraph, SourceNode
from mo.ir import Graph, Op, Value
from mo.ir.naming import Namer
from mo.ir.op import OPS


def as_source(graph: Graph) -> tuple[SourceGraph, Dialect]:
    tensors = {value: name for name, value in graph.inputs.items()}
    namer = Namer(graph.inputs)
    nodes, aliases = [], {}
    for node in graph.nodes[len(graph.inputs) :]:
        for value in node.outputs:
            tensors[value] = namer.unique(value.names[-1] if value.names else node.name)
            aliases.update(dict.fromkeys(value.names, tensors[value]))
        inputs, outputs = ([tensors[v] for v in values] for values in (node.inputs, node.outputs))
        nodes.append(
            SourceNode(node.name, type(node.op).__name__, inputs, outputs, {"op": node.op})
        )
    dialect = Dialect("mo")
    dialect.op(*OPS)(_same_op)
    declared = {name: Declared(*value.type) for name, value in graph.inputs.items()}
    results = {name: tensors[value] for name, value in graph.outputs.items()}
    return SourceGraph(graph.name, nodes, declared, results, aliases=aliases), dialect


def _same_op(b: Translator, *inputs: Value, op: Op) -> Sequence[Value]:
    return b.node(op, *inputs).outputs
