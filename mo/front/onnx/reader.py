"""From ONNX's messages to a SourceGraph.

Attributes become numbers, strings, arrays, SourceGraphs and tuples of these. An op outside the
default domain is called "DOMAIN.OP", and has that domain's version.
"""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from mo.console import notice
from mo.errors import ModelError, Unsupported
from mo.formats.files import map_file
from mo.formats.onnx_schema import ONNX
from mo.formats.protobuf import Message
from mo.front.onnx.tensors import Storage, element_type
from mo.front.source import (
    Declared,
    LazyConstants,
    SourceGraph,
    SourceNode,
    check_single_assignment,
)

NEWEST_OPSET = 29
#: The attribute under which a call to one of the model's own functions carries that Function.
CALLEE = "$callee"

# The field that holds each AttributeProto.AttributeType.
_ATTRIBUTE_FIELDS = {
    1: "f",
    2: "i",
    3: "s",
    4: "t",
    5: "g",
    6: "floats",
    7: "ints",
    8: "strings",
    9: "tensors",
    11: "sparse_tensor",
    13: "tp",
}


def read_model(model: Path | bytes) -> SourceGraph:
    path = model if isinstance(model, Path) else None
    data = map_file(model) if isinstance(model, Path) else memoryview(model)
    document = ONNX.decode("ModelProto", data, path or "the model")
    root = document.root
    if not root.HasField("graph"):
        raise ModelError(f"{path or 'the model'}: this is not an ONNX model: it holds no graph")
    versions = _versions(root.opset_import)
    if not versions and root.ir_version >= 3:
        # The opsets come after the graph, so this is what a cut at that very place looks like.
        raise ModelError(
            f"{path or 'the model'}: the file states no opset, and may be cut short",
            hint="export or download it again",
        )
    if versions.get("", 0) > NEWEST_OPSET:
        notice(f"opset {versions['']} is newer than this converter, and is read as {NEWEST_OPSET}")
    functions = {(_domain(f.domain), f.name, f.overload): f for f in root.functions}
    graph = Reader(Storage(document, path), versions, functions, {}).graph(root.graph)
    graph = graph._replace(inputs=_with_zeros_freed(graph, root.graph))
    metadata = {entry.key: entry.value for entry in root.metadata_props}
    return graph._replace(name=path.stem if path else graph.name or "model", metadata=metadata)


def free_names(graph: SourceGraph) -> list[str]:
    """The tensors that a body reads from the graphs around it."""
    own = {"", *graph.inputs, *graph.constants}
    own.update(name for node in graph.nodes for name in node.outputs)
    read = [name for node in graph.nodes for name in (*node.inputs, *node.captures)]
    return [name for name in dict.fromkeys([*read, *graph.outputs.values()]) if name not in own]


