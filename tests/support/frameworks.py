"""Tiny TensorFlow, TFLite, Caffe and MXNet files, written from an expression of nodes.

An operand is an array (an input), a `Tensor`, Python numbers (a constant), None (absent), a `Node`
or one of its outputs, `node[1]`. An object that occurs twice is one tensor.
"""

import json
import struct
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
import pytest
from flatbuffers import flexbuffers

import mo
from conformance.cases.caffe.layer import caffemodel, prototxt
from conformance.cases.mxnet.node import params_file
from mo.convert import import_model
from mo.front.tf.schema import TF
from mo.front.tflite.custom import MEDIAPIPE
from mo.front.tflite.schema import ENUMS, MODEL, OPS
from mo.options import Options


class Tensor(NamedTuple):
    array: np.ndarray
    is_constant: bool
    shape: tuple
    facts: Any = None  # TFLite: more fields of its record


def fixed(array, **facts):
    """A constant."""
    return Tensor(np.asarray(array), True, np.shape(array), facts)


def fed(array, *open_axes, **facts):
    """An input, whose sizes on these axes the model leaves open."""
    shape = tuple(None if axis in open_axes else size for axis, size in enumerate(array.shape))
    return Tensor(array, False, shape, facts)


class Node:
    """For TFLite, `out` has fields of the results' records."""

    def __init__(self, op, *operands, outputs=1, out=None, **attributes):
        self.op, self.operands, self.attributes = op, operands, attributes
        self.outputs, self.out = outputs, out or {}

    def __getitem__(self, port):
        return Output(self, port)

    def stating(self, **more):
        attributes = self.attributes | more
        return Node(self.op, *self.operands, outputs=self.outputs, out=self.out, **attributes)


class Output(NamedTuple):
    node: Node
    port: int


def node_id(item):
    """For pytest's `ids`."""
    return item.op if isinstance(item, Node) else ""


class Model:
    """The tensors are x0, x1..., and the nodes n0, n1... The last node is y."""

    def __init__(self, root):
        self.root, self.tensors, self.nodes, self._names = root, {}, {}, {}
        self._visit(root)
        self.inputs = {name: t.array for name, t in self.tensors.items() if not t.is_constant}

    def _visit(self, operand):
        if operand is None:
            return None
        item, port = operand if isinstance(operand, Output) else (operand, 0)
        if id(item) not in self._names:
            if isinstance(item, Node):
                reads = [self._visit(source) for source in item.operands]
                name = "y" if item is self.root else f"n{len(self.nodes)}"
                self.nodes[name] = item, reads
            else:
                name = f"x{len(self.tensors)}"
                self.tensors[name] = _tensor(item)
            self._names[id(item)] = name
        return self._names[id(item)], port


def _tensor(item):
    if isinstance(item, Tensor | np.ndarray):
        return item if isinstance(item, Tensor) else fed(item)
    array = np.asarray(item)
    return fixed(array.astype({"f": "f4", "i": "i4", "b": "?"}[array.dtype.kind]))


_TF_TYPES = {"float32": "FLOAT", "float16": "HALF", "float64": "DOUBLE"}


def _tf_type(array):
    return "DT_" + _TF_TYPES.get(array.dtype.name, array.dtype.name.upper())


def tf_shape(*sizes):
    return {"dim": [{"size": -1 if size is None else size} for size in sizes]}


def _tf_attribute(value):
    """A dictionary has the fields of an AttrValue."""
    if isinstance(value, dict):
        return value
    if isinstance(value, str):
        return {"type": value} if value.startswith("DT_") else {"s": value.encode()}
    if isinstance(value, tuple | list):
        return {"list": {"i": value}}
    return {{bool: "b", int: "i", float: "f"}[type(value)]: value}


def tf_node(name, op, *inputs, **attributes):
    attr = {key: TF["AttrValue"](**_tf_attribute(value)) for key, value in attributes.items()}
    return TF["NodeDef"](name=name, op=op, input=inputs, attr=attr)


def tf_const(name, content):
    array = _tensor(content).array
    stated = {"dtype": _tf_type(array), "tensor_shape": tf_shape(*array.shape)}
    return tf_node(name, "Const", value={"tensor": stated | {"tensor_content": array.tobytes()}})


def tf_function(name, arguments, results, *nodes):
    """The arguments' names, and the tensors that it returns."""
    returned = {f"r{number}": tensor for number, tensor in enumerate(results)}
    sides = {"input_arg": arguments, "output_arg": returned}
    signature = {side: [{"name": arg} for arg in args] for side, args in sides.items()}
    return TF["FunctionDef"](signature={"name": name, **signature}, node_def=nodes, ret=returned)


