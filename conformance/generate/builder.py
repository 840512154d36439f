"""Building an ONNX model node by node. Each result's type is inferred as its node is added."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import onnx
from onnx import ModelProto, NodeProto, ValueInfoProto, helper, numpy_helper

from mo.ir import Array

DataType: TypeAlias = np.dtype[Any]

FLOAT, INT64, BOOL = np.dtype(np.float32), np.dtype(np.int64), np.dtype(np.bool_)

#: What ONNX's checker and its inference raise for a model that they do not accept. The last two
#: are C++ exceptions that they let through, as for an operand that has no type.
REJECTIONS = (
    onnx.checker.ValidationError,
    onnx.shape_inference.InferenceError,
    ValueError,
    RuntimeError,
)


class Misfit(Exception):
    """These operands and attributes give no valid node."""


class OnnxTensor(NamedTuple):
    name: str
    dtype: DataType
    shape: tuple[int, ...]

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"


#: A tensor, nothing, an array, a list of int64, or a number of the first tensor's type.
Operand: TypeAlias = OnnxTensor | Array | list[int] | float | None


@functools.cache
def schema(op: str, opset: int) -> onnx.defs.OpSchema:
    return onnx.defs.get_schema(op, opset)


def port(name: str, dtype: DataType, shape: Sequence[int | str | None]) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)


def make_model(
    nodes: Sequence[NodeProto],
    inputs: Iterable[ValueInfoProto],
    constants: Mapping[str, Array],
    outputs: Iterable[ValueInfoProto | str],
    opset: int,
    name: str = "net",
) -> ModelProto:
    """An output that is only a name has no declared type."""
    results = [ValueInfoProto(name=y) if isinstance(y, str) else y for y in outputs]
    weights = [numpy_helper.from_array(array, key) for key, array in constants.items()]
    graph = helper.make_graph(nodes, name, list(inputs), results, weights)
    domains = sorted({node.domain for node in nodes} - {""})
    imports = [helper.make_opsetid("", opset), *(helper.make_opsetid(key, 1) for key in domains)]
    # Before IR version 4, every initializer had to be an input too.
    version = max(4, helper.find_min_ir_version_for(imports[:1]))
    return helper.make_model(graph, opset_imports=imports, ir_version=version)


class OnnxBuilder:
    most_elements = math.inf  # in one tensor

    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.nodes: list[NodeProto] = []
        self.inputs: list[OnnxTensor] = []
        self.results: list[OnnxTensor] = []  # those whose shape is known, which others may read
        self.constants: dict[str, Array] = {}
        self.tensors: dict[str, OnnxTensor] = {}

    def input(self, shape: Sequence[int], dtype: DataType = FLOAT) -> OnnxTensor:
        self.inputs.append(self._named(f"x{len(self.inputs)}", dtype, shape))
        return self.inputs[-1]

    def constant(self, content: Any, dtype: DataType | None = None) -> OnnxTensor:
        name, array = f"c{len(self.constants)}", np.asarray(content)
        self.constants[name] = array = array.astype(dtype or array.dtype)
        return self._named(name, array.dtype, array.shape)

    def model(self, *outputs: OnnxTensor) -> ModelProto:
        inputs, results = ([port(*x) for x in side] for side in (self.inputs, outputs))
        return make_model(self.nodes, inputs, self.constants, results, self.opset)

    def __call__(
        self,
        op: str,
        /,
        *operands: Operand,
        results: int = 1,
        gives: Sequence[int] | None = None,
        **attributes: Any,
    ) -> OnnxTensor:
        """Add a node, and give its first result. `gives` is a shape that inference cannot find."""
        dtype = next((t.dtype for t in operands if isinstance(t, OnnxTensor)), FLOAT)
        names = [self._name_of(operand, dtype) for operand in operands]
        while names and not names[-1]:
            names.pop()
        index, known = len(self.nodes), schema(op, self.opset).attributes
        outputs = [f"t{index}_{n}" if n else f"t{index}" for n in range(results)]
        present = {key: value for key, value in attributes.items() if key in known}
        return self.add(helper.make_node(op, names, outputs, f"{op}_{index}", **present), gives)

    def add(self, node: onnx.NodeProto, gives: Sequence[int] | None = None) -> OnnxTensor:
        operands = [self.tensors[name] for name in node.input if name]
        types = {t.name: port(*t).type for t in operands}
        small = (t.name for t in operands if t.name in self.constants and t.rank < 2)
        data = {name: numpy_helper.from_array(self.constants[name], name) for name in small}
        try:
            found = onnx.shape_inference.infer_node_outputs(
                schema(node.op_type, self.opset), node, types, data
            )
        except REJECTIONS:
            raise Misfit from None
        made = []
        for name in node.output:
            type = found.get(name, onnx.TypeProto()).tensor_type
            fixed = type.HasField("shape") and all(d.HasField("dim_value") for d in type.shape.dim)
            shape = [dim.dim_value for dim in type.shape.dim] if gives is None else gives
            size = np.prod(np.maximum(shape, 0))
            if not type.elem_type or (fixed and not 0 < size <= self.most_elements):
                raise Misfit
            result = self._named(name, helper.tensor_dtype_to_np_dtype(type.elem_type), shape)
            made += [result] if fixed or gives is not None else []
        return self.append(node, made)

    def append(self, node: onnx.NodeProto, readable: Sequence[OnnxTensor]) -> OnnxTensor:
        self.nodes.append(node)
        self.results += readable
        self.tensors.update((result.name, result) for result in readable)
        return self.tensors[node.output[0]]

    def _named(self, name: str, dtype: DataType, shape: Sequence[int]) -> OnnxTensor:
        self.tensors[name] = OnnxTensor(name, dtype, tuple(shape))
        return self.tensors[name]

    def _name_of(self, operand: Operand, dtype: DataType) -> str:
        if operand is None or isinstance(operand, OnnxTensor):
            return operand.name if operand else ""
        if isinstance(operand, np.ndarray):
            return self.constant(operand).name
        return self.constant(operand, INT64 if isinstance(operand, list) else dtype).name
