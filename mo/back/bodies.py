"""The XML of If and Loop: their bodies, and the maps from a layer's ports to a body's layers."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from mo import ops
from mo.ir import Graph, Node


class Body(Protocol):
    graph: Graph
    ids: dict[Node, int]
    result_ids: list[int]

    def elements(self) -> list[str]: ...


def body_elements(node: Node, net: Callable[[Graph], Body]) -> list[str]:
    """What a layer holds after its ports. `net` gives the writer for a body."""
    op = node.op
    if isinstance(op, ops.If):
        return [*_branch("then", net(op.then_body)), *_branch("else", net(op.else_body))]
    return _loop(op, len(node.inputs), net(op.body)) if isinstance(op, ops.Loop) else []


def _branch(side: str, body: Body) -> list[str]:
    ports = [_port("input", port, id) for port, id in enumerate(_parameter_ids(body), start=1)]
    ports += [_port("output", port, id) for port, id in enumerate(body.result_ids)]
    return [_group(f"{side}_port_map", ports), _group(f"{side}_body", body.elements())]


def _loop(op: ops.Loop, first_output: int, body: Body) -> list[str]:
    iteration, *parameters = _parameter_ids(body)
    proceed, *results = body.result_ids
    pieces = list(body.graph.outputs.values())[1 + op.carried :]
    joins: list[dict[str, Any]] = [{}] * op.carried
    for piece, axis in zip(pieces, op.concat_axes, strict=True):
        size = piece.shape[axis] or 1
        joins.append(
            {"axis": axis % piece.rank, "start": 0, "end": -1, "stride": size, "part_size": size}
        )
    ports = [_port("input", port, id) for port, id in enumerate(parameters, start=2)]
    ports.append(_port("input", -1, iteration, purpose="current_iteration"))
    for port, (id, join) in enumerate(zip(results, joins, strict=True), start=first_output):
        ports.append(_port("output", port, id, **join))
    ports.append(_port("output", -1, proceed, purpose="execution_condition"))
    edges = (
        f'<edge from-layer="{result}" to-layer="{parameter}"/>\n'
        for result, parameter in zip(results[: op.carried], parameters, strict=False)
    )
    return [_group("port_map", ports), _group("back_edges", edges), _group("body", body.elements())]


def _parameter_ids(body: Body) -> Sequence[int]:
    return [body.ids[value.node] for value in body.graph.inputs.values()]


def _port(side: str, port: int, layer: int, **more: Any) -> str:
    rest = "".join(f' {name}="{value}"' for name, value in more.items())
    return f'<{side} external_port_id="{port}" internal_layer_id="{layer}"{rest}/>\n'


def _group(tag: str, content: Iterable[str]) -> str:
    lines = "".join(content).split("\n")[:-1]
    return f"\t\t<{tag}>\n" + "".join(f"\t\t\t{line}\n" for line in lines) + f"\t\t</{tag}>"
