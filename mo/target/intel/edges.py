"""Inputs and outputs that keep their names and shapes through Intel's compiler."""

from mo import ops
from mo.builder import Builder
from mo.ir import DType, Graph, Value
from mo.target.intel.phrases import fenced


def with_anchored_outputs(graph: Graph) -> Graph:
    """An output is named after its layer, so each needs a layer to itself, and one that stays."""
    outputs: dict[str, Value] = {}
    for name, value in graph.outputs.items():
        is_own_input = graph.inputs.get(name) is value
        if value in outputs.values() or (_may_lose_its_name(value) and not is_own_input):
            value = fenced(Builder(value.node.name, value.node.provenance), value)
        outputs[name] = value
    return graph.with_outputs(outputs)


def _may_lose_its_name(value: Value) -> bool:
    if isinstance(value.op, ops.Convert) and value.node.inputs[0].dtype is DType.boolean:
        return not value.dtype.is_float  # truth values become S32, and then the Convert goes
    return isinstance(value.op, ops.Parameter) or len(value.node.outputs) > 1
