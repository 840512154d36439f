"""The invariants that every graph keeps, whoever built it."""

from mo.errors import InternalError, ModelError, TooLarge
from mo.ir.graph import Graph, Node, bodies
from mo.ir.leaves import Const, Parameter
from mo.ir.limits import SMALLER, extent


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


def refuse_oversized(graph: Graph, most: int, purpose: str) -> None:
    """Before work that has to hold each tensor. Any may be as large as the weights."""
    weights = (node.op.value.size for node in graph.nodes if isinstance(node.op, Const))
    limit = max(most, max(weights, default=0))
    for node in graph.nodes:
        for value in node.outputs:
            if extent(value.shape) > limit:
                raise TooLarge(
                    f"{node.origin}: {value.type} is too large for {purpose}: "
                    f"the limit is {most:,} elements",
                    hint=SMALLER,
                )
        for body in bodies(node.op).values() if node.op.has_bodies else ():
            refuse_oversized(body, most, purpose)
