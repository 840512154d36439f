"""Models stated in 16-bit floats compute in FP32, as onnxruntime and OpenVINO run them on a CPU.

Inputs, outputs and explicit casts keep their types. The rewrites then fold weights without
rounding them, and FP16 comes back once, when weights are compressed or a blob is compiled.
"""

from mo.builder import Builder
from mo.ir import DType, Graph, Node, TensorType, Value
from mo.ir.graph import bodies

_NARROW = (DType.f16, DType.bf16)


def widen(graph: Graph) -> Graph:
    return _widened(graph, is_body=False) if any(map(_computes_narrow, graph.nodes)) else graph


def _widened(graph: Graph, is_body: bool) -> Graph:
    """A body's own edges become FP32 too, or a loop would round its state at every step."""
    b = Builder()
    twin = {value: value for value in graph.inputs.values()}
    if is_body:
        for name, value in graph.inputs.items():
            b.provenance = value.node.provenance
            twin[value] = b.parameter(name, TensorType(_wide(value.dtype), value.shape))
    b.inputs = {name: twin[value] for name, value in graph.inputs.items()}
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
        operands = [cast(v, _wide(v.dtype) if is_wide else v.dtype) for v in node.inputs]
        op = node.op
        if is_wide and op.has_bodies:
            op = op.replace(**{name: _widened(body, True) for name, body in bodies(op).items()})
        for old, new in zip(node.outputs, b.remake(node, *operands, op=op).outputs, strict=True):
            twin[old], new.names = new, old.names.copy()
    outputs = {}
    for name, value in graph.outputs.items():
        b.name, b.provenance = value.node.name, value.node.provenance
        outputs[name] = cast(value, _wide(value.dtype) if is_body else value.dtype)
    return b.graph(outputs, graph.name)


def _wide(dtype: DType) -> DType:
    return DType.f32 if dtype in _NARROW else dtype


def _computes_narrow(node: Node) -> bool:
    op = node.op
    if op.has_bodies:
        return any(_computes_narrow(inner) for body in bodies(op).values() for inner in body.nodes)
    return op.widens and not op.moves and any(value.dtype in _NARROW for value in node.inputs)