class Reader(NamedTuple):
    """What the meaning of a message depends on."""

    storage: Storage
    versions: Mapping[str, int]  # by domain
    functions: Mapping[tuple[str, str, str], Message]  # by domain, name and overload
    arguments: Mapping[str, Any]  # inside a function: the attributes of the call

    def graph(self, graph: Message) -> SourceGraph:
        loaders = {t.name: partial(self.storage.dense, t) for t in graph.initializer}
        for sparse in graph.sparse_initializer:
            loaders[sparse.values.name] = partial(self.storage.sparse, sparse)
        # Before IR version 4, every initializer had to be listed as an input too.
        inputs = {i.name: _declared(i.type) for i in graph.input if i.name not in loaders}
        nodes = [self.node(node) for node in graph.node]
        check_single_assignment(nodes, [*inputs, *loaders])
        outputs = {output.name: output.name for output in graph.output}
        if len(outputs) < len(graph.output):
            # A body's outputs count by position, and may well name one tensor twice.
            outputs = {}
            for position, output in enumerate(graph.output):
                is_repeat = output.name in outputs
                outputs[f"{output.name}/{position}" if is_repeat else output.name] = output.name
        return SourceGraph(graph.name, nodes, inputs, outputs, LazyConstants(loaders))

    def node(self, node: Message) -> SourceNode:
        domain = _domain(node.domain)
        attributes = self.attributes(node.attribute)
        bodies = [value for value in attributes.values() if isinstance(value, SourceGraph)]
        captures = [name for body in bodies for name in free_names(body)]
        if callee := self.functions.get((domain, node.op_type, node.overload)):
            attributes[CALLEE] = Function(callee, self)
        return SourceNode(
            node.name,
            f"{domain}.{node.op_type}" if domain else node.op_type,
            tuple(node.input),
            tuple(node.output),
            attributes,
            self.versions.get(domain, 1),
            tuple(dict.fromkeys(captures)),
        )

    def attributes(self, attributes: Iterable[Message]) -> dict[str, Any]:
        """One that cannot be read is given as its error, which matters only if the node is used."""
        found = {}
        for attribute in attributes:
            if not attribute.ref_attr_name:
                try:
                    found[attribute.name] = self._attribute(attribute)
                except ModelError as error:
                    found[attribute.name] = error
            elif attribute.ref_attr_name in self.arguments:
                found[attribute.name] = self.arguments[attribute.ref_attr_name]
        return found

    def _attribute(self, attribute: Message) -> Any:
        field = _ATTRIBUTE_FIELDS.get(attribute.type)
        if not attribute.type:  # the oldest writers leave it out
            present = (descriptor.name for descriptor, _ in attribute.ListFields())
            field = next((name for name in present if name in _ATTRIBUTE_FIELDS.values()), None)
        value = getattr(attribute, field) if field else None
        match field:
            case "f" | "i":
                return value
            case "floats" | "ints":
                return tuple(value or ())
            case "s":
                return _text(value)
            case "strings":
                return tuple(map(_text, value or ()))
            case "t":
                return self.storage.dense(value)
            case "tensors":
                return tuple(map(self.storage.dense, value or ()))
            case "sparse_tensor":
                return self.storage.sparse(value)
            case "g":
                return self.graph(value)
            case "tp":
                return _declared(value)
        raise Unsupported(f'the attribute "{attribute.name}" is of a kind that is not supported')


class Function(NamedTuple):
    definition: Message
    reader: Reader

    def body(self, arguments: Mapping[str, Any]) -> list[SourceNode]:
        """Its nodes, for a call with these attributes."""
        definition, reader = self
        reader = reader._replace(
            versions={**reader.versions, **_versions(definition.opset_import)},
            arguments={**reader.attributes(definition.attribute_proto), **arguments},
        )
        return [reader.node(node) for node in definition.node]


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _versions(imports: Iterable[Message]) -> dict[str, int]:
    return {_domain(entry.domain): entry.version for entry in imports}


def _text(data: Any) -> str:
    return bytes(data).decode(errors="replace")


def _declared(type: Message) -> Declared:
    kind = type.WhichOneof("value")
    if kind not in ("tensor_type", None):
        return Declared(None, None, f"{kind.removesuffix('_type')} values are not supported")
    tensor = type.tensor_type
    try:
        dtype = element_type(tensor.elem_type) if tensor.elem_type else None
    except Unsupported as error:
        return Declared(None, None, error.message)
    if not tensor.HasField("shape"):
        return Declared(dtype, None)
    # Some exporters write an unknown size as -1.
    sizes = (dim.dim_value if dim.HasField("dim_value") else -1 for dim in tensor.shape.dim)
    return Declared(dtype, tuple(None if size < 0 else size for size in sizes))


def _with_zeros_freed(graph: SourceGraph, message: Message) -> dict[str, Declared]:
    """Some exporters write an unknown size as 0, and a network has no use for an empty batch.

    A model with no weights may well be about empty tensors. An empty vector means "not given".
    """
    inputs = dict(graph.inputs)
    for name, declared in graph.inputs.items():
        if declared.shape and len(declared.shape) > 1 and 0 in declared.shape:
            in_nodes = (attribute.t for node in message.node for attribute in node.attribute)
            if any(len(t.dims) > 1 and all(t.dims) for t in [*message.initializer, *in_nodes]):
                inputs[name] = declared._replace(shape=tuple(d or None for d in declared.shape))
            else:
                notice(
                    f'the input "{name}" has a size of 0, so it is empty. '
                    "If that size is unknown, set it with -b 1 or --input_shape"
                )
    return inputs
