"""Inlining functions: a model's own, and those by which ONNX defines some of its ops."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mo.errors import InvalidOp, Unsupported, quoted
from mo.formats.onnx_schema import ELEMENT_TYPES, ONNX
from mo.front.dialect import Translator
from mo.front.onnx.reader import CALLEE, Function, Reader
from mo.front.onnx.tensors import Storage
from mo.front.source import SourceNode
from mo.ir import Value


def call(b: Translator, function: Function, node: SourceNode, inputs: Sequence[Any]) -> list[Any]:
    formals, results = list(function.definition.input), list(function.definition.output)
    if len(inputs) > len(formals) or len(node.outputs) > len(results):
        raise InvalidOp("it has more inputs or outputs than its function")
    arguments = {name: value for name, value in node.attributes.items() if name != CALLEE}
    given = dict.fromkeys(formals) | dict(zip(formals, inputs, strict=False))
    absent = {name for name, value in given.items() if value is None}
    body = [
        inner._replace(inputs=["" if name in absent else name for name in inner.inputs])
        for inner in function.body(arguments)
    ]
    wanted = [name for name, actual in zip(results, node.outputs, strict=False) if actual]
    built = iter(b.translate(body, given, wanted))
    return [next(built) if actual else None for actual in node.outputs]


def standard_schema(node: SourceNode) -> Any:
    """ONNX's definition of the op, if that includes a function."""
    if "." in node.op:
        return None
    from onnx import defs  # slow to load, so only for an op that has no rule

    try:
        schema: Any = defs.get_schema(node.op, min(node.version, defs.onnx_opset_version()))
    except (defs.SchemaError, TypeError):
        return None
    return schema if schema.has_function or schema.has_context_dependent_function else None


def standard_function(schema: Any, node: SourceNode, inputs: Sequence[Value | None]) -> Function:
    from onnx import helper, numpy_helper, shape_inference

    if unknown := node.attributes.keys() - schema.attributes.keys():
        raise Unsupported(f"the attribute {quoted(sorted(unknown))} is not supported")
    if schema.has_function:
        version = _nearest(schema.function_opset_versions, node.version)
        data = schema.get_function_with_opset_version(version)
    else:
        attributes: dict[str, Any] = {
            name: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
            for name, value in node.attributes.items()
        }
        proto = helper.make_node(node.op, node.inputs, node.outputs, **attributes)
        codes = {dtype: code for code, dtype in ELEMENT_TYPES.items()}
        types = [
            helper.make_tensor_type_proto(codes[x.dtype], x.shape).SerializeToString() if x else b""
            for x in inputs
        ]
        version = _nearest(schema.context_dependent_function_opset_versions, node.version)
        try:
            data = schema.get_context_dependent_function_with_opset_version(
                version, proto.SerializeToString(), types
            )
        except (shape_inference.InferenceError, RuntimeError) as error:
            raise InvalidOp(str(error)) from None
    if not data:
        raise Unsupported("ONNX gives no function for it with these attributes and types")
    document = ONNX.decode("FunctionProto", memoryview(data), node.op, lift=False)
    for attribute in schema.attributes.values():
        if attribute.default_value.name:
            default = document.root.attribute_proto.add()
            default.ParseFromString(attribute.default_value.SerializeToString())
    return Function(document.root, Reader(Storage(document), {"": version}, {}, {}))


def _nearest(versions: Sequence[int], wanted: int) -> int:
    return max((version for version in versions if version <= wanted), default=min(versions))
