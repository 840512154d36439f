"""Cutting a part out of an ONNX model. onnx's own extractor needs the type of every tensor."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import onnx
from onnx import ModelProto, NodeProto, ValueInfoProto, helper

from mo.ir import DType, Shape

#: None leaves the type to inference; a shape of None accepts any.
Declaration = tuple[DType, Shape | None] | None


def load(source: Path | bytes) -> ModelProto:
    return onnx.load(source) if isinstance(source, Path) else onnx.load_from_string(source)


def part_of(
    model: ModelProto, inputs: Mapping[str, Declaration], outputs: Mapping[str, Declaration]
) -> ModelProto:
    """What `outputs` need, back to `inputs`. Inputs that nothing then reads are left out."""
    whole = model.graph
    producers = {name: i for i, node in enumerate(whole.node) for name in node.output}
    read, kept = set(outputs), set()
    pending = list(outputs)
    while pending:
        name = pending.pop()
        if name and name not in inputs and name in producers and producers[name] not in kept:
            kept.add(producers[name])
            reads = list(_reads(whole.node[producers[name]]))
            read.update(reads)
            pending += reads
    graph = helper.make_graph(
        [whole.node[index] for index in sorted(kept)],
        whole.name or "part",
        [_declare(name, declared) for name, declared in inputs.items() if name in read],
        [_declare(name, declared) for name, declared in outputs.items()],
        [t for t in whole.initializer if t.name in read and t.name not in inputs],
        sparse_initializer=[t for t in whole.sparse_initializer if t.values.name in read],
    )
    for node in graph.node:  # one that is kept for its other results
        node.output[:] = [f"{name}/unused" if name in inputs else name for name in node.output]
    return helper.make_model(
        graph,
        opset_imports=model.opset_import,
        functions=model.functions,
        ir_version=max(model.ir_version, 4),  # before that, constants had to be inputs too
    )


def _reads(node: NodeProto) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        for body in (attribute.g, *attribute.graphs):
            yield from (output.name for output in body.output)
            for inner in body.node:
                yield from _reads(inner)


def _declare(name: str, declared: Declaration) -> ValueInfoProto:
    if declared is None:
        return ValueInfoProto(name=name)
    dtype, shape = declared
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype.numpy), shape)
