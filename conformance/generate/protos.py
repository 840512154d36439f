"""Reading and putting together small ONNX models."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import onnx
from onnx import ModelProto, NodeProto, ValueInfoProto, numpy_helper

from conformance.generate.builder import REJECTIONS, make_model
from conformance.runners import OnnxRuntime
from mo.ir import Array


def reads(node: NodeProto) -> Iterator[str]:
    """The names that a node reads, in its bodies too."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from reads(inner)
        yield from (port.name for port in attribute.g.output)


def fed_inputs(model: ModelProto) -> list[ValueInfoProto]:
    constants = {tensor.name for tensor in model.graph.initializer}
    return [port for port in model.graph.input if port.name not in constants]


def declared_sizes(port: ValueInfoProto) -> list[int | None] | None:
    """Some exporters write an unknown size as -1."""
    type = port.type.tensor_type
    sizes = (dim.dim_value if dim.HasField("dim_value") else -1 for dim in type.shape.dim)
    return [None if size < 0 else size for size in sizes] if type.HasField("shape") else None


def constants_of(model: ModelProto) -> dict[str, Array]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}


def opset_of(model: ModelProto) -> int:
    return next(int(x.version) for x in model.opset_import if x.domain in ("", "ai.onnx"))


def copy_of(model: ModelProto) -> ModelProto:
    copy = ModelProto()
    copy.CopyFrom(model)
    return copy


def assemble(
    nodes: Sequence[NodeProto],
    inputs: Iterable[ValueInfoProto],
    constants: Mapping[str, Array],
    outputs: Sequence[str],
    opset: int,
    annotated: bool,
) -> ModelProto | None:
    """The model of what `outputs` need, or None if it is not valid.

    If `annotated`, it states the types of its inner tensors.
    """
    needed, kept = set(outputs), list[NodeProto]()
    for node in reversed(nodes):
        if needed.intersection(node.output):
            kept.append(node)
            needed.update(reads(node))
    fed = [port for port in inputs if port.name in needed]
    weights = {name: array for name, array in constants.items() if name in needed}
    model = make_model(kept[::-1], fed, weights, [], opset, "fuzz")
    for node in kept:
        if node.op_type == "Loop":  # inference gives its final state no shape, not even a rank
            body = next(attribute.g for attribute in node.attribute if attribute.name == "body")
            for name, state in zip(node.output, body.output[1 : len(node.input) - 1], strict=False):
                model.graph.value_info.add(name=name, type=state.type)
    try:
        model = onnx.shape_inference.infer_shapes(model, True, strict_mode=True, data_prop=True)
        types = {port.name: port for port in model.graph.value_info}
        model.graph.output.extend(types.pop(name) for name in outputs)
        inner = list(types.values()) if annotated else []
        model.graph.ClearField("value_info")
        model.graph.value_info.extend(inner)
        onnx.checker.check_model(model)
    except (KeyError, *REJECTIONS):
        return None
    return model


def every_tensor(model: ModelProto, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """Inputs, constants, and each node's results as onnxruntime computes them."""
    exposed = copy_of(model)
    exposed.graph.ClearField("output")
    names = (name for node in model.graph.node for name in node.output if name)
    exposed.graph.output.extend(ValueInfoProto(name=name) for name in names)
    results = OnnxRuntime(exposed).run(inputs) if exposed.graph.output else {}
    return {**constants_of(model), **inputs, **results}
