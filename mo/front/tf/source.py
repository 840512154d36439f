"""A TensorFlow model restated as the SourceGraph that the shared importer takes."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from mo.errors import ModelError
from mo.front.dialect import Translator
from mo.front.source import Declared, SourceGraph, SourceNode
from mo.front.tf import dataflow
from mo.front.tf.dialect import dtype_of
from mo.front.tf.graph import OUTPUT_NAMES, Body, Nodes, Port, TfNode, through_identities, upstream
from mo.front.tf.model import Model
from mo.front.tf.state import VARIABLES, WRITES, expose_writes
from mo.front.tf.values import DataType
from mo.ir import DType
from mo.ir.limits import MAX_RESULTS

# Ops that hand out the next batch of an input pipeline. Their results are inputs to us.
_FEEDS = (
    *("IteratorGetNext", "IteratorGetNextSync"),
    *("QueueDequeue", "QueueDequeueMany", "QueueDequeueUpTo"),
    *("QueueDequeueV2", "QueueDequeueManyV2", "QueueDequeueUpToV2"),
)
# Ops that nothing need read although they are no result of the model.
_NO_RESULT = frozenset(
    {"Assert", "Const", "Exit", "NoOp", "Placeholder", "PlaceholderWithDefault", "ReadVariableOp"}
    | {"IsVariableInitialized", "VarIsInitializedOp", "Save", "SaveV2", "SaveSlices", "Switch"}
    | {"MakeIterator", "IteratorToStringHandle", "QueueEnqueueV2", "QueueEnqueueManyV2"}
    | {"QueueCloseV2", "QueueSizeV2", "InitializeTableV2", "LookupTableImportV2"}
    | {*VARIABLES, *WRITES}
)


class Subgraph:
    """A branch or a loop's body, to be built on any arguments any number of times."""

    def __init__(self, body: Body, holder: str) -> None:
        self._body = body
        self._holder = holder

    def __call__(self, b: Translator, args: Iterable[Any]) -> list[Any]:
        given = dict(zip(map(str, self._body.args), args, strict=True))
        return b.translate(self.nodes, given, [str(port) for port in self._body.results])

    def hands_on(self, position: int) -> bool:
        """Whether this result of a loop's body is just its argument."""
        table, args, results = self._body
        return through_identities(table, results[position]) == args[position]

    @functools.cached_property
    def nodes(self) -> list[SourceNode]:
        table, args, results = self._body
        inside = _leading_to(table, results, frozenset(args))
        # The importer puts the holder's name in front of each node's.
        scope = self._holder.rpartition("/")[0]
        return [
            node._replace(name=node.name.removeprefix(f"{self._holder}/").removeprefix(f"{scope}/"))
            for node in _source_nodes(inside, results, str)
        ]


def source_graph(model: Model) -> SourceGraph:
    nodes = model.nodes
    read = {name for node in nodes.values() for name in node.predecessors()}
    unread = [nodes[name] for name in model.own_nodes if name not in read]
    dataflow.structure_loops(nodes)
    in_branches = dataflow.structure_branches(nodes)
    sinks = [node for node in unread if node.name not in in_branches]
    outputs = model.outputs or _default_outputs(nodes, sinks)
    expose_writes(nodes, outputs.values())
    fed = _fed_ports(nodes, outputs.values())
    inputs = model.inputs or {str(port): port for port in fed}
    keys = {port: key for key, port in inputs.items()}

    def tensor(port: Port) -> str:
        if port in keys:
            return keys[port]
        # A signature's key may be the name of some other node.
        return f"{port.node}:{port.number}" if str(port) in inputs else str(port)

    in_graph = (node for node in nodes.values() if Port(node.name) not in keys or node.inputs)
    return SourceGraph(
        model.name,
        _source_nodes(list(in_graph), outputs.values(), tensor),
        {key: _declared(nodes, port) for key, port in inputs.items()},
        {key: tensor(port) for key, port in outputs.items()},
        aliases={str(port): key for port, key in keys.items()},
    )


def _leading_to(nodes: Nodes, results: Iterable[Port], given: frozenset[Port]) -> list[TfNode]:
    def producers(ports: Iterable[Port]) -> list[str]:
        return [port.node for port in ports if port not in given]

    return list(upstream(nodes, producers(results), lambda node: producers(node.inputs)))


