"""Writing a graph of ONNX's ops as a ModelProto."""

from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np

from mo import ops
from mo.back.onnx.lower import Body, Foreign
from mo.formats.onnx_schema import ELEMENT_TYPES, ONNX
from mo.formats.protobuf import Message
from mo.ir import Array, DType, Graph, Node, Value
from mo.ir.naming import Namer
from mo.ir.packing import pack
from mo.version import VERSION

_CODES = {dtype: code for code, dtype in ELEMENT_TYPES.items()}
# The opset and IR version to write, and those that the narrowest types need. No op that we write
# changed its meaning in between.
_USUAL, _NEWER = (21, 10), (25, 13)
_NEWER_TYPES = {DType.f4e2m1, DType.f8e8m0, DType.u2}

_MOST_INLINE = 2**31 - 2**26  # protobuf's limit, less room for the nodes
_LEAST_EXTERNAL = 1024  # runtimes read shapes and axes only from the model itself
_PAGE = 4096


def _all_nodes(graph: Graph) -> Iterator[Node]:
    for node in graph.nodes:
        yield node
        for setting in node.op.settings.values() if isinstance(node.op, Foreign) else ():
            if isinstance(setting, Body):
                yield from _all_nodes(setting.graph)


def needs_data_file(graph: Graph) -> bool:
    constants = (node.op for node in _all_nodes(graph) if isinstance(node.op, ops.Const))
    return sum(op.value.nbytes for op in constants) > _MOST_INLINE


class Writer:
    """With a `data` file, large constants go there, and the model refers to it as `location`."""

    def __init__(self, data: BinaryIO | None = None, location: str = "") -> None:
        self._data = data
        self._location = location
        self._tensors = Namer([""])
        self._nodes = Namer()

    def model(self, graph: Graph) -> bytes:
        dtypes = {value.dtype for node in _all_nodes(graph) for value in node.outputs}
        opset, ir_version = _NEWER if dtypes & _NEWER_TYPES else _USUAL
        model = ONNX["ModelProto"](
            ir_version=ir_version, producer_name="mo-vpu", producer_version=VERSION
        )
        model.opset_import.add(domain="", version=opset)
        self._tensors = Namer(["", *graph.inputs, *graph.outputs])
        self._graph(model.graph, graph, list(graph.inputs), list(graph.outputs))
        return bytes(model.SerializeToString())

    def _graph(
        self,
        target: Message,
        graph: Graph,
        inputs: Sequence[str],
        outputs: Sequence[str],
        captured: Sequence[str] = (),
    ) -> None:
        target.name = graph.name or "model"
        names = dict(zip(graph.inputs.values(), [*inputs, *captured], strict=True))
        ends = list(zip(outputs, graph.outputs.values(), strict=True))
        for name, value in ends:
            if isinstance(value.op, Foreign):
                names.setdefault(value, name)
        for node in graph.nodes:
            for value in node.outputs:
                if value not in names:
                    names[value] = self._tensors.unique(
                        value.names[-1] if value.names else node.name
                    )
            if isinstance(node.op, ops.Const):
                self._constant(target.initializer.add(name=names[node.outputs[0]]), node.op.value)
            elif isinstance(node.op, Foreign):
                made = target.node.add(output=[names[value] for value in node.outputs])
                made.name = self._nodes.unique(node.name)
                self._node(made, node.op, [names[value] for value in node.inputs])
        for name, value in zip(inputs, graph.inputs.values(), strict=False):
            _describe(target.input.add(name=name), value)
        for name, value in ends:
            if names[value] != name:
                target.node.add(op_type="Identity", input=[names[value]], output=[name])
            _describe(target.output.add(name=name), value)

    def _node(self, target: Message, op: Foreign, operands: Sequence[str]) -> None:
        target.op_type = op.type
        rest = iter(operands)
        target.input.extend([next(rest) if is_present else "" for is_present in op.present])
        captured = list(rest)
        for name, setting in op.settings.items():
            self._attribute(target.attribute.add(name=name), setting, captured)

    def _attribute(self, target: Message, setting: Any, captured: Sequence[str]) -> None:
        match setting:
            case Body(graph):
                own = list(graph.inputs)[: len(graph.inputs) - len(captured)]
                inputs, outputs = (list(map(self._tensors.unique, n)) for n in (own, graph.outputs))
                target.type = "GRAPH"
                self._graph(target.g, graph, inputs, outputs, captured)
            case DType():
                target.type, target.i = "INT", _CODES[setting]
            case str():
                target.type, target.s = "STRING", setting.encode()
            case float():
                target.type, target.f = "FLOAT", setting
            case int():
                target.type, target.i = "INT", int(setting)
            case [str(), *_]:
                target.type = "STRINGS"
                target.strings.extend(text.encode() for text in setting)
            case _:
                target.type = "INTS"
                target.ints.extend(map(int, setting))

    def _constant(self, target: Message, array: Array) -> None:
        target.dims.extend(array.shape)
        target.data_type = _CODES[DType.of(array.dtype)]
        data = np.asarray(pack(array))
        if self._data is None or data.size < _LEAST_EXTERNAL:
            target.raw_data = data.tobytes()
            return
        self._data.write(bytes(-self._data.tell() % _PAGE))  # so that a runtime can map it
        place = {"location": self._location, "offset": self._data.tell(), "length": data.size}
        self._data.write(data.data)
        target.data_location = "EXTERNAL"
        for key, value in place.items():
            target.external_data.add(key=key, value=str(value))


def _describe(target: Message, value: Value) -> None:
    tensor = target.type.tensor_type
    tensor.elem_type = _CODES[value.dtype]
    tensor.shape.SetInParent()
    for size in value.shape:
        tensor.shape.dim.add(dim_value=size)
