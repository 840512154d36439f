"""Running a graph on arrays that already have the right types."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from mo.errors import ModelError
from mo.ir.compute import compute, fold_node
from mo.ir.graph import Graph, Node, Value, ancestors
from mo.ir.types import Array

#: Computes one node. Pass another to watch, time or round each step.
Step: TypeAlias = Callable[[Node, Sequence[Array]], Sequence[Array]]


def execute(graph: Graph, inputs: Mapping[str, Array], step: Step = compute) -> dict[str, Array]:
    given = {value: inputs[name] for name, value in graph.inputs.items()}
    results = _run(graph.nodes, given, list(graph.outputs.values()), step)
    return dict(zip(graph.outputs, results, strict=True))


def fold(value: Value) -> Array | None:
    """The content of a value of any size, or None if it depends on an input."""
    if value.known is not None:
        return value.known
    nodes = ancestors([value])
    if not all(node.op.pure for node in nodes):
        return None
    return _run(nodes, {}, [value], fold_node)[0]


def _run(
    nodes: Sequence[Node], arrays: dict[Value, Array], wanted: Sequence[Value], step: Step
) -> list[Array]:
    last_reader: dict[Value, Node | None] = {v: node for node in nodes for v in node.inputs}
    last_reader.update(dict.fromkeys(wanted))
    for node in nodes:
        if node.outputs[0] in arrays:
            continue
        try:
            results = step(node, [arrays[value] for value in node.inputs])
        except ModelError as error:
            raise type(error)(f"{node.origin}: {error.message}", hint=error.hint) from error
        arrays.update(zip(node.outputs, results, strict=True))
        for value in node.inputs:
            if last_reader[value] is node:
                arrays.pop(value, None)
    return [arrays[value] for value in wanted]