def _default_outputs(nodes: Nodes, sinks: list[TfNode]) -> dict[str, Port]:
    """What nothing reads. Leftovers that no input reaches count only if there is nothing else."""
    results = [node for node in sinks if _is_result(node)]
    varying: set[str] = set()
    for node in upstream(nodes, (node.name for node in results), _producers):
        if _is_fed(node) or not varying.isdisjoint(_producers(node)):
            varying.add(node.name)
    results = [node for node in results if node.name in varying] or results
    return {str(port): port for node in results for port in _results(node)}


def _producers(node: TfNode) -> list[str]:
    return [] if _is_fed(node) else [port.node for port in node.inputs]


def _is_fed(node: TfNode) -> bool:
    return node.op == "Placeholder" or node.op in _FEEDS


def _is_result(node: TfNode) -> bool:
    is_text = node.attrs.get("T") == DataType("DT_STRING")  # such as the file that a saver wrote
    return node.op not in _NO_RESULT and not node.op.endswith("Summary") and not is_text


def _results(node: TfNode) -> list[Port]:
    count = 1 if node.op.startswith(("FusedBatchNorm", "Merge")) else _count(node)
    return [Port(node.name, number) for number in range(count)]


def _count(node: TfNode) -> int:
    """How many outputs the node has. The file does not say, so it follows from the op."""
    if node.op in OUTPUT_NAMES:
        return len(OUTPUT_NAMES[node.op])
    if node.op in ("IdentityN", "ShapeN", "While", "StatelessWhile"):
        return len(node.inputs)
    for key in ("num_split", "num", "Tout", "output_types", "component_types"):
        stated = node.attrs.get(key)
        if isinstance(stated, int):
            return min(stated, MAX_RESULTS)
        if type(stated) is tuple:
            return len(stated)
    return 1


def _source_nodes(
    nodes: list[TfNode], results: Iterable[Port], tensor: Callable[[Port], str]
) -> list[SourceNode]:
    counts: dict[str, int] = defaultdict(int)  # for unknown ops, their readers tell
    for port in (*results, *(port for node in nodes for port in node.inputs)):
        counts[port.node] = max(counts[port.node], min(port.number + 1, MAX_RESULTS))
    return [
        SourceNode(
            node.name,
            node.op,
            [tensor(port) for port in node.inputs],
            [tensor(Port(node.name, i)) for i in range(max(_count(node), counts[node.name]))],
            {key: _callable(value, node.name) for key, value in node.attrs.items()},
        )
        for node in nodes
    ]


def _callable(attribute: Any, holder: str) -> Any:
    if isinstance(attribute, Body):
        return Subgraph(attribute, holder)
    if type(attribute) is tuple and attribute and isinstance(attribute[0], Body):
        return tuple(Subgraph(body, holder) for body in attribute)
    return attribute


def _fed_ports(nodes: Nodes, outputs: Iterable[Port]) -> list[Port]:
    """The placeholders and pipeline results that the outputs depend on, in the graph's order."""
    wanted = list(outputs)
    reached = upstream(nodes, (port.node for port in wanted), _producers)
    read = {*wanted, *(port for node in reached if not _is_fed(node) for port in node.inputs)}
    fed = (port for node in nodes.values() if _is_fed(node) for port in _results(node))
    return [port for port in fed if port in read]


def _declared(nodes: Nodes, port: Port) -> Declared:
    node = nodes.get(port.node)
    if node is None:
        return Declared(None, None, f'the graph has no node "{port.node}"')
    try:
        type, shape = _stated(nodes, node, port.number)
        dtype = None if type is None else dtype_of(type)
        shape = None if shape is None else tuple(d if d is None else int(d) for d in shape)
    except ModelError as error:
        return Declared(None, None, f"{error.message}; cut after its decoding with --input")
    except (AttributeError, LookupError, TypeError, ValueError):
        return Declared(None, None, "its type or shape is malformed")
    return Declared(dtype, () if shape is None and dtype is DType.boolean else shape)


def _stated(nodes: Nodes, node: TfNode, number: int) -> tuple[Any, Any]:
    attrs = node.attrs
    if node.op not in _FEEDS:
        return attrs.get("dtype", attrs.get("T")), attrs.get("shape")
    if "output_types" in attrs:
        return attrs["output_types"][number], attrs["output_shapes"][number]
    shapes = nodes[node.inputs[0].node].attrs.get("shapes")
    shape = shapes[number] if shapes else None
    if shape is not None and len(node.inputs) > 1:  # the second input counts a batch's items
        shape = (None, *shape)
    return attrs["component_types"][number], shape
