"""Models stated in 16-bit floats compute in FP32, as onnxruntime and OpenVINO run them on a CPU.

Inputs, outputs and explicit casts keep their types. The rewrites then fold weights without
rounding them, and FP16 comes back once, when weights are compressed or a blob is compiled.
"""

from mo.builder import Builder
from mo.ir import DType, Graph, Node, Value

_NARROW = (DType.f16, DType.bf16)


def widen(graph: Graph) -> Graph:
    if not any(_computes_narrow(node) for node in graph.nodes):
        return graph
    b = Builder()
    b.inputs = graph.inputs
    twin = {value: value for value in graph.inputs.values()}
    casts: dict[tuple[Value, DType], Value] = {}

    def cast(value: Value, dtype: DType) -> Value:
        if (value, dtype) not in casts:
            casts[value, dtype] = b.convert(twin[value], dtype)
        return casts[value, dtype]

    for node in graph.nodes[len(graph.inputs) :]:
        b.name, b.provenance = node.name, node.provenance
        is_wide = _computes_narrow(node) or (
            node.op.widens and any(twin[value].dtype is not value.dtype for value in node.inputs)
        )
        operands = [
            cast(v, DType.f32 if is_wide and v.dtype in _NARROW else v.dtype) for v in node.inputs
        ]
        for old, new in zip(node.outputs, b.remake(node, *operands).outputs, strict=True):
            twin[old], new.names = new, old.names.copy()
    outputs = {}
    for name, value in graph.outputs.items():
        b.name, b.provenance = value.node.name, value.node.provenance
        outputs[name] = cast(value, value.dtype)
    return b.graph(outputs, graph.name)


def _computes_narrow(node: Node) -> bool:
    op = node.op
    return op.widens and not op.moves and any(value.dtype in _NARROW for value in node.inputs)
