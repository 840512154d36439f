"""The invariants that every graph keeps, whoever built it."""

from mo.errors import InternalError, ModelError
from mo.ir.graph import Graph, Node, bodies
from mo.ir.leaves import Parameter


def verify(graph: Graph, made_by: str = "the caller") -> None:
    faults = [
        f'the input "{name}" is not a Parameter'
        for name, value in graph.inputs.items()
        if not isinstance(value.op, Parameter)
    ]
    declared = {value.node for value in graph.inputs.values()}
    if len(declared) < len(graph.inputs):
        faults.append("one Parameter serves as two inputs")
    for node in graph.nodes:
        if isinstance(node.op, Parameter) and node not in declared:
            faults.append(f"{node} is read, but is not an input")
        if fault := _type_fault(node):
            faults.append(f"{node}: {fault}")
        for body in bodies(node.op).values():
            verify(body, made_by)
    if faults:
        raise InternalError("\n  ".join([f"{made_by} left a broken graph:", *faults]))


def _type_fault(node: Node) -> str | None:
    try:
        inferred = node.infer()
    except ModelError as error:
        return error.message
    if len(inferred) != len(node.outputs):
        return f"it has {len(node.outputs)} results, but its op gives {len(inferred)}"
    for value, type in zip(node.outputs, inferred, strict=True):
        if value.type.merged(type) is None:
            return f"its result is marked {value.type}, but is {type}"
    return None