def write_tf(model, folder):
    """An attribute may be a FunctionDef, which then goes into the library."""
    graph = TF["GraphDef"](versions={"producer": 1000})
    for name, (array, is_constant, shape, _) in model.tensors.items():
        stated = {"dtype": _tf_type(array), "shape": {"shape": tf_shape(*shape)}}
        made = tf_const(name, array) if is_constant else tf_node(name, "Placeholder", **stated)
        graph.node.append(made)
    for name, (node, reads) in model.nodes.items():
        attributes = dict(node.attributes)
        for key, value in attributes.items():
            if isinstance(value, TF["FunctionDef"]):
                graph.library.function.append(value)
                attributes[key] = {"func": {"name": value.signature.name}}
        graph.node.append(tf_node(name, node.op, *(f"{n}:{p}" for n, p in reads), **attributes))
    (folder / "m.pb").write_bytes(graph.SerializeToString())
    return folder / "m.pb"


_BLOCKS = {"ConvolutionDepthwise": "convolution", "Normalize": "norm", "LSTM": "recurrent"}
_BLOCKS |= {"CTCGreedyDecoder": "ctc_decoder"}


def write_caffe(model, folder):
    """Constants are the layer's blobs, and attributes the fields of its own block."""
    layers, blobs = [], {}
    for name, (node, reads) in model.nodes.items():
        stored = [model.tensors[n] for n, _ in reads if n in model.tensors.keys() - model.inputs]
        blobs[name] = [tensor.array for tensor in stored]
        bottoms = [f"{n}_{p}" if p else n for n, p in reads[: len(reads) - len(stored)]]
        tops = [f"{name}_{port}" if port else name for port in range(node.outputs)]
        block = {f"{_BLOCKS.get(node.op, node.op.lower())}_param": node.attributes}
        layers.append({"name": name, "type": node.op, "bottom": bottoms, "top": tops, **block})
    shapes = [{"dim": array.shape} for array in model.inputs.values()]
    net = {"input": list(model.inputs), "input_shape": shapes, "layer": layers}
    (folder / "m.prototxt").write_text(prototxt(net))
    (folder / "m.caffemodel").write_bytes(caffemodel(blobs))
    return folder / "m.caffemodel"


def write_mxnet(model, folder):
    entries, places = [], [*model.tensors, *model.nodes]
    for name, (array, _, shape, _) in model.tensors.items():
        stated = {"__shape__": str(tuple(size or 0 for size in shape))}
        stated["__dtype__"] = {"float32": "0", "int32": "4"}[array.dtype.name]
        entries.append({"op": "null", "name": name, "attrs": stated, "inputs": []})
    for name, (node, reads) in model.nodes.items():
        stated = {key: str(value) for key, value in node.attributes.items()}
        inputs = [[places.index(source), port] for source, port in reads]
        entries.append({"op": node.op, "name": name, "attrs": stated, "inputs": inputs})
    heads = [[len(entries) - 1, port] for port in range(model.root.outputs)]
    (folder / "m-symbol.json").write_text(json.dumps({"nodes": entries, "heads": heads}))
    arrays = {name: t.array for name, t in model.tensors.items() if t.is_constant}
    (folder / "m-0000.params").write_bytes(params_file(arrays))
    return folder / "m-symbol.json"


_SLOT_TYPES = {"bool": "Bool", "i1": "Int8", "u1": "Uint8", "i4": "Int32", "f4": "Float32"}
_SLOT_TYPES |= {"u4": "Uint32", "u8": "Uint64"}


def flatbuffer(schema, record):
    """The bytes that the schema decodes as this record. A union's value is (code, record)."""
    builder = flatbuffers.Builder()
    builder.ForceDefaults(True)

    def table(name, fields):
        slots = []
        for slot, word in enumerate(schema.tables[name].split()):
            field, _, kind = word.partition("=")[0].partition(":")
            if (value := fields.get(field)) is None:
                continue
            if kind in schema.unions:
                code, value = value
                slots.append(("Uint8", slot - 1, code))
                kind = schema.unions[kind][code]
            if kind in schema.enums:
                kind, value = "u1", schema.enums[kind].index(value)
            is_scalar = kind in _SLOT_TYPES
            written = value if is_scalar else offset(kind, value)
            slots.append((_SLOT_TYPES.get(kind, "UOffsetTRelative"), slot, written))
        builder.StartObject(len(schema.tables[name].split()))
        for kind, slot, value in slots:
            getattr(builder, f"Prepend{kind}Slot")(slot, value, 0)
        return builder.EndObject()

    def offset(kind, value):
        if kind == "str":
            return builder.CreateString(value)
        if kind in schema.tables:
            return table(kind, value)
        if kind[1:-1] not in schema.tables:
            return builder.CreateNumpyVector(np.array(list(value), f"<{kind[1:-1]}"))
        items = [table(kind[1:-1], item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()

    builder.Finish(table("Model", record), b"TFL3")
    return bytes(builder.Output())


# The codes in TFLite's union of options.
_OPTIONS = {
    "CONV_2D": 1, "DEPTHWISE_CONV_2D": 2, "AVERAGE_POOL_2D": 5, "MAX_POOL_2D": 5,
    "FULLY_CONNECTED": 8, "SOFTMAX": 9, "CONCATENATION": 10, "ADD": 11, "RESHAPE": 17, "GATHER": 23,
    "SUM": 27, "UNIDIRECTIONAL_SEQUENCE_RNN": 31, "STRIDED_SLICE": 32, "TRANSPOSE_CONV": 49,
    "BIDIRECTIONAL_SEQUENCE_LSTM": 69, "BIDIRECTIONAL_SEQUENCE_RNN": 70,
    "UNIDIRECTIONAL_SEQUENCE_LSTM": 71, "IF": 92, "BATCH_MATMUL": 101, "CONV_3D_TRANSPOSE": 106,
    "GELU": 116,
}  # fmt: skip


def _tflite_options(node):
    if node.op in OPS:
        return {"options": (_OPTIONS[node.op], node.attributes)} if node.attributes else {}
    if node.op not in MEDIAPIPE:
        return {"custom": flexbuffers.Dumps(node.attributes)}
    given = node.attributes | {"padding": ENUMS["Padding"].index(node.attributes["padding"]) + 1}
    numbers = [given.get(field, 0) for field in MEDIAPIPE[node.op]]
    return {"custom": struct.pack(f"<{len(numbers)}i", *numbers)}


def tflite_record(model):
    tensors, buffers, codes, operators, places = [], [{}], [], [], {None: -1}
    for name, (array, is_constant, shape, facts) in model.tensors.items():
        places[name, 0] = len(tensors)
        stated = {"name": name, "type": array.dtype.name.upper()}
        stated["shape"] = [1 if size is None else size for size in shape]
        stated["signature"] = [-1 if size is None else size for size in shape]
        tensors.append(stated | {"buffer": len(buffers) * is_constant} | (facts or {}))
        buffers += [{"data": array.tobytes()}] * is_constant
    for name, (node, reads) in model.nodes.items():
        writes = range(len(tensors), len(tensors) + node.outputs)
        for port, place in enumerate(writes):
            places[name, port] = place
            tensors.append({"name": f"{name}_{port}" if port else name} | node.out)
        edges = {"inputs": [places[read] for read in reads], "outputs": writes}
        operators.append({"code": len(codes), **edges, **_tflite_options(node)})
        code = OPS.index(node.op if node.op in OPS else "CUSTOM")
        codes.append({"code": code, "custom": node.op})
    inputs = [places[name, 0] for name in model.inputs]
    graph = {"tensors": tensors, "inputs": inputs, "outputs": writes, "operators": operators}
    return {"version": 3, "codes": codes, "subgraphs": [graph], "buffers": buffers}


def write_tflite(model, folder):
    (folder / "m.tflite").write_bytes(flatbuffer(MODEL, tflite_record(model)))
    return folder / "m.tflite"


class Importer:
    """Writes a model with `write`, and reads it back with no rewrite."""

    def __init__(self, write, folder):
        self.write, self.folder = write, folder

    def graph(self, root, **options):
        return import_model(self.write(Model(root), self.folder), Options(**options))

    def results(self, root, **options):
        graph, inputs = self.graph(root, **options), Model(root).inputs
        return list(mo.run(graph, {name: inputs[name] for name in graph.inputs}).values())

    def assert_gives(self, root, expected, **options):
        """A tuple has the first few results. Python numbers leave the element type open."""
        results = self.results(root, **options)
        for port, wanted in enumerate(expected if isinstance(expected, tuple) else [expected]):
            got = results[port]
            assert got.shape == np.shape(wanted)
            if isinstance(wanted, np.ndarray):
                assert got.dtype.kind == wanted.dtype.kind
            np.testing.assert_allclose(got, wanted, 1e-5, 1e-5)

    def assert_refuses(self, root, cause, **options):
        with pytest.raises(mo.ModelError, match=f'(?s){root.op} "y": .*{cause}'):
            self.graph(root, **options)


def counting(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
